"""The fields of `find`'s summary.json."""

from typing import Any

import numpy as np

from halfknown.checking.drawing import narrowed
from halfknown.checking.goals import MARGIN
from halfknown.core import threads
from halfknown.core.errors import arg, warn
from halfknown.core.result import fit_result_of
from halfknown.core.settings import is_auto
from halfknown.estimators.propensities import uncorrected_share
from halfknown.features.schema import Features
from halfknown.jobs.report.facts import reading_down
from halfknown.judging.cutoff import Cutoff
from halfknown.judging.estimate import in_whole_rows, the_rest
from halfknown.judging.evaluate import evaluate_ranking
from halfknown.judging.ranking import Ranking
from halfknown.judging.results import METRICS
from halfknown.labeling.stated_bias import StatedBias
from halfknown.tables.pu_dataset import PUDataset


def find_summary(
    dataset: PUDataset, model: Any, ranking: Ranking, features: Features
) -> dict[str, Any]:
    result = fit_result_of(model)
    count = None if result.prior_given else result.count
    scores, hidden = ranking.scores, in_whole_rows(ranking.hidden)
    return {
        "n_rows": dataset.count(),
        "n_sampled": len(dataset),
        "n_labeled": dataset.count(scores.labels.known),
        "n_known_negative": dataset.count(scores.labels.negative),
        "n_checked": 0 if dataset.checked is None else int(dataset.checked.sum()),
        "n_confirmed": int(scores.found.sum()),
        "n_unlabeled": ranking.length,
        "positive": dataset.positive_value,
        "id": dataset.roles.named.get("id"),
        "method": getattr(model, "method", "auto"),
        "sampling": model.sampling,
        "labeling": model.labeling,
        "seed": model.random_state,
        "has_signal": model.has_signal_,
        "prior": model.prior_,
        "prior_given": not is_auto(model.prior),
        "prior_interval": list(model.prior_interval_),
        "prior_upper_bound": model.prior_upper_bound_,
        "hidden_positives": hidden.estimate,
        "hidden_positives_interval": [hidden.low, hidden.high],
        "after_more_checks": None if result.prior_given else _after_more_checks(ranking),
        "biased_by": getattr(model, "biased_by", None) or [],
        "time_column": getattr(model, "time_column", None),
        "labeled_at": dataset.roles.named.get("labeled_at"),
        "propensity": dataset.roles.named.get("propensity"),
        "count_rests_on": count.rests_on if count else "given prior",
        "hidden_positives_uncorrected": _uncorrected(model, ranking, features),
        "judged_in_time_order": result.later is not None,
        "learners": getattr(model, "learners_", []),
        **_judged(ranking, model.cutoff_),
    }


def _after_more_checks(ranking: Ranking) -> dict[str, Any] | None:
    """None if the count is known closely enough."""
    _, low, high = in_whole_rows(ranking.hidden)
    if high - low <= 2 * MARGIN * ranking.hidden.estimate:
        return None
    n_checks, *interval = narrowed(
        ranking.hidden, ranking.proba, ranking.scores.labels.weights[ranking.rows]
    )
    return {"n_checks": n_checks, "hidden_positives_interval": interval}


def _uncorrected(model: Any, ranking: Ranking, features: Features) -> int | None:
    """It takes a fit of its own, which a time limit leaves no room for."""
    if not (ranking.mechanism.biased and model.has_signal_ and is_auto(model.prior)):
        return None
    if getattr(model, "time_limit", None) or ranking.any_checked:
        return None
    with threads.working(threads.count(getattr(model, "n_jobs", None))):
        labels = ranking.scores.labels
        share = uncorrected_share(
            features, labels, StatedBias(model.sampling, model.labeling), model.random_state
        )
    return round(ranking.hidden_if(np.array(share)).item())


def _judged(ranking: Ranking, cutoff: Cutoff | None) -> dict[str, Any]:
    if not ranking.scores.can_judge:
        warn(
            "nothing_held_out",
            "There were too few known positives for the network to hold any out, so nothing can be "
            f"said of its precision or recall; leave out {arg('method')}.",
        )
        return {"metrics": None, "cutoff": None, "reading_down": None}
    evaluation = evaluate_ranking(ranking)
    lengths, finds = reading_down(ranking, cutoff)
    return {
        "metrics": {name: getattr(evaluation, name)._asdict() for name in METRICS},
        "cutoff": cutoff
        and {
            "rule": cutoff.rule,
            "threshold": cutoff.threshold,
            "n_flagged": cutoff.n_flagged,
            "true_finds": in_whole_rows(cutoff.true_finds)._asdict(),
            "false_alarms": the_rest(cutoff.n_flagged, in_whole_rows(cutoff.true_finds))._asdict(),
        },
        "reading_down": {"rows": lengths.tolist()}
        | {part: values.round(6).tolist() for part, values in finds._asdict().items()},
    }
