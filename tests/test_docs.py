"""Every command and rule example in the README and the manual, run as a reader would type it."""

import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager, nullcontext
from functools import cache
from getpass import getuser
from itertools import chain
from pathlib import Path
from tempfile import gettempdir

import pytest
from filelock import FileLock
from ruamel.yaml import YAML

from sinterwise.decision.knowledge import shipped_texts
from sinterwise.plant.settings.strand import Strand
from sinterwise.server.access import GRPC_ADDRESS
from sinterwise.workflows.init import create_folder
from tests.cli.commands import sinterwise

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

INSTALLING = ("make test", "python3 -m venv", ". .venv/bin/activate", "pip install")
"""This run is the first. `benchmarks.first_answer`, which CI runs too, does the others."""


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"))


def commands(page):
    """Each as its words. A quote or a backslash may carry one over several lines."""
    typed = ""
    for line in "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
        typed += line.replace("make demo", "sinterwise demo")
        if typed.count("'") % 2 == 0:
            if typed.strip() and not typed.startswith(INSTALLING):
                yield shlex.split(typed.removesuffix("&"), comments=True)
            typed = ""


@cache
def shipped_file(name):
    return YAML(typ="safe", pure=True).load(shipped_texts()[name])


@contextmanager
def default_ports():
    """The docs use them, so pages that serve take turns, and yield to a demo that is running."""
    with FileLock(Path(gettempdir(), f"sinterwise-test-ports-{getuser()}.lock")):
        try:
            socket.create_server(GRPC_ADDRESS).close()
        except OSError:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{GRPC_ADDRESS} is in use")
        yield


@contextmanager
def in_background(arguments):
    command, serves = [sys.executable, "-m", "sinterwise", *arguments], "--opcua" not in arguments
    with (
        default_ports() if serves else nullcontext(),
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server,
    ):
        try:
            assert any(line.startswith(("gRPC: ", "OPC UA: ")) for line in server.stdout)
            yield
            assert server.poll() is None
        finally:
            server.terminate()
            server.communicate()


DEMO = ["sinterwise", "demo"]
ON_THE_DEMO = [page for page in PAGES if DEMO in commands(page)]
READINGS = [ON_THE_DEMO, *([p] for p in PAGES if blocks(p, "sh") and p not in ON_THE_DEMO)]
"""The pages that start the demo share one."""


@pytest.mark.parametrize("pages", READINGS, ids=lambda pages: pages[0].name)
def test_the_commands_run(pages, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SINTERWISE_PKI", str(tmp_path / "pki"))
    with ExitStack() as stack:
        first, *later = (commands(page) for page in pages)
        for program, *arguments in chain(first, filter(DEMO.__ne__, chain(*later))):
            if program != "sinterwise":
                if not (shutil.which(program) or os.environ.get("CI")):
                    pytest.skip(f"{program} is not installed")
                subprocess.run([program, *arguments], check=True, timeout=60)
            elif arguments[0] in ("serve", "demo") or "--opcua" in arguments:
                stack.enter_context(in_background(arguments))
            else:
                sinterwise(*arguments)


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(text, id=f"{page.name}-{number}")
        for page in PAGES
        for number, text in enumerate(blocks(page, "yaml"))
    ],
)
def test_the_examples_of_rules_and_settings_hold(text, tmp_path):
    """Rules join the file that their first line names. Anything else is from strand.yaml."""
    yaml = YAML(typ="safe", pure=True)
    example = yaml.load(text)
    if not (named := re.match(r"# (?!strand)(\w+\.yaml)(, with a conflict)?\n", text)):
        settings = {"boxes": "3x2,22x3,3x2", **example}
        assert Strand.model_validate(settings).model_fields_set == set(settings)
        return
    strand = Strand(signals={"grade": {"word": True}})
    path = create_folder(tmp_path / "strand", strand).draft_path / named[1]
    shipped = {**shipped_file(named[1])}
    for key, value in example.items():
        shipped[key] = [*shipped.get(key, ()), *value] if isinstance(value, list) else value
    path.write_text(json.dumps(shipped), "utf-8")
    if named[2]:
        assert "disagree" in sinterwise("rules", "check", tmp_path / "strand", code=1).out
        shipped["rules"][-1]["overrides"] = ["quality-when-normal"]
        path.write_text(json.dumps(shipped), "utf-8")
    sinterwise("rules", "apply", tmp_path / "strand")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target
