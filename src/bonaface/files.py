"""Writing files so that nobody ever sees half of one, and naming one file from another."""

import os
import secrets
from pathlib import Path


def write_atomically(path: Path, content: bytes | str, *, private: bool = False) -> None:
    """Replace `path` in one step, making its folder if needed. A `private` file is for its owner only."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(8)}.part")
    mode = 0o600 if private else 0o666
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
            stream.write(content.encode(errors="backslashreplace") if isinstance(content, str) else content)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def way_to(path: Path, start: Path) -> Path:
    """`path` as a file in the folder `start` should name it."""
    try:
        return Path(os.path.relpath(path.resolve(), start.resolve()))
    except ValueError:  # They are on different drives.
        return path.resolve()
