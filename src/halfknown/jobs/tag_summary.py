"""What `tag` says of each tag, and the pairs that its report shows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from halfknown.core.arrays import Floats
from halfknown.core.errors import Issue
from halfknown.features.predictor import FeatureTable, Predictor
from halfknown.jobs.examples import TOP_ROWS, Examples
from halfknown.jobs.report.facts import CONFIDENCE_BINS
from halfknown.jobs.result_table import ScoreTable
from halfknown.judging.diagnostics.leak import leaks
from halfknown.tables.tag_dataset import TagDataset, masks_of

_TRIED_FOR_LEAKS = 10  # of the commonest tags
_ENOUGH_ROWS = 20  # on either side
_OF_ONE_TAG = 3  # pairs in the report, at least


def tag_leaks(dataset: TagDataset, table: FeatureTable) -> Iterator[Issue]:
    """One for each column that gives away a common tag, or which rows have any."""
    named: set[str] = set()
    each = zip(dataset.names[:_TRIED_FOR_LEAKS], dataset.known.T, strict=False)
    sets = [
        ("tagged rows", np.asarray(dataset.known.any(axis=1))),
        *((f"rows tagged {n!r}", k) for n, k in each),
    ]
    for noun, known in sets:
        if min(known.sum(), (~known).sum()) >= _ENOUGH_ROWS:
            weights = tuple(dataset.weights[rows].mean() for rows in (known, ~known))
            columns = [column for column in table.columns if column.name not in named]
            for issue in leaks(
                table.features, columns, known, ~known, noun=noun, apart=False, each=weights
            ):
                named.update(issue.columns)
                yield issue


def tag_rows(dataset: TagDataset, model: Any, scores: ScoreTable) -> dict[str, dict[str, Any]]:
    """For each tag that was learnt, its counts and estimates."""
    counts = pl.concat(frame["tag"].value_counts() for frame in scores.frames())
    n_listed, n_rows = dict(counts.group_by("tag").sum().rows()), dataset.count()
    about, rows = {each["name"]: each for each in model.tags_}, {}
    for j, name in enumerate(dataset.names):
        if name in about:
            priors = np.append(model.priors_[j], model.prior_intervals_[j])
            hidden = (priors * n_rows - dataset.count(dataset.known[:, j])).clip(0)
            count, *interval = hidden.round().astype(int).tolist()
            rows[name] = {
                "n_labeled": int(dataset.n_known[j]),
                "n_known_negative": int(dataset.n_negative[j]),
                "hidden_positives": count,
                "hidden_positives_interval": interval,
                "prior": priors[0].item(),
                "prior_interval": priors[1:].tolist(),
                "n_listed": n_listed.get(name, 0),
            } | {key: value for key, value in about[name].items() if key != "name"}
    return rows


def tag_frame(summary: dict[str, Any]) -> pl.DataFrame:
    """The summary of each tag as a flat table. One that was left out has only its count."""
    rows = []
    for name, about in summary["tags"].items():
        row = {"tag": name}
        for key, value in about.items():
            ends = [f"{key.removesuffix('_interval')}_{end}" for end in ("low", "high")]
            row |= dict(zip(ends, value, strict=True)) if isinstance(value, list) else {key: value}
        rows.append(row)
    rows += [{"tag": name, "n_labeled": n} for name, n in summary["tags_left_out"].items()]
    return pl.DataFrame(rows)


def probability_steps(scores: ScoreTable) -> Floats:
    """For equal steps of probability, the listed pairs and how many are expected to be right."""
    steps = np.zeros((2, CONFIDENCE_BINS))
    for frame in scores.frames():
        proba = frame["probability"].to_numpy()
        steps += [np.histogram(proba, CONFIDENCE_BINS, (0, 1), weights=w)[0] for w in (None, proba)]
    return steps


def top_pairs(
    dataset: TagDataset, predictor: Predictor, table: FeatureTable, scores: ScoreTable
) -> tuple[Examples, list[dict[str, Any]]]:
    """The likeliest, with only a few of any one tag, and each row's written tags."""
    first = next(scores.frames()).select("row", "tag", "probability")
    each = max(_OF_ONE_TAG, TOP_ROWS // len(dataset.names))
    top = first.filter(pl.int_range(pl.len()).over("tag") < each).head(TOP_ROWS)
    wanted = np.unique(top["row"].to_numpy()) if len(top) else dataset.row_indices[:1]
    examples = Examples.from_dataset(dataset, predictor, table, wanted)
    known = masks_of(dataset.reader, dataset.table.rows(wanted))[0]
    names, rows = np.array(dataset.names, dtype=object), top["row"].to_numpy()
    written = [names[tags].tolist() for tags in known[wanted.searchsorted(rows)]]
    shown = examples.shown(rows, tag=top["tag"], probability=top["probability"], written=written)
    return examples, shown
