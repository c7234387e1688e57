import importlib.util
import sys
from types import SimpleNamespace

import pytest
from numba.core import caching

SOURCE = """
from factor import TWO
from sinterwise.kernels import kernel

@kernel
def double(x):
    return TWO * x
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    (tmp_path / "doubling.py").write_text(SOURCE)
    monkeypatch.setitem(sys.modules, "factor", SimpleNamespace(TWO=2))

    def load():
        spec = importlib.util.spec_from_file_location("doubling", tmp_path / "doubling.py")
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        return module.double

    return load


@pytest.mark.parametrize("ending", ["nbi", "nbc"])
def test_a_truncated_cache_is_compiled_again_and_mended(load, tmp_path, monkeypatch, ending):
    monkeypatch.syspath_prepend(tmp_path)
    assert load()(2) == 4
    (cached,) = tmp_path.rglob(f"*.{ending}")
    cached.write_bytes(cached.read_bytes()[:60])
    assert load()(3) == 6
    mended = load()
    assert (mended(4), sum(mended.stats.cache_hits.values())) == (8, 1)


def test_a_kernel_runs_where_no_folder_can_be_written(load, monkeypatch):
    def refuse(_):
        raise PermissionError

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", refuse)
    assert load()(2) == 4


def test_a_kernel_is_compiled_again_when_a_constant_of_another_file_changes(
    load, tmp_path, monkeypatch
):
    monkeypatch.syspath_prepend(tmp_path)
    assert load()(2) == 4
    sys.modules["factor"].TWO = 3
    assert load()(2) == 6
