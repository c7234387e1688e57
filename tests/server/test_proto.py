import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PROTO = Path(__file__).parents[2] / "proto"


def test_the_committed_stubs_are_those_of_the_proto_file(tmp_path):
    subprocess.run([sys.executable, PROTO / "generate.py", tmp_path], check=True)
    fresh = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert len(fresh) == 4
    for path in fresh:
        committed = PROTO / path.relative_to(tmp_path)
        assert committed.read_text("utf-8") == path.read_text("utf-8"), "run `make stubs`"


@pytest.mark.skipif(not shutil.which("buf"), reason="buf is not on the PATH")
def test_buf_finds_nothing_to_object_to():
    lint = subprocess.run(["buf", "lint"], cwd=PROTO, capture_output=True, text=True)
    assert (lint.returncode, lint.stdout) == (0, "")
