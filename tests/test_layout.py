"""The parts import in one direction, and the quick paths import nothing heavy."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
MAY_IMPORT = {
    "plant": set(),
    "rules": set(),
    "advisors": {"plant", "rules"},
    "decision": {"plant", "rules", "advisors"},
    "server": {"plant", "rules", "advisors", "decision", "v1"},
    "web": {"plant", "rules", "advisors", "decision", "v1", "server"},
}
PARTS = {*MAY_IMPORT, "v1", "cli"}
TRAINING = {"pandas", "sklearn", "statsmodels", "z3", "hypothesis", "plotly", "starlette"}


def parts_imported_by(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                name = ".".join(filter(None, (getattr(node, "module", None), alias.name)))
                if name.startswith("sinterwise."):
                    yield name.split(".")[1]


@pytest.mark.parametrize("part", MAY_IMPORT)
def test_a_part_imports_only_those_before_it(part):
    imported = {name for path in (ROOT / part).rglob("*.py") for name in parts_imported_by(path)}
    assert part in imported
    assert imported & PARTS <= {part, *MAY_IMPORT[part]}


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("cli.main", {*TRAINING, "numpy", "numba", "pydantic", "grpc"}),
        ("server.running", TRAINING),
    ],
)
def test_quick_paths_stay_light(module, unwanted):
    code = f"import sys, sinterwise.{module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not unwanted & set(loaded)
