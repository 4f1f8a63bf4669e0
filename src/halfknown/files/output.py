"""Writing results, whole or not at all."""

import os
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from halfknown.problem.errors import InputError


def check_folder(folder: Path, names: Iterable[str], sources: Iterable[Path]) -> None:
    """Find out before the work, not after it, that the results have nowhere to go."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file; give --out a folder.")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"The folder {nearest} cannot be written to; give --out another.")
    for target in (folder / name for name in names):
        if target.is_dir():
            raise InputError(f"{target} is a folder; move it, or give --out another folder.")
        if target.exists() and any(path.exists() and target.samefile(path) for path in sources):
            raise InputError(f"The results would overwrite {target}; give --out another folder.")


def write_files(folder: Path, contents: dict[str, bytes]) -> None:
    """No file takes its place until all of them are written."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder, prefix=".unfinished-") as staging:
            for name, content in contents.items():
                Path(staging, name).write_bytes(content)
            for name in contents:
                Path(staging, name).replace(folder / name)
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder} ({error.strerror}); close any results that are open, "
            "free some space, or give --out another folder."
        ) from None
