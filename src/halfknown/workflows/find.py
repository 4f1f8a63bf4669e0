"""From some known positives to a ranked list of the other rows."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit

from halfknown.estimators.default import PUClassifier
from halfknown.estimators.neural import NeuralPUClassifier
from halfknown.evaluation.cutoff import Cutoff, Wish, cut
from halfknown.evaluation.diagnose import data_doubts, estimate_doubts
from halfknown.evaluation.evaluate import evaluate_ranking
from halfknown.evaluation.guarantee import check_enough
from halfknown.evaluation.ranking import Ranking
from halfknown.evaluation.reading import Reading
from halfknown.evaluation.results import METRICS
from halfknown.files.options import ScoreFormat
from halfknown.files.output import check_folder
from halfknown.files.score_file import check_fits_excel
from halfknown.files.source import checksum
from halfknown.problem.census import Census
from halfknown.problem.errors import InputError, warn
from halfknown.problem.settings import is_auto
from halfknown.report.facts import Training, reading_down
from halfknown.report.page import find_page
from halfknown.workflows.checked import with_checked
from halfknown.workflows.examples import TOP_ROWS, explained, shown_rows, text_preview
from halfknown.workflows.results import Results, collecting_warnings, result_files, score_table
from halfknown.workflows.search import Search

Model = PUClassifier | NeuralPUClassifier


def find(
    read: Callable[[], Search],
    sources: list[Path],
    out: Path,
    model: Model,
    also: ScoreFormat = "csv",
    wish: Wish | None = None,
    sheets: Sequence[Path] = (),
) -> Results:
    check_folder(out, result_files(also), [*sources, *sheets])
    if sheets and not isinstance(model, PUClassifier):
        raise InputError(
            "A network would take checked rows for a random pick, which they are not; leave out "
            "--method, or --checked."
        )
    with collecting_warnings() as warnings:
        search = with_checked(read(), sheets)
        if also == "xlsx":
            check_fits_excel(len(search.listed))
        if wish and wish.recall:
            check_enough(int(search.known.sum()), wish.recall)
        results, ranking = rank(search, model, wish)
        reading = Reading.of(model, search.features, search.embedded)
        apart = len(search.summary["files"]) > 1 or model.sampling == "case-control"
        for message in (
            *data_doubts(reading, ranking, apart=apart),
            *estimate_doubts(model, ranking),
        ):
            warn(message)
        top = ranking.rows[:TOP_ROWS]
        more = _judged(ranking, model.cutoff_) | explained(model, reading, top)
    results.summary.update(more, **search.summary, warnings=warnings)
    for about in results.summary["files"]:
        about["crc32"] = checksum(Path(about["name"]))
    page = partial(
        find_page,
        ranking=ranking,
        top=shown_rows(
            top,
            search.ids,
            search.preview or text_preview(reading),
            probability=expit(ranking.scored.log_odds),
        ),
        training=Training.of(model),
    )
    results.write(out, model, search.formats, search.ids, also, page)
    return results


def rank(search: Search, model: Model, wish: Wish | None = None) -> tuple[Results, Ranking]:
    """Fit the model, and list the unlabeled rows, likeliest positive first."""
    checked = {} if search.checked is None else {"checked": search.checked}
    labels = {"known_negative": search.negative, "groups": search.groups, **checked}
    ranking = Ranking.of(model.fit(search.features, search.known, **labels))
    if search.twins.any():
        if not is_auto(model.prior):
            Census(int(search.twins.sum()), len(search.listed)).check_prior(model.prior)
        ranking = ranking.without(search.twins)
    scored, hidden = ranking.scored, ranking.hidden.rounded()
    columns: dict[str, Any] = {"probability": expit(scored.log_odds)}
    if wish is not None:
        model.cutoff_ = cut(ranking, wish)
        columns["flagged"] = np.isin(np.arange(len(search.known)), model.cutoff_.rows)
    summary = {
        "n_rows": len(search.known),
        "n_labeled": int(scored.evidence.known.sum()),
        "n_known_negative": int(scored.evidence.negative.sum()),
        "n_checked": 0 if search.checked is None else int(search.checked.sum()),
        "n_confirmed": int(scored.found.sum()),
        "n_unlabeled": len(ranking.rows),
        "positive": search.positive_value,
        "id": None if search.ids is None else search.ids.name,
        "method": getattr(model, "method", "auto"),
        "sampling": model.sampling,
        "seed": model.random_state,
        "has_signal": model.has_signal_,
        "prior": model.prior_,
        "prior_given": not is_auto(model.prior),
        "prior_interval": list(model.prior_interval_),
        "prior_upper_bound": model.prior_upper_bound_,
        "hidden_positives": hidden.estimate,
        "hidden_positives_interval": [hidden.low, hidden.high],
        "learners": getattr(model, "learners_", []),
    }
    return Results(score_table(ranking.rows, search.ids, search.kept, **columns), summary), ranking


def _judged(ranking: Ranking, cutoff: Cutoff | None) -> dict[str, Any]:
    if not ranking.scored.can_judge:
        warn(
            "There were too few known positives for the network to hold any out, so nothing can "
            "be said of its precision or recall; leave out --method."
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
            "n_flagged": len(cutoff.rows),
            "true_finds": cutoff.true_finds.rounded()._asdict(),
            "false_alarms": cutoff.false_alarms.rounded()._asdict(),
        },
        "reading_down": {"rows": lengths.tolist()}
        | {part: values.round(1).tolist() for part, values in finds._asdict().items()},
    }
