"""Write a small model file of the current format for each estimator, with its expected scores.

    python tests/storage/make_samples.py

Run it once for each new format. The files of a released format are never written again: they
stand for the files that users have. All data is synthetic.
"""

import json
import sys
import warnings
from datetime import date, timedelta
from itertools import product
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl
from scipy import sparse

import halfknown
from halfknown.learners import distillation
from halfknown.storage.records import BY_TAG
from halfknown.storage.versions import FORMAT

FORMATS = Path(__file__).parent / "formats"
WORDS = [["late", "refund", "broken"], ["thanks", "great", "quick"], ["invoice", "copy", "tax"]]
SMALL = {"_HIDDEN": [8, 4], "_STEPS": 100, "MAX_ROWS": 200}


def table(n_rows, seed=0):
    """Numbers with gaps, a category, a date and text, with each row's class of three."""
    rng = np.random.default_rng(seed)
    truth = np.arange(n_rows) % 3
    frame = pl.DataFrame(
        {
            "size": np.where(rng.random(n_rows) < 0.1, np.nan, rng.normal(2 * truth)).round(2),
            "region": [["north", "süd", "east", None][k + rng.integers(2)] for k in truth],
            "since": [date(2024, 1, 1) + timedelta(int(d)) for d in rng.integers(400, size=n_rows)],
            "note": [" ".join(rng.choice(WORDS[k] + WORDS[rng.integers(3)], 3)) for k in truth],
        }
    )
    return frame, truth


def wide(n_rows, seed=0):
    """A matrix that is wide enough to be kept sparse."""
    rng = np.random.default_rng(seed)
    truth = np.arange(n_rows) % 3
    counts = rng.poisson(0.005 + 0.6 * (np.arange(520) // 8 == truth[:, None]))
    return sparse.csr_array(counts.astype(float)), truth


def with_texts(frame):
    """Two columns of text, with enough words between them to be read as one."""
    rng, n_rows = np.random.default_rng(0), len(frame)
    words = [*map("".join, product("bdgklmn", "aeiou", repeat=2))][:560]
    more = [" ".join(rng.choice(words, 80)) for _ in range(n_rows)]
    return frame.select("note", body=pl.col("note") + " " + pl.Series(more))


def fitted(model, X, truth):
    """With the first half of the rows labelled."""
    shown = np.arange(len(truth)) < len(truth) // 2
    if isinstance(model, halfknown.MulticlassPUClassifier):
        labels = np.array(["ash", "birch", "cedar"])[truth]
        y = np.where(shown & (labels != model.other_label), labels, None)
    elif isinstance(model, halfknown.MultilabelPUClassifier):
        y = pl.DataFrame({"ash": shown & (truth == 0), "not birch": shown & (truth != 1)})
    else:
        y = (shown & (truth == 0)).astype(int)
    with warnings.catch_warnings(action="ignore"):
        return model.fit(X, y)


def module():
    """For the rows of `wide`. Its weights are the same each time."""
    import torch

    with torch.random.fork_rng():
        torch.manual_seed(0)
        return torch.nn.Sequential(torch.nn.BatchNorm1d(520), torch.nn.Linear(520, 1))


def rows_for(name, frame, matrix):
    frame = frame.with_columns(width=5.0) if name == "biased" else frame
    frame = with_texts(frame) if "texts" in name else frame
    return matrix if "sparse" in name else matrix.toarray() if "module" in name else frame


def samples():
    """Between them they hold every class that can be stored."""
    frame, truth = table(48)
    plain = frame.drop("note")
    small = {"hidden_layer_sizes": (4,), "max_epochs": 5, "random_state": 0}
    classes = halfknown.MulticlassPUClassifier
    cases = {
        "default": (halfknown.PUClassifier(random_state=2), plain),
        "neural": (halfknown.NeuralPUClassifier(1 / 3, **small), frame),
        "neural-module": (
            halfknown.NeuralPUClassifier(1 / 3, module=module(), **small),
            wide(48)[0].toarray(),
        ),
        "kernel": (halfknown.KernelPUClassifier(1 / 3, random_state=0), plain),
        "kernel-sparse": (halfknown.KernelPUClassifier(1 / 3, random_state=0), wide(48)[0]),
        "texts": (halfknown.NeuralPUClassifier(1 / 3, **small), with_texts(frame)),
        "sar-em": (halfknown.SAREMClassifier(["region"], random_state=0), plain),
        "multiclass": (classes(other_label="cedar", random_state=0), plain),
        "multiclass-network": (classes([1 / 3] * 3, method="aapu", **small), plain),
        "tags": (halfknown.MultilabelPUClassifier(random_state=0), plain),
    }
    models = {name: fitted(model, X, truth) for name, (model, X) in cases.items()}
    halfknown.choose_cutoff(models["default"], top=5)
    models["default"].sample_ = np.arange(48)
    with warnings.catch_warnings(action="ignore"), patch.multiple(distillation, **SMALL):
        models["compact"] = models["default"].compact(plain)
        models["compact-texts"] = models["texts"].compact(with_texts(frame))
    return models | {"biased": with_bias()}


def with_bias():
    """Labels that come late, and never for narrow rows. One learner keeps the file small."""
    frame, truth = table(900)
    frame = frame.drop("note").with_columns(width=np.arange(900) * 37 % 100 / 10)
    delays = pl.Series(np.arange(900) % 50).cast(pl.Int64) * timedelta(1)
    y = ((truth == 0) & (frame["width"] > 5).to_numpy()).astype(int)
    model = halfknown.PUClassifier(
        biased_by=["region"], time_column="since", time_limit=1e-6, random_state=0
    )
    with warnings.catch_warnings(action="ignore"):
        return model.fit(frame, y, labeled_at=frame["since"] + delays)


def layout():
    """Each tag's fields, as files name them."""
    return {tag: sorted(record.fields) for tag, record in sorted(BY_TAG.items())}


def main():
    folder = FORMATS / str(FORMAT)
    if folder.exists():
        sys.exit(f"Format {FORMAT} has its files; add a format in storage/versions.py first.")
    models, frame, matrix = samples(), table(8, seed=1)[0], wide(8, seed=1)[0]
    scores = {}
    for name, model in models.items():
        halfknown.save(model, folder / f"{name}.halfknown")
        scores[name] = model.predict_proba(rows_for(name, frame, matrix)).tolist()
    frame.write_csv(folder / "rows.csv")
    sparse.save_npz(folder / "rows.npz", matrix)
    for name, content in {"scores": scores, "layout": layout()}.items():
        lines = ",\n".join(f' "{key}": {json.dumps(value)}' for key, value in content.items())
        (folder / f"{name}.json").write_text(f"{{\n{lines}\n}}\n")


if __name__ == "__main__":
    main()
