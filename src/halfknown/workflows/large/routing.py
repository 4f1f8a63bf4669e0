"""Which tables are read in pieces, and what cannot be done that way."""

from collections.abc import Sequence
from pathlib import Path

from halfknown.files.options import FileOptions
from halfknown.files.parts import format_of, is_large, parts_in
from halfknown.files.roles import request_for
from halfknown.files.source import is_folder, source_name
from halfknown.problem.errors import InputError


def in_pieces(
    path: Path, options: FileOptions, *, whole: bool, cluster: bool, beside: Path | None = None
) -> bool:
    """`beside` holds the known positives, if they come separately."""
    if whole and cluster:
        raise InputError("--whole keeps the table from the workers; leave out it or --scheduler.")
    if beside and any(is_folder(p) and not parts_in(p) for p in (path, beside)) and not cluster:
        return False  # images or texts, which go with nothing but their like
    if parts_in(path) or (beside and parts_in(beside)):
        if whole:
            raise InputError("A folder of parts is always read in pieces; leave out --whole.")
        return True
    request = request_for(path, {}, options)
    if cluster and (is_folder(path) or format_of(path, request) is None):
        raise InputError(
            f"The workers read CSV and Parquet files and folders of them, which "
            f"{source_name(path)} is not; save it as one, or leave out --scheduler."
        )
    return cluster or (not whole and is_large(path, request))


def refuse(what: str, path: Path) -> InputError:
    return InputError(
        f"{what} needs all of {path} in memory, but it is read in pieces; do without that, or "
        "give the table as one file, with --whole and without --scheduler."
    )


def check_outside(out: Path, sources: Sequence[Path]) -> None:
    for source in sources:
        if source.is_dir() and out.resolve().is_relative_to(source.resolve()):
            raise InputError(
                f"In {source}, the scores would be taken for one of its parts; give --out another "
                "place."
            )
