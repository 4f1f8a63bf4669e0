"""The words of all text columns together, so that a word counts alike in whichever it stands."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np
from scipy import sparse

from halfknown.core.arrays import Ints, Matrix
from halfknown.core.stored import ints, stored


@stored("joined-words", blocks=ints("B"), places=ints("N"))
@dataclass(frozen=True)
class JoinedWords:
    blocks: Ints  # those of a table's features that count words
    places: Ints  # of each of their columns, in turn, among the words of them all

    @classmethod
    def fit(cls, vocabularies: Mapping[int, Sequence[str]], letters: int | None = None) -> Self:
        """Words that begin with the same so many `letters` count as one: a stem in any language."""
        found: dict[str, int] = {}
        words = chain.from_iterable(vocabularies.values())
        places = [found.setdefault(word[:letters], len(found)) for word in words]
        return cls(np.array(list(vocabularies), dtype=int), np.array(places, dtype=np.int32))

    @property
    def width(self) -> int:
        return int(self.places.max(initial=-1)) + 1

    def counts(self, blocks: Sequence[Matrix]) -> Matrix:
        apart = sparse.hstack([blocks[j] for j in self.blocks], format="csr")
        entries = apart.data, self.places[apart.indices], apart.indptr
        counts = sparse.csr_array(entries, shape=(apart.shape[0], self.width), copy=True)
        counts.sum_duplicates()
        return counts
