import numpy as np
import pandas as pd
import pytest

from halfknown import PUClassifier
from halfknown.checking.pool import Pool
from halfknown.checking.reasons import Contrast


def test_what_is_common_among_the_positives_is_marked_and_nothing_else():
    rng, truth = np.random.default_rng(0), np.arange(1000) % 10 == 0
    words = [" ".join(rng.choice(["the", "of", "and", "with", "from", "for"], 12)) for _ in truth]
    X = pd.DataFrame(
        {
            "text": np.char.add(words, np.where(truth, " Statin", " aspirin")),
            "region": np.where(truth | (rng.random(1000) < 1 / 9), "north", "south"),
            "amount": rng.normal(5 * truth),
            "noise": rng.random(1000),
        }
    )
    contrast = Contrast.given((), Pool.read(PUClassifier(), X, truth & (X.index >= 200)))
    words, columns = contrast.reasons(0)
    assert (words, set(columns)) == (["statin"], {"region", "amount"})
    assert columns["region"] == pytest.approx(5, rel=0.15)  # all positives, and a fifth of all rows
    assert contrast.reasons(int(np.argmax(X["region"] == "south"))) == ([], {})
