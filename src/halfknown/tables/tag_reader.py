"""Which tags each row has, in a form that any partition of a table can apply."""

from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import partial
from typing import Self

import numpy as np
import polars as pl

from halfknown.core.arrays import Ints
from halfknown.core.errors import InputError, arg, listing, warn
from halfknown.features.cells import Table, text_of
from halfknown.features.names import Names, folded
from halfknown.tables.formats.partitioned import OpenTable, PartitionedTable
from halfknown.tables.ids import loosely_among
from halfknown.tables.label_column import plain_label
from halfknown.tables.tag_cells import (
    BETWEEN_TAGS,
    COMMAS,
    PAIRS,
    Vocabulary,
    amount_in,
    is_marks,
    listed_tags,
    marked_tags,
)
from halfknown.tables.tag_pairs import TagPairs

_STRAY = 10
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
        self, source: OpenTable, lists: list[TagPairs | None], separator: str | None
    ) -> tuple[Self, PartitionedTable, Ints]:
        """Ready for use, after a look at the whole table.

        Also the numbers of rows on which each tag is written, and ruled out: shape (2, n_tags).
        """
        loose = frozenset().union(*(each.loose for each in lists if each))
        table, looks = source.counted(partial(_look, self, loose))
        ids, values, signs = zip(*looks, strict=True)
        known = pl.concat(ids).alias(str(self.id_column))
        reader = replace(
            self, pairs=tuple(each.matched(known, separator) if each else None for each in lists)
        )
        seen = set().union(*values)
        marks = seen and is_marks(v for v in seen if v != self.negative)
        if len(self.columns) == 1 and not marks:
            reader = replace(
                reader, separator=separator or _usual_separator(*np.sum(signs, axis=0))
            )
        else:
            _warn_of_counts(seen - {self.negative}, self.columns)

        noun = "columns" if len(self.columns) > 1 else "column"
        where = f"the {noun} {listing(self.columns, 3)}"
        guessed = bool(reader.separator or lists[0]) and not separator
        vocabulary, counts = reader._counted(table, lists[0].source if lists[0] else where, guessed)
        return replace(reader, vocabulary=vocabulary), table, counts

    def _counted(
        self, table: PartitionedTable, where: str, guessed: bool
    ) -> tuple[Vocabulary, Ints]:
        counted = table.map("Counting", partial(_count, self))
        written, refused = (
            pl.concat(each).group_by("tag").sum() for each in zip(*counted, strict=True)
        )
        vocabulary = Vocabulary.from_counts(written, where, guessed=guessed)
        if self.negative is not None and not len(refused):
            raise InputError(
                f"No column of one tag has the mark {self.negative!r}; leave {arg('negative')} "
                f"out, or list the tags that do not apply with {arg('negative_pairs')}."
            )
        vocabulary = vocabulary.with_spellings(refused["tag"].sort())
        if strays := sorted({*refused["tag"]} - {*vocabulary.places["tag"]}):
            warn(
                "negative_tags_unknown",
                f"{listing(strays)} is ruled out on some rows, but written on none, and so was "
                "passed over; check its spelling.",
            )
        each = (vocabulary.places.join(counts, on="tag") for counts in (written, refused))
        n_rows = [np.bincount(own["place"], own["n"], len(vocabulary.names)) for own in each]
        return vocabulary, np.array(n_rows, dtype=int)


def tag_columns(given: list[str], header: Table, taken: list[str]) -> list[str]:
    """As the table spells them. A name may have * in it, which stands for any text."""
    names, found, purpose = Names(header.columns), [], f"{arg('tags')} in {header.source}"
    for part in (part.strip() for text in given for part in names.split(text)):
        pattern = folded(part).replace("[", "[[]").replace("?", "[?]")
        fitting = [n for n in header.columns if fnmatchcase(folded(n), pattern) and n not in taken]
        wild = "*" in part and not names.get(part) and fitting
        found += fitting if wild else [names.require(part, purpose)]
    for name in found:
        subject = f"{arg('tags')} names {name!r}, which"
        if name in taken:
            raise InputError(f"{subject} has another use too; give two columns.")
        if name in header.repeated:
            raise InputError(f"{subject} {header.source} has several of; rename all but one.")
    return list(dict.fromkeys(found))


def _usual_separator(n_semicolons: int, n_commas: int) -> str:
    """From the numbers of cells that have those, or their like. A stray one does not decide."""
    return f"{BETWEEN_TAGS}|{COMMAS}" if n_commas > _STRAY * n_semicolons else BETWEEN_TAGS


def _warn_of_counts(values: set[str], columns: list[str]) -> None:
    if counts := sorted(v for v in map(plain_label, values) if amount_in(v) not in (None, 0, 1)):
        warn(
            "counts_read_as_tags",
            f"Numbers such as {counts[0]} in {listing(columns, 3)} were read as counts, so that "
            "any above 0 marks the column's tag. If they are the tags themselves, join them in "
            f"one column, and give {arg('tags')} that.",
        )


def _look(
    reader: TagReader, loose: frozenset[str], table: Table
) -> tuple[pl.Series, set[str], list[int]]:
    """The ids that may be among the pairs, some values of the cells, and how many are lists."""
    ids = pl.Series(dtype=pl.String)
    if loose:
        ids = text_of(table.columns[str(reader.id_column)])
        ids = pl.concat([ids.head(3), ids.filter(loosely_among(ids, loose))]).drop_nulls()
    cells = [text_of(table.columns[name]).drop_nulls() for name in reader.columns]
    values = {value for each in cells for value in each.unique(maintain_order=True).head(_FEW)}
    signs = [sum(int(c.str.contains(s).sum()) for c in cells[:1]) for s in (BETWEEN_TAGS, COMMAS)]
    return ids, values, signs


def _count(reader: TagReader, table: Table) -> list[pl.DataFrame]:
    each = reader.spelt(table)
    key = pl.col("tag").str.to_lowercase().str.replace_all(r"\s", "")
    once = pl.struct("at", key).is_first_distinct().cast(pl.Int64)  # however often a row has it
    return [pairs.with_columns(n=once).group_by("tag").agg(pl.sum("n")) for pairs in each]
