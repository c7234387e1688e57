"""Run `sinterwise` as a user would, but in this process."""

import sys
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from typing import NamedTuple
from unittest.mock import patch

import pytest

from sinterwise.cli.main import main


class Ran(NamedTuple):
    code: int
    out: str
    err: str


def sinterwise(*arguments, code=0):
    """Asserts the exit code. An exception that would be a traceback fails the test."""
    with (
        patch.object(sys, "argv", ["sinterwise", *map(str, arguments)]),
        redirect_stdout(StringIO()) as out,
        redirect_stderr(StringIO()) as err,
        pytest.raises(SystemExit) as ended,
    ):
        main()
    ran = Ran(ended.value.code or 0, out.getvalue(), err.getvalue())
    assert ran.code == code, ran
    return ran
