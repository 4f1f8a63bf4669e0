"""Tags that come as a second table, with an id and a tag in each row."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import polars as pl

from halfknown.core.errors import InputError, arg, collecting_issues, listing, warn_of
from halfknown.features.cells import text_of
from halfknown.features.frames import frame_columns
from halfknown.features.names import Names
from halfknown.tables.formats.options import FileOptions, Request
from halfknown.tables.formats.source import read_bytes
from halfknown.tables.formats.table import read_table
from halfknown.tables.id_list import OF_A_LIST, matched_ids
from halfknown.tables.ids import loose_ids
from halfknown.tables.sources import name_of
from halfknown.tables.tag_cells import BETWEEN_TAGS, listed_tags


@dataclass(frozen=True)
class TagPairs:
    """If no name tells which of two columns has the ids, that shows beside the table's own."""

    source: str
    ids: list[pl.Series]  # one column, or else both
    tags: list[pl.Series]  # the column that goes with each

    @classmethod
    def read(
        cls, given: Any, id_name: str, tag_name: str | None, options: FileOptions, noun: str
    ) -> Self:
        """`tag_name` need not be there if the table has only two columns."""
        source = name_of(given, f"the frame of {noun}")
        with collecting_issues() as issues:
            columns = _columns_of(given, source, [id_name, *filter(None, [tag_name])], options)
        warn_of(issue for issue in issues if issue.code in OF_A_LIST)
        columns = {name: text_of(cells) for name, cells in columns.items()}
        names, named = Names(columns), Names(columns).get(id_name)
        tags = [*filter(None, map(names.get, [tag_name or "", "tag", "tags"]))][:1] or [*columns]
        ways = [(i, t) for i in ([named] if named else columns) for t in tags if i != t]
        if not ways or len(ways) > (1 if named else 2):
            raise InputError(
                f"It is unclear which columns of {source} hold the id and the tag "
                f"({listing(columns)}); keep only those two, or call one {id_name!r} and the other "
                f"as {arg('tags')} does."
            )
        return cls(source, [columns[i] for i, _ in ways], [columns[t] for _, t in ways])

    @cached_property
    def loose(self) -> frozenset[str]:
        return frozenset(loose_ids(pl.concat(self.ids).drop_nulls().unique()))

    def matched(self, ids: pl.Series, separator: str | None) -> pl.DataFrame:
        """The columns `id`, as `ids` spells it, and `tag`."""
        present = loose_ids(ids).implode()
        hits = [loose_ids(cells.drop_nulls().unique()).is_in(present).sum() for cells in self.ids]
        own, tags = self.ids[best := hits.index(max(hits))], self.tags[best]
        matches, _ = matched_ids(ids, own.drop_nulls().unique(maintain_order=True), self.source)
        pairs = listed_tags(tags, separator or BETWEEN_TAGS)
        spelt = own.gather(pairs["at"]).replace_strict(matches, default=None)
        return (
            pl.DataFrame({"id": spelt, "tag": pairs["tag"]})
            .drop_nulls()
            .unique(maintain_order=True)
        )


def _columns_of(
    given: Any, source: str, names: list[str], options: FileOptions
) -> dict[str, pl.Series]:
    """A file without any of the `names` at its top is read as if it had no header."""
    if not isinstance(given, Path):
        return frame_columns(given, source=source)
    data, bare = (
        read_bytes(given),
        FileOptions(encoding=options.encoding, header_row=0, footer_rows=0),
    )
    table = read_table(data, Request(source, bare, names))
    table = read_table(data, Request(source, bare, names, [*table.columns]))
    top = {*table.columns, *(c for each in table.columns.values() for c in text_of(each[:50]) if c)}
    if any(map(Names(top).get, names)):
        headed = replace(bare, header_row=None, footer_rows=None)
        table = read_table(data, Request(source, headed, names, top))
    return table.columns
