"""From a YAML file's bytes to its text."""

from pathlib import Path

import webencodings

from sinterwise.errors import InputError

MAX_BYTES = 1_000_000


def read_text(path: Path) -> str:
    """UTF-8, or what a byte-order mark declares, as Notepad saves them. Lines end in `\\n`."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes")
    try:
        text, _ = webencodings.decode(path.read_bytes(), "utf-8", errors="strict")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise InputError(f"{path}:{line}: this is not UTF-8 text; save it as UTF-8") from None
    return str(text).replace("\r\n", "\n").replace("\r", "\n")
