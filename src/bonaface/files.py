"""Writing files safely: the guard against overwriting, the file lock, and writes that land in one step."""

import hashlib
import os
import secrets
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bonaface.errors import BonafaceError, UsageError

_MAX_DIGESTED_BYTES = 2**32  # More than any input that can be judged.

type Replaceable = Callable[[Path], object]
"""Says whether what lies at a path may be replaced. A `BonafaceError` means no, so a loader will do."""


class WriteError(OSError, BonafaceError):
    """The system refused a write. The message names the file, which a full disk's own error does not."""

    def __str__(self) -> str:
        return f"{self.filename} cannot be written: {self.strerror}."


def check_output(
    path: Path,
    *,
    suffixes: Collection[str] = (),
    apart_from: Iterable[str | os.PathLike[str] | None] = (),
    replaces: Replaceable | None = None,
    kind: str = "",
) -> None:
    """Raise `UsageError` unless the file `path` can be written at no loss. Call this before the work.

    It must end in one of `suffixes`, if any are given, and be none of `apart_from`: the command's inputs and
    other outputs. A file with content may be there only if `replaces` accepts it; `kind` names what that
    accepts, as in "a profile". Nothing is created.
    """
    if suffixes and path.suffix.lower() not in suffixes:
        raise UsageError(f"{path} must end in {' or '.join(suffixes)}.")
    if any(other is not None and _same_file(path, other) for other in apart_from):
        raise UsageError(f"{path} is also an input or another output of this command. Choose another name.")
    _check_writable(path, path.absolute().parent)
    if not path.exists():
        return
    if not path.is_file():
        raise UsageError(f"{path} exists and is not a file. Choose another name.")
    if path.stat().st_size and not _accepts(replaces, path):
        raise _taken(path, kind)
    if not os.access(path, os.W_OK):
        raise UsageError(f"{path} cannot be written: it is write-protected.")


def check_output_folder(path: Path, *, replaces: Replaceable | None = None, kind: str = "") -> None:
    """As `check_output`, for a folder: it must be new, empty, or one that `replaces` accepts."""
    if path.is_file():
        raise UsageError(f"{path} is a file, and a folder is needed. Choose another name.")
    _check_writable(path, path.absolute())
    if path.exists() and any(path.iterdir()) and not _accepts(replaces, path):
        raise _taken(path, kind or "an empty folder")


@contextmanager
def locked(path: Path, *, busy: str | None = None) -> Iterator[None]:
    """Hold the lock file `path` against other processes and threads, making its folder if needed.

    If it is held already: wait, or with `busy`, raise that message as a `UsageError`. The file holds no
    data and may stay behind. The lock ends with its process, however that ends.
    """
    from filelock import FileLock, Timeout  # Its import would slow every start.

    lock = FileLock(path, blocking=busy is None, thread_local=False)
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with suppress(Timeout):
            lock.acquire()
    if not lock.is_locked:
        raise UsageError(busy)
    try:
        yield
    finally:
        lock.release()


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn any `OSError` of the block into a `WriteError` that names `path`."""
    try:
        yield
    except WriteError:
        raise
    except OSError as error:
        raise WriteError(error.errno, error.strerror or str(error), os.fspath(path)) from error


def write_atomically(path: Path, content: bytes | str, *, private: bool = False) -> None:
    """Replace `path` in one step, making its folder if needed. A `private` file is for its owner only."""
    draft = path.with_name(f".{secrets.token_hex(8)}.part")
    mode = 0o600 if private else 0o666
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
                stream.write(data)
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def content_digest(path: Path) -> str | None:
    """The SHA-256 of a file, or of the files in a folder of frames. None if it cannot be read, or is huge."""
    digest, size = hashlib.sha256(), 0
    with suppress(OSError, ValueError):
        is_folder = path.is_dir()
        for file in sorted(filter(Path.is_file, path.iterdir())) if is_folder else [path]:
            size += file.stat().st_size
            if size > _MAX_DIGESTED_BYTES or not file.is_file():  # Opening a pipe would wait for ever.
                return None
            with file.open("rb") as stream:
                digest.update(hashlib.file_digest(stream, "sha256").digest())
            digest.update(os.fsencode(file.name) if is_folder else b"")  # Frames are ordered by name.
        return digest.hexdigest()
    return None


def way_to(path: Path, start: Path) -> Path:
    """`path` as a file in the folder `start` should name it."""
    try:
        return Path(os.path.relpath(path.resolve(), start.resolve()))
    except ValueError:  # They are on different drives.
        return path.resolve()


def _same_file(path: Path, other: str | os.PathLike[str]) -> bool:
    try:
        return path.samefile(other)
    except OSError, ValueError:  # One of them is yet to be written.
        return "\0" not in os.fspath(other) and os.path.realpath(path) == os.path.realpath(other)


def _check_writable(path: Path, folder: Path) -> None:
    """Make a file and drop it: permissions alone say nothing of quotas, network shares or Windows."""
    try:
        with suppress(FileNotFoundError):
            path.stat()  # Its name may be too long, or lead through a file.
        nearest = next((each for each in (folder, *folder.parents) if os.path.lexists(each)), folder)
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise UsageError(f"{path} cannot be written: {error.strerror}.") from error


def _accepts(replaces: Replaceable | None, path: Path) -> bool:
    try:
        return bool(replaces and replaces(path))
    except BonafaceError:
        return False


def _taken(path: Path, kind: str) -> UsageError:
    state = f"exists and is not {kind}" if kind else "exists already"
    return UsageError(f"{path} {state}. Choose another name, or delete it.")
