"""From an install's end to the demo's first answer, by each route that the README gives.

Every route starts from the committed files, in a new folder and a new virtual environment.
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parent.parent
ROUTES = ("make", "wheel", "git")


def run(*command, cwd):
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


def install(route, python, scratch):
    """Returns the `sinterwise` program."""
    clone = scratch / "clone"
    run("git", "clone", "--quiet", ROOT, clone, cwd=scratch)
    if route == "make":
        run("make", f"PYTHON={python}", ".venv/.product", cwd=clone)
        return clone / ".venv/bin/sinterwise"
    run(python, "-m", "venv", "venv", cwd=scratch)
    pip, source = scratch / "venv/bin/pip", f"git+{clone.as_uri()}"
    if route == "wheel":
        run(pip, "wheel", "--quiet", "--no-deps", clone, cwd=scratch)
        [source] = scratch.glob("sinterwise-*.whl")
    run(pip, "install", "--quiet", "--constraint", clone / "constraints.txt", source, cwd=scratch)
    clone.rename(scratch / "gone")  # What is installed must not lean on the checkout.
    return scratch / "venv/bin/sinterwise"


def first_answer_s(program, scratch):
    started = time.perf_counter()
    command = program, "demo", "--listen", "127.0.0.1:0", "--web", "127.0.0.1:0"
    with subprocess.Popen(command, cwd=scratch, stdout=subprocess.PIPE, text=True) as demo:
        try:
            address = next(line.split()[1] for line in demo.stdout if line.startswith("gRPC:"))
            answer = json.loads(run(program, "advise", "--server", address, "--json", cwd=scratch))
            took_s = time.perf_counter() - started
        finally:
            demo.terminate()
    if not (answer["prediction"]["forecasts"] and answer["quality"]):
        sys.exit(f"the demo's first answer lacks forecasts or quality: {answer}")
    return took_s


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", action="append", help="an interpreter; may be given again")
    parser.add_argument("--route", action="append", choices=ROUTES)
    arguments = parser.parse_args()
    print("| Python | Installed by | First answer |\n| --- | --- | --- |")
    for python in arguments.python or [sys.executable]:
        for route in arguments.route or ROUTES:
            with TemporaryDirectory() as folder:
                scratch = Path(folder)
                took_s = first_answer_s(install(route, python, scratch), scratch)
            version = run(python, "--version", cwd=ROOT).split()[1]
            print(f"| {version} | {route} | {took_s:.0f} s |", flush=True)


if __name__ == "__main__":
    main()
