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
from halfknown.problem.arrays import Ints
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
        check_search(search, also, wish)
        results, ranking = rank(search, model, wish)
        reading = Reading.of(model, search.features, search.embedded)
        doubt(search, model, reading, ranking)
        top = ranking.rows[:TOP_ROWS]
        more = judged(ranking, model.cutoff_) | explained(model, reading, top)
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


def check_search(search: Search, also: ScoreFormat, wish: Wish | None) -> None:
    """Before the long work."""
    if also == "xlsx":
        check_fits_excel(search.count(search.listed))
    if wish and wish.recall:
        check_enough(int(search.known.sum()), wish.recall)


def doubt(
    search: Search, model: Model, reading: Reading, ranking: Ranking, copies: Ints | None = None
) -> None:
    apart = len(search.summary["files"]) > 1 or model.sampling == "case-control"
    for message in (
        *data_doubts(reading, ranking, apart=apart, copies=copies),
        *estimate_doubts(model, ranking),
    ):
        warn(message)


def rank(search: Search, model: Model, wish: Wish | None = None) -> tuple[Results, Ranking]:
    """Fit the model, and list the unlabeled rows, likeliest positive first."""
    checked = {} if search.checked is None else {"checked": search.checked}
    labels = {"known_negative": search.negative, "groups": search.groups, **checked}
    ranking = fitted_ranking(search, model.fit(search.features, search.known, **labels))
    columns: dict[str, Any] = {"probability": expit(ranking.scored.log_odds)}
    if wish is not None:
        model.cutoff_ = cut(ranking, wish)
        columns["flagged"] = np.isin(np.arange(len(search.known)), model.cutoff_.rows)
    scores = score_table(ranking.rows, search.ids, search.kept, **columns)
    return Results(scores, summarise(search, model, ranking)), ranking


def fitted_ranking(search: Search, model: Model) -> Ranking:
    ranking = Ranking.of(model)
    if not search.twins.any():
        return ranking
    if not is_auto(model.prior):
        Census(search.count(search.twins), search.count(search.listed)).check_prior(model.prior)
    return ranking.without(search.twins)


def summarise(search: Search, model: Model, ranking: Ranking) -> dict[str, Any]:
    scored, hidden = ranking.scored, ranking.hidden.rounded()
    return {
        "n_rows": search.count(),
        "n_labeled": search.count(scored.evidence.known),
        "n_known_negative": search.count(scored.evidence.negative),
        "n_checked": 0 if search.checked is None else int(search.checked.sum()),
        "n_confirmed": int(scored.found.sum()),
        "n_unlabeled": ranking.length,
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


def judged(ranking: Ranking, cutoff: Cutoff | None) -> dict[str, Any]:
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
            "n_flagged": cutoff.n_flagged,
            "true_finds": cutoff.true_finds.rounded()._asdict(),
            "false_alarms": cutoff.false_alarms.rounded()._asdict(),
        },
        "reading_down": {"rows": lengths.tolist()}
        | {part: values.round(1).tolist() for part, values in finds._asdict().items()},
    }
