"""Which of a table's columns the user has named, and for what."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Self

import polars as pl

from halfknown.core.errors import InputError, Issue, arg
from halfknown.features.cells import Table, text_of
from halfknown.features.formats import ColumnType
from halfknown.features.names import Names
from halfknown.tables.formats.options import FileOptions

RoleNames = Mapping[str, str | None]  # the column for each role, such as {"id": "customer"}

_ROUNDED = r"^\d[.,]\d+E\+\d\d$"


@dataclass(frozen=True)
class ColumnRoles:
    """Names as the table spells them."""

    named: dict[str, str]  # by role: label, id, group, labeled_at or propensity
    keep: list[str]
    ignore: list[str]
    types: dict[str, ColumnType]
    embed: list[str]

    @classmethod
    def from_table(
        cls, table: Table, given: RoleNames, options: FileOptions, *, strict: bool = True
    ) -> Self:
        """Unless `strict`, the table may lack the labels' dates, and columns in the options."""
        names = Names(table.columns)
        named = {
            role: names.require(name, f"{arg(role)} in {table.source}")
            for role, name in given.items()
            if name is not None and (strict or role != "labeled_at" or names.get(name))
        }
        for role, name in named.items():
            if role != "label" and name == named.get("label"):
                raise InputError(
                    f"{arg('label')} and {arg(role)} both name {name!r}; give two columns."
                )
            if name in table.repeated and not _all_equal(table, name):
                raise InputError(
                    f"{table.source} has several columns named {name!r}, so {arg(role)} is "
                    "unclear; rename all but one."
                )

        def found(texts: Iterable[str], role: str) -> list[str]:
            parts = [p for text in texts for p in names.split(text)]
            wanted = (part for part in parts if strict or names.get(part))
            return [names.require(part, f"{arg(role)} in {table.source}") for part in wanted]

        types = {n: kind for text, kind in options.types.items() for n in found([text], "type")}
        copies = [c for n in named.values() if n in table.repeated for c in _copies(table, n)]
        keep = [n for n in dict.fromkeys(found(options.keep, "keep")) if n != named.get("id")]
        ignore = found(options.ignore, "ignore") + copies
        embed = list(dict.fromkeys(found(options.embed, "embed")))
        for name in embed:
            if name in (*named.values(), *ignore) or types.setdefault(name, "text") != "text":
                raise InputError(
                    f"{arg('embed')} learns from {name!r} as text, but another argument gives that "
                    "column another use; leave one of them out."
                )
        return cls(named, keep, ignore, types, embed)

    @property
    def group_column(self) -> str | None:
        """Rows with the same value in it are held out together."""
        return self.named.get("group", self.named.get("id"))

    def ids(self, table: Table) -> pl.Series | None:
        """As text, so that they keep their zeros."""
        name = self.named.get("id")
        return None if name is None else text_of(table.columns[name]).alias(name)

    def rounded_ids(self, table: Table) -> Iterator[Issue]:
        if "id" not in self.named:
            return
        name = self.named["id"]
        top = text_of(table.columns[name].head(10_000))
        rounded = top.filter(top.str.contains(_ROUNDED))
        if len(rounded):
            yield Issue(
                "ids_rounded",
                f"Ids such as {rounded[0]!r} in {table.source} seem to have been rounded by a "
                "spreadsheet; export them again as text.",
                name,
            )


def _copies(table: Table, name: str) -> list[str]:
    return [other for other in table.columns if other.startswith(f"{name} (")]


def _all_equal(table: Table, name: str) -> bool:
    cells = text_of(table.columns[name])
    return all(cells.equals(text_of(table.columns[other])) for other in _copies(table, name))
