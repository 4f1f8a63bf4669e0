"""From some known positives to a ranked list of the other rows."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.special import expit, logit

from halfknown.estimators.default import PUClassifier
from halfknown.estimators.neural import NeuralPUClassifier
from halfknown.files.options import ScoreFormat
from halfknown.files.output import check_folder
from halfknown.files.score_file import check_fits_excel
from halfknown.problem.census import Census
from halfknown.problem.settings import is_auto
from halfknown.workflows.results import Results, collecting_warnings, result_files, score_table
from halfknown.workflows.search import Search

Model = PUClassifier | NeuralPUClassifier


def find(
    read: Callable[[], Search],
    sources: list[Path],
    out: Path,
    model: Model,
    also: ScoreFormat = "csv",
) -> Results:
    check_folder(out, result_files(also), sources)
    with collecting_warnings() as warnings:
        search = read()
        if also == "xlsx":
            check_fits_excel(len(search.listed))
        results = rank(search, model)
    results.summary["warnings"] = warnings
    results.write(out, model, search.formats, search.ids, also)
    return results


def rank(search: Search, model: Model) -> Results:
    """Fit the model, and list the unlabeled rows, likeliest positive first."""
    model.fit(search.features, search.known, known_negative=search.negative, groups=search.groups)
    listed = search.listed
    proba, n_twins = model.hidden_proba_, int(search.twins.sum())
    if n_twins:
        # The twins are the labelled rows of a population that is otherwise unlabeled.
        census = Census(n_twins, len(listed))
        if not is_auto(model.prior):
            census.check_prior(model.prior)
        proba = expit(logit(proba) - census.label_log_odds(census.hidden_share(model.prior_)))
    order = listed[np.argsort(-proba[listed], kind="stable")]
    low, count, high = (
        max(round(n) - n_twins, 0)
        for n in sorted([model.hidden_positives_, *model.hidden_positives_interval_])
    )
    summary = {
        "n_rows": len(search.known),
        "n_labeled": int(search.known.sum()),
        "n_known_negative": int(search.negative.sum()),
        "n_unlabeled": len(listed),
        "positive": search.positive_value,
        "method": getattr(model, "method", "auto"),
        "sampling": model.sampling,
        "seed": model.random_state,
        "has_signal": model.has_signal_,
        "prior": model.prior_,
        "prior_interval": list(model.prior_interval_),
        "prior_upper_bound": model.prior_upper_bound_,
        "hidden_positives": count,
        "hidden_positives_interval": [low, high],
        "learners": getattr(model, "learners_", []),
        **search.summary,
    }
    return Results(score_table(order, search.ids, search.kept, probability=proba), summary)
