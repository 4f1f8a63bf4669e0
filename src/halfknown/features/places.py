"""Where each of the user's columns went among the features."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from halfknown.features.columns import CategoryColumn, DateColumn
from halfknown.features.schema import Schema
from halfknown.features.text import TextColumn

Bundles = Mapping[str, Sequence[str]]  # columns that count as one, such as an embedding's
_DATE_PARTS = 4


@dataclass(frozen=True)
class Place:
    name: str
    kind: str  # that of the column, or "bundle", or "matrix" for all of a sparse one
    numbers: list[int] = field(default_factory=list)
    codes: list[int] = field(default_factory=list)
    blocks: list[int] = field(default_factory=list)
    words: Sequence[str] = ()  # the levels of a category, or the terms of the first block

    def term(self, j: int) -> str:
        return self.words[j] if self.words else f"feature {j}"


def places_of(schema: Schema, bundles: Bundles | None = None) -> list[Place]:
    if not schema.columns:
        return [Place("the matrix", "matrix", blocks=[0])]
    places = {place.name: place for place in _each(schema)}
    for name, members in (bundles or {}).items():
        numbers = [j for member in members for j in places.pop(member).numbers]
        name = f"{name} (embedded)" if name in places else name
        places[name] = Place(name, "bundle", numbers)
    return list(places.values())


def _each(schema: Schema) -> Iterator[Place]:
    n_numbers = n_codes = n_blocks = 0
    for name, column in schema.columns.items():
        if isinstance(column, CategoryColumn):
            yield Place(name, column.kind, codes=[n_codes], words=column.levels)
            n_codes += 1
        elif isinstance(column, TextColumn):
            blocks = list(range(n_blocks, n_blocks := n_blocks + len(column.vocabularies)))
            yield Place(name, column.kind, blocks=blocks, words=column.vocabularies[0])
        else:
            width = _DATE_PARTS if isinstance(column, DateColumn) else 1
            yield Place(name, column.kind, list(range(n_numbers, n_numbers := n_numbers + width)))
