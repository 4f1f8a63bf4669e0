"""Where the known positives are: in a column, a list of ids, a subfolder or a second table."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from halfknown.core.errors import InputError, arg, listing, suggestion
from halfknown.features.names import Names
from halfknown.tables.formats.folder import PATH, SUBFOLDER, Folder, medium_of
from halfknown.tables.roles import RoleNames
from halfknown.tables.sources import MediaSource, Source, as_source

_POSITIVE = {"positive", "positives", "pos", "yes", "true", "1"}
_NEGATIVE = {"negative", "negatives", "neg", "no", "false", "0"}


@dataclass(frozen=True)
class Marking:
    """How the known positives of one table are told from its other rows."""

    positive: str | None = None  # values of the label column
    negative: str | None = None
    id_list: Path | pl.Series | None = None


def locate_positives(
    data: Any, positives: Any, unlabeled: Any, names: RoleNames, marking: Marking
) -> tuple[list[Source], RoleNames, Marking]:
    """The table to rank and any table of positives, with what a folder leaves unsaid filled in."""
    marked = names["label"] is not None or marking.id_list is not None
    if data is None and positives is not None and unlabeled is not None:
        if not (marked or marking.positive or marking.negative):
            tables = [as_source(unlabeled, "unlabeled"), as_source(positives, "positives")]
            if isinstance(tables[0], MediaSource):
                names = {**names, "id": names["id"] or PATH}
            return tables, names, marking
    elif data is not None and positives is None and unlabeled is None:
        source = as_source(data)
        if isinstance(source, MediaSource):
            return [source], *_marked_by_subfolder(source.path, names, marking)
        if marking.id_list is not None and names["id"] is None:
            raise InputError(
                f"{arg('positive_ids')} needs the column of ids; name it with {arg('id')}."
            )
        if marked and names["label"] is None and (marking.positive or marking.negative):
            raise InputError(
                f"{arg('positive')} and {arg('negative')} are values of a column; give its "
                f"{arg('label')}."
            )
        if marked:
            return [source], names, marking
    raise InputError(
        f"It is unclear where the known positives are; give either the data with {arg('label')} or "
        f"{arg('positive_ids')}, or {arg('positives')} with {arg('unlabeled')}."
    )


def _marked_by_subfolder(
    folder: Path, names: RoleNames, marking: Marking
) -> tuple[RoleNames, Marking]:
    names = {**names, "id": names["id"] or PATH}
    if marking.id_list is not None and marking.negative and not marking.positive:
        raise InputError(
            f"In a folder, {arg('negative')} goes with {arg('positive')}; give that too."
        )
    if marking.id_list is not None and not (names["label"] or marking.positive):
        return names, marking
    positive, negative = marked_subfolders(folder, marking.positive, marking.negative)
    names = {**names, "label": names["label"] or SUBFOLDER}
    return names, replace(marking, positive=positive, negative=negative)


def marked_subfolders(
    root: Path, positive: str | None, negative: str | None
) -> tuple[str, str | None]:
    """Those of the known positives and negatives. A flag may give the whole path to one."""
    labels = _labels(root, f", or list them with {arg('positive_ids')}")
    names = labels.drop_nulls().unique(maintain_order=True).to_list()

    def named(text: str, flag: str) -> str:
        path = Path(text)
        if path.parent != Path() and path.parent.resolve() != root.resolve():
            raise InputError(
                f"{text} does not lie directly in {root}; give {arg(flag)} one of "
                f"{listing(names)}, or name two folders with {arg('positives')} and "
                f"{arg('unlabeled')}."
            )
        name = Names(names).get(path.name)
        if name is None:
            raise InputError(
                f"{root} has no subfolder {text!r} for {arg(flag)}; {suggestion(text, names)}"
            )
        return name

    negative = named(negative, "negative") if negative else None
    others = [name for name in names if name != negative]
    likely = [name for name in others if name.lower() in _POSITIVE] or others
    if not positive and (len(likely) != 1 or likely[0].lower() in _NEGATIVE):
        raise InputError(
            f"{root} has the subfolders {listing(names)}; name the one with the known positives "
            f"with {arg('positive')}."
        )
    positive = named(positive, "positive") if positive else likely[0]
    if not labels.has_nulls() and set(names) <= {positive, negative}:
        raise _all_labeled(root)
    return positive, negative


def check_class_subfolders(root: Path) -> None:
    if not _labels(root, "").has_nulls():
        raise _all_labeled(root)


def _labels(root: Path, other_cure: str) -> pl.Series:
    folder = Folder.at(root)
    medium = medium_of([folder])
    folder.keep_only(medium)
    labels = folder.table(medium).columns[SUBFOLDER]
    if not labels.count():
        raise InputError(
            f"No {medium} in {root} has a label; move the labelled ones into a subfolder that is "
            f"named for their label{other_cure}."
        )
    return labels


def _all_labeled(root: Path) -> InputError:
    return InputError(
        f"Every file in {root} is labelled by its subfolder; leave the labelled ones there, and "
        "put the others in a subfolder called unlabeled."
    )
