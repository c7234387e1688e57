"""Write the stubs of `sinter.proto`: `python proto/generate.py [OUT]`, beside it by default."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).parent


def generate(out: Path) -> None:
    # protoc looks for the plugins of mypy-protobuf on the PATH.
    path = os.pathsep.join((sysconfig.get_path("scripts"), os.environ.get("PATH", "")))
    outputs = [
        f"--python_out={out}",
        f"--grpc_python_out={out}",
        f"--mypy_out=quiet:{out}",
        f"--mypy_grpc_out=quiet:{out}",
    ]
    protoc = [sys.executable, "-m", "grpc_tools.protoc", f"-I{ROOT}"]
    subprocess.run(
        [*protoc, *outputs, "sinterwise/v1/sinter.proto"],
        env=os.environ | {"PATH": path},
        check=True,
    )


if __name__ == "__main__":
    generate(Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT)
