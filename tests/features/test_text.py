from itertools import product

import numpy as np
import polars as pl
import pytest

from halfknown.features.columns import TextColumn
from halfknown.features.design import Design
from halfknown.features.schema import Schema


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        ([f"order {n} came late" for n in range(30)], "text"),
        ([f"第{n}次送货很慢" for n in range(30)], "text"),
        (["Some high school", "Bachelor of arts"] * 15, "category"),
    ],
)
def test_text_is_told_from_categories(cells, kind):
    assert Schema.learn(pl.DataFrame({"a": cells}))[0].columns["a"].kind == kind


def test_terms_are_counted_whatever_their_case():
    column = TextColumn.fit(pl.Series(["free prize", "Free lunch", "no prize"]))
    words, runs = column.read("a", pl.Series(["FREE free prize now", None, ""]))
    assert dict(zip(column.vocabularies[0], words.toarray()[0], strict=True)) == {
        "free": 2,
        "prize": 1,
    }
    assert runs[0, column.vocabularies[1].index("ree")] == 2
    assert words[1:].nnz == runs[1:].nnz == 0


def test_in_several_texts_a_word_counts_alike_wherever_it_stands():
    rng, words = np.random.default_rng(0), [*map("".join, product("bdgklmn", "aeiou", repeat=2))]
    one, other = ([" ".join(rng.choice(words[:700], 60)) for _ in range(60)] for _ in "ab")
    frame = pl.DataFrame({"title": one + other, "abstract": other + one})
    _, features = Schema.learn(frame)
    joined = Design.fit(features).joined_text
    counts = joined.words.counts(features.blocks).toarray()
    assert (counts[:60] == counts[60:]).all()
    assert (counts.sum(axis=1) == 120).all()
    assert Design.fit(Schema.learn(frame.drop("title"))[1]).joined_text is None
