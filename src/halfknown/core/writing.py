"""Writing files whole or not at all, and keeping unfinished work out of sight."""

import os
import shutil
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import gettempdir
from uuid import uuid4

from halfknown.core.errors import InputError, arg

Blob = bytes | Path
Content = bytes | Callable[[Path], None]  # or what writes itself to a path

INCOMPLETE = "INCOMPLETE.txt"  # lies in a folder while its set of results is being replaced
_NOTICE = (
    "halfknown was stopped while it replaced the results in this folder, so some are missing.\n"
    "Run the same command again, which also removes this file.\n"
)
_STAGING = ".unfinished-"
_ABANDONED_AFTER = 24 * 3600  # seconds


def write_files(folder: Path, contents: Mapping[str, Content], *, as_set: bool = False) -> None:
    """No file moves in until all are written, and then they do so in their order.

    With `as_set`, they are the results of one run, and a kill while they move leaves `INCOMPLETE`.
    """
    with scratch_in(folder, private=False) as staging:
        for name, content in contents.items():
            _write(staging / name, content)
        _move_in(staging, folder, list(contents), folder / INCOMPLETE if as_set else None)


@contextmanager
def scratch_in(folder: Path | None, *, private: bool = True) -> Iterator[Path]:
    """A hidden folder for unfinished files, in this one or else among the temporary files.

    Folders that were made only for it go with it. A `private` one is for its owner alone. On
    Windows its files stay so when they are moved out, so results are never written in one.
    """
    ancestry = [folder, *folder.parents] if folder else []
    new = [path for path in ancestry if not os.path.lexists(path)]
    try:
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
            _sweep(folder)
        scratch = Path(folder or gettempdir(), f"{_STAGING}{uuid4().hex[:12]}").absolute()
        scratch.mkdir(0o700 if private else 0o777)
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder or gettempdir()} ({error.strerror or error}); close any "
            f"results that are open, free some space, or give {arg('out')} another folder."
        ) from None
    finally:
        for path in new:
            with suppress(OSError):
                path.rmdir()


def stash(content: bytes, scratch: Path | None) -> Blob:
    """Keep it for later: in the scratch folder if there is one, or else in memory."""
    if scratch is None:
        return content
    (path := new_file(scratch, ".blob")).write_bytes(content)
    return path


def unstash(blob: Blob, start: int = 0, end: int | None = None) -> bytes:
    if isinstance(blob, bytes):
        return blob[start:end]
    with blob.open("rb") as file:
        file.seek(start)
        return file.read(-1 if end is None else end - start)


def new_file(scratch: Path, suffix: str) -> Path:
    """Work that is done again, as after a worker's death, must not meet its own remains."""
    return scratch / f"{uuid4().hex}{suffix}"


def _write(path: Path, content: Content) -> None:
    if callable(content):
        content(path)
    else:
        path.write_bytes(content)
    with path.open("ab") as file:
        os.fsync(file.fileno())


def _move_in(staging: Path, folder: Path, names: list[str], notice: Path | None) -> None:
    """The earlier files all leave before a new one comes, so not even a kill mixes two runs.

    If one cannot be moved, as when Excel has it open, the others are put back.
    """
    if len(names) == 1 and notice is None:
        (staging / names[0]).replace(folder / names[0])
        return
    (earlier := staging / ".earlier").mkdir()
    moves = [(folder / n, earlier / n) for n in reversed(names) if (folder / n).is_file()]
    moves += [(staging / name, folder / name) for name in names]
    whole_before, n_begun = notice is not None and not notice.exists(), 0
    try:
        if notice and whole_before:
            _write(notice, _NOTICE.encode())
        for source, target in moves:
            n_begun += 1
            source.replace(target)
    except BaseException:
        for source, target in reversed(moves[:n_begun]):
            if not os.path.lexists(source):
                target.replace(source)
        if notice and whole_before:
            notice.unlink(missing_ok=True)
        raise
    if notice:
        notice.unlink(missing_ok=True)


def _sweep(folder: Path) -> None:
    """Remove what a killed run left behind, once no run can still be writing it."""
    for staging in folder.glob(f"{_STAGING}*"):
        with suppress(OSError):
            if time.time() - staging.stat().st_mtime > _ABANDONED_AFTER:
                shutil.rmtree(staging)
