"""For `tag`: the rows held in memory, with their tags."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from halfknown.core.arrays import Ints, Mask
from halfknown.core.errors import InputError, arg, listing, warn_of
from halfknown.core.subsample import draw
from halfknown.core.tags import MAX_TAGS, MIN_KNOWN
from halfknown.features.cells import Table, text_of
from halfknown.judging.diagnostics.weak_tags import tags_left_out
from halfknown.tables.columns import learn_features
from halfknown.tables.dataset import Dataset, open_for_training
from halfknown.tables.formats.folder import PATH
from halfknown.tables.formats.partitioned import PartitionedTable
from halfknown.tables.pu_dataset import group_keys, numbered
from halfknown.tables.roles import ColumnRoles, RoleNames
from halfknown.tables.sample import LabelRule, Sample
from halfknown.tables.sources import JobContext, MediaSource, Source
from halfknown.tables.tag_cells import separator_pattern, tag_key
from halfknown.tables.tag_pairs import TagPairs
from halfknown.tables.tag_reader import TagReader, tag_columns

MAX_ROWS, MAX_CELLS = 200_000, 25_000_000  # held in memory; a cell is one row's one tag
_REPEATED = 0.02  # of the written tags


class TagSources(NamedTuple):
    """Where the user says that the tags are, by the arguments of `tag`."""

    tags: list[str]
    pairs: Source | None
    negative_pairs: Source | None
    negative: str | None
    separator: str | None


@dataclass(frozen=True)
class TagDataset(Dataset):
    reader: TagReader
    names: list[str]  # of the tags that are learnt
    n_known: Ints  # for each, in the whole table
    n_negative: Ints
    left_out: dict[str, int]  # the other tags, with their numbers of rows
    known: Mask  # (n_rows, n_tags)
    negative: Mask
    groups: Ints | None

    def spelling(self, name: str) -> str:
        """That of the tag which the user means, if there is one."""
        return {tag_key(own): own for own in (*self.names, *self.left_out)}.get(tag_key(name), name)


def read_tag_dataset(
    data: Source, given: TagSources, names: RoleNames, context: JobContext, seed: int
) -> TagDataset:
    options = context.options
    names = {**names, "id": names["id"] or (PATH if isinstance(data, MediaSource) else None)}
    separator = None if given.separator is None else separator_pattern(given.separator)
    lists = _read_pairs(given, names["id"], context)
    in_table = [] if lists[0] else given.tags
    plain = [part for text in in_table for part in (text, *text.split(",")) if "*" not in part]
    [source] = open_for_training([data], names, context, "auto", plain)
    roles = ColumnRoles.from_table(source.header, names, options)
    columns = tag_columns(in_table, source.header, [*roles.named.values()])
    reader = TagReader(columns, roles.named.get("id"), given.negative)
    reader, table, (counts, n_negative) = reader.settled(source, lists, separator)
    vocabulary = reader.vocabulary
    assert vocabulary is not None
    kept = _learnable(vocabulary.names, counts, len(table) - n_negative)
    reader = replace(reader, vocabulary=vocabulary.only(kept))

    whole = bool(source.header.content or options.embed) or context.whole
    sample = _sample(table, reader, seed, whole=whole)
    options = replace(options, ignore=[*options.ignore, *columns])
    [read] = learn_features([sample.cells], names, options, sample.tops)
    read.uses.update({name: {"use": "tags"} for name in columns})
    known, negative = masks_of(reader, sample.cells)
    if reader.separator and reader.id_column:
        _check_one_row_each(
            text_of(sample.cells.columns[reader.id_column]), known, source.header.source
        )
    left_out = dict(zip(vocabulary.names, counts.tolist(), strict=True))
    n_known = {vocabulary.names[j]: left_out.pop(vocabulary.names[j]) for j in kept}
    keys = group_keys(read)
    return TagDataset.from_sample(
        sample,
        read,
        reader=reader,
        names=list(n_known),
        n_known=counts[kept],
        n_negative=n_negative[kept],
        left_out=left_out,
        known=known,
        negative=negative,
        groups=None if keys is None else numbered(keys),
    )


def masks_of(reader: TagReader, table: Table) -> Mask:
    """Where each tag is written, and where it is ruled out: shape (2, n_rows, n_tags)."""
    assert reader.vocabulary is not None
    masks = np.zeros((2, len(table), len(reader.vocabulary.names)), dtype=bool)
    for mask, pairs in zip(masks, reader(table), strict=True):
        mask[*pairs.T] = True
    both = np.argwhere(masks[0] & masks[1])
    if len(both):
        raise InputError(
            f"Row {table.row_numbers[both[0, 0]]} (counting from 0) has the tag "
            f"{reader.vocabulary.names[both[0, 1]]!r} both written and ruled out; correct one of "
            "the two."
        )
    return masks


def _check_one_row_each(ids: pl.Series, known: Mask, source: str) -> None:
    """After a join, an id has a row for each of its tags, and each seems to lack the others."""
    rows, tags = np.nonzero(known)
    if len(np.unique(rows)) < len(rows):
        return
    each = pl.DataFrame({"id": ids.gather(rows), "tag": tags}).drop_nulls().unique()["id"]
    several = each.filter(each.is_duplicated())
    if len(several) > _REPEATED * len(each):
        raise InputError(
            f"Ids such as {several.min()!r} have several rows in {source}, each with one tag. If a "
            f"tag holds for the id, give a table with one row for each id, and this one as "
            f"{arg('pairs')}. If it holds for its row alone, give that column to {arg('group')} in "
            f"place of {arg('id')}."
        )


def _read_pairs(
    given: TagSources, id_name: str | None, context: JobContext
) -> list[TagPairs | None]:
    if given.pairs is None and not given.tags:
        raise InputError(
            f"Say where the tags are: name their column or columns with {arg('tags')}, or give a "
            f"second table of ids and tags with {arg('pairs')}."
        )
    tables = given.pairs, given.negative_pairs
    if all(table is None for table in tables):
        return [None, None]
    if id_name is None:
        raise InputError(f"A table of pairs needs the column of ids; name it with {arg('id')}.")
    tag_name = ",".join(given.tags) or None
    return [None if t is None else TagPairs.read(t, id_name, tag_name, context) for t in tables]


def _learnable(names: list[str], counts: Ints, n_open: Ints) -> list[int]:
    """The places of those tags, the commonest first. `n_open` rows do not rule each out."""
    order = np.argsort(-counts, kind="stable").tolist()
    kept = [j for j in order if MIN_KNOWN <= counts[j] < n_open[j]]
    if not kept:
        found = f" (the commonest are {listing((names[j] for j in order), 3)})" if names else ""
        raise InputError(
            f"No tag is written on {MIN_KNOWN} or more rows and left open on others{found}"
            f"; tag more rows, or check {arg('tags')} and {arg('negative')}."
        )
    if len(kept) > MAX_TAGS:
        raise InputError(
            f"{len(kept):,} tags are written on {MIN_KNOWN} or more rows, and the limit is "
            f"{MAX_TAGS:,}; keep the commonest, or give some of them at a time."
        )
    rare = [names[j] for j in order if counts[j] < MIN_KNOWN]
    everywhere = [names[j] for j in order if counts[j] >= max(n_open[j], MIN_KNOWN)]
    warn_of(tags_left_out(rare, everywhere))
    return kept


def _sample(table: PartitionedTable, reader: TagReader, seed: int, *, whole: bool) -> Sample:
    """Half of it is spread evenly over all rows, and half evenly over the tags.

    A row's stratum is its rarest tag, so every tag gets its part, or else all of its rows.
    """
    assert reader.vocabulary is not None
    n_tags = len(reader.vocabulary.names)
    most = min(MAX_ROWS if table.large else len(table), MAX_CELLS // n_tags)
    if len(table) <= most or whole:
        return Sample(table.whole(), np.ones(len(table)), table, LabelRule())
    counts = np.array(list(table.map("Counting", partial(_count_strata, reader, n_tags))))
    shares = counts.sum(axis=0) / len(table) + np.append(0, np.full(n_tags, 1 / n_tags))
    limits = np.ceil(most / 2 * shares).astype(int).tolist()
    rng = np.random.default_rng(seed)
    cells, weights = draw(table, partial(_strata, reader), counts, limits, rng)
    return Sample(cells, weights, table, LabelRule())


def _strata(reader: TagReader, table: Table) -> Ints:
    """The tags are numbered from 1 here, the commonest first. A row without any has 0."""
    rows, tags = reader(table)[0].T
    strata = np.zeros(len(table), dtype=int)
    np.maximum.at(strata, rows, tags + 1)
    return strata


def _count_strata(reader: TagReader, n_tags: int, table: Table) -> Ints:
    return np.bincount(_strata(reader, table), minlength=n_tags + 1)
