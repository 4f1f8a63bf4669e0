"""Tags that come as a second table, with an id and a tag in each row."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import polars as pl

from halfknown.core.errors import InputError, arg, listing
from halfknown.features.cells import text_of
from halfknown.features.names import Names
from halfknown.tables.formats.lists import read_list
from halfknown.tables.formats.options import FileOptions, Request
from halfknown.tables.id_list import matched_ids
from halfknown.tables.ids import loose_ids
from halfknown.tables.sources import FileSource, JobContext, Source
from halfknown.tables.tag_cells import BETWEEN_TAGS, listed_tags


@dataclass(frozen=True)
class TagPairs:
    """If no name tells which of two columns has the ids, that shows beside the table's own."""

    source: str
    ids: list[pl.Series]  # one column, or else both
    tags: list[pl.Series]  # the column that goes with each

    @classmethod
    def read(cls, given: Source, id_name: str, tag_name: str | None, context: JobContext) -> Self:
        """`tag_name` need not be there if the table has only two columns."""
        source, wanted = given.name, [id_name, *filter(None, [tag_name])]
        if isinstance(given, FileSource) and not given.in_parts:
            table, _ = read_list(given.path, wanted, context.options.encoding)
        else:
            request = Request(source, FileOptions(), wanted, wanted)
            table = given.open(request, context, on_workers=False).counted()[0].whole()
        columns = {name: text_of(cells) for name, cells in table.columns.items()}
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
        best = hits.index(max(hits))
        own, tags = self.ids[best], self.tags[best]
        matches, _ = matched_ids(ids, own.drop_nulls().unique(maintain_order=True), self.source)
        pairs = listed_tags(tags, separator or BETWEEN_TAGS)
        spelt = own.gather(pairs["at"]).replace_strict(matches, default=None)
        return (
            pl.DataFrame({"id": spelt, "tag": pairs["tag"]})
            .drop_nulls()
            .unique(maintain_order=True)
        )
