"""Which tags each row has, in a form that any partition of a table can apply."""

from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import partial
from typing import Self

import numpy as np
import polars as pl

from halfknown._runtime.arrays import Ints
from halfknown._runtime.errors import InputError, arg, listing, warn
from halfknown.datasets.ids import loosely_among
from halfknown.datasets.label_column import plain_label
from halfknown.datasets.sources import TableSource
from halfknown.datasets.tag_cells import (
    BETWEEN_TAGS,
    COMMAS,
    PAIRS,
    Vocabulary,
    is_marks,
    listed_tags,
    marked_tags,
)
from halfknown.datasets.tag_pairs import TagPairs
from halfknown.features.cells import Table, text_of
from halfknown.features.names import Names, folded
from halfknown.io.options import Request
from halfknown.io.partitioned import Partition, PartitionedTable

_FEW = 20  # different values, which is enough to tell marks from lists


@dataclass(frozen=True)
class TagReader:
    """The tags stand in `columns`: as lists in the one, or else as marks in each."""

    columns: list[str]
    id_column: str | None
    negative: str | None  # the mark that rules a tag out
    separator: str | None = None  # a pattern, if the cells are lists
    pairs: tuple[pl.DataFrame | None, ...] = (None, None)  # `id` and `tag`: written; ruled out
    vocabulary: Vocabulary | None = None

    def spelt(self, table: Table) -> list[pl.DataFrame]:
        """The tags that are written, and those that are ruled out, each as `PAIRS`."""
        found = [[pl.DataFrame(schema=PAIRS)] for _ in self.pairs]
        if self.separator:
            found[0].append(listed_tags(table.columns[self.columns[0]], self.separator))
        for name in () if self.separator else self.columns:
            for each, rows in zip(found, marked_tags(table, name, self.negative), strict=True):
                each.append(rows.cast(pl.Int64).to_frame("at").with_columns(tag=pl.lit(name)))
        for each, pairs in zip(found, self.pairs, strict=True):
            if pairs is not None:
                ids = (
                    text_of(table.columns[str(self.id_column)]).to_frame("id").with_row_index("at")
                )
                each.append(ids.join(pairs, on="id").select(pl.col("at").cast(pl.Int64), "tag"))
        return list(map(pl.concat, found))

    def __call__(self, table: Table) -> list[Ints]:
        """The same as numbers: each array has a row's position and a tag's place, shape (n, 2)."""
        assert self.vocabulary is not None
        each = (pairs.join(self.vocabulary.places, on="tag") for pairs in self.spelt(table))
        return [pairs.select("at", "place").unique().sort(pl.all()).to_numpy() for pairs in each]

    def settled(
        self, source: TableSource, lists: list[TagPairs | None], separator: str | None
    ) -> tuple[Self, PartitionedTable, Ints]:
        """Ready for use, after a look at the whole table. Also each tag's number of rows."""
        loose = frozenset().union(*(each.loose for each in lists if each))
        table, looks = source.counted(partial(_look, self, loose))
        ids, values, strong = zip(*looks, strict=True)
        known = pl.concat(ids).alias(str(self.id_column))
        reader = replace(
            self, pairs=tuple(each.matched(known, separator) if each else None for each in lists)
        )
        seen = set().union(*values)
        marks = seen and is_marks(v for v in seen if v != self.negative)
        if len(self.columns) == 1 and not marks:
            reader = replace(
                reader, separator=separator or (BETWEEN_TAGS if any(strong) else COMMAS)
            )
        else:
            _warn_of_counts(seen - {self.negative}, self.columns)

        where = (
            lists[0].source
            if lists[0]
            else f"the column{'s' * (len(self.columns) > 1)} {listing(self.columns, 3)}"
        )
        task = partial(_count, reader, table.request)
        written, refused = map(
            pl.concat, zip(*table.executor("Counting", task, table.partitions), strict=True)
        )
        written = written.group_by("tag").sum()
        guessed = bool(reader.separator and not separator)
        vocabulary = Vocabulary.from_counts(written, where, guessed=guessed)
        if not len(refused) and (self.negative is not None):
            raise InputError(
                f"No column of one tag has the mark {self.negative!r}; leave {arg('negative')} "
                f"out, or list the tags that do not apply with {arg('negative_pairs')}."
            )
        vocabulary = vocabulary.with_spellings(refused["tag"].unique().sort())
        if strays := sorted({*refused["tag"]} - {*vocabulary.places["tag"]}):
            warn(
                "negative_tags_unknown",
                f"{listing(strays)} is ruled out on some rows, but written on none, and so was "
                "passed over; check its spelling.",
            )
        each = vocabulary.places.join(written, on="tag")
        n_rows = np.bincount(each["place"], each["n"], len(vocabulary.names)).astype(int)
        return replace(reader, vocabulary=vocabulary), table, n_rows


def tag_columns(given: list[str], header: Table, taken: list[str]) -> list[str]:
    """As the table spells them. A name may have * in it, which stands for any text."""
    names, found, purpose = Names(header.columns), [], f"{arg('tags')} in {header.source}"
    for part in (part.strip() for text in given for part in names.split(text)):
        pattern = folded(part).replace("[", "[[]").replace("?", "[?]")
        fitting = [n for n in header.columns if fnmatchcase(folded(n), pattern) and n not in taken]
        wild = "*" in part and not names.get(part) and fitting
        found += fitting if wild else [names.require(part, purpose)]
    for name in found:
        if name in taken or name in header.repeated:
            raise InputError(
                f"{arg('tags')} names {name!r}, which "
                + (
                    "has another use too; give two columns."
                    if name in taken
                    else f"{header.source} has several of; rename all but one."
                )
            )
    return list(dict.fromkeys(found))


def _warn_of_counts(values: set[str], columns: list[str]) -> None:
    if counts := sorted(v for v in map(plain_label, values) if v.isdecimal() and int(v) > 1):
        warn(
            "counts_read_as_tags",
            f"Numbers such as {counts[0]} in {listing(columns, 3)} were read as counts, so that "
            "any above 0 marks the column's tag. If they are the tags themselves, join them in "
            f"one column, and give {arg('tags')} that.",
        )


def _look(
    reader: TagReader, loose: frozenset[str], table: Table
) -> tuple[pl.Series, set[str], bool]:
    """The ids that may be among the pairs, some values of the cells, and whether any has a ;."""
    ids = pl.Series(dtype=pl.String)
    if loose:
        ids = text_of(table.columns[str(reader.id_column)])
        ids = pl.concat([ids.head(3), ids.filter(loosely_among(ids, loose))]).drop_nulls()
    cells = [text_of(table.columns[name]).drop_nulls() for name in reader.columns]
    values = {value for each in cells for value in each.unique(maintain_order=True).head(_FEW)}
    return ids, values, len(cells) == 1 and cells[0].str.contains(BETWEEN_TAGS).any()


def _count(reader: TagReader, request: Request, partition: Partition) -> list[pl.DataFrame]:
    each = reader.spelt(partition.read(request))
    return [pairs.unique().group_by("tag").agg(n=pl.len().cast(pl.Int64)) for pairs in each]
