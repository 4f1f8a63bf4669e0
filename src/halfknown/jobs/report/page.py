"""From a summary to one page that needs nothing else."""

from base64 import b64encode
from functools import cache
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from scipy.special import expit

from halfknown.core.arrays import Floats, Ints
from halfknown.jobs.report import charts, wording
from halfknown.jobs.report.charts import svg
from halfknown.jobs.report.facts import Sweep, Training, score_shares
from halfknown.jobs.report.headline import flagged, missing_tags
from halfknown.jobs.report.label_chances import LabelChances
from halfknown.judging.estimate import Estimate
from halfknown.judging.ranking import Ranking

Rows = list[dict[str, Any]]
_CELL, _PREVIEW = 80, 300  # characters, beyond which the rest is folded away


def find_page(
    summary: dict[str, Any],
    *,
    ranking: Ranking,
    top: Rows,
    training: Training | None,
    chances: list[LabelChances],
) -> str:
    plots, stops, start = {"scores": svg(charts.scores, *score_shares(ranking))}, [], 0
    if curve := summary["reading_down"]:
        lengths, cutoff = np.array(curve["rows"]), summary["cutoff"]
        natural = cutoff["n_flagged"] if cutoff else summary["hidden_positives"]
        start = int(np.abs(lengths - natural).argmin())
        finds = Estimate(*(np.array(curve[part]) for part in Estimate._fields))
        sweep = Sweep.from_ranking(ranking, int(lengths[start]), summary["prior_upper_bound"])
        plots["reading"] = svg(charts.reading, lengths, finds, lengths[start])
        plots["prior"] = svg(charts.prior, sweep)
        probas = expit(ranking.log_odds_at(lengths))
        stops = [
            wording.list_stop(int(length), least, Estimate(*found), finds.estimate[-1])
            for length, least, *found in zip(lengths, probas, *finds, strict=True)
        ]
    for j, along in enumerate(chances):
        if along.places is not None:
            plots[f"labeling-{j}"] = svg(charts.label_chances, along)
    more = {"top": top, "stops": stops, "start": start, "chances": chances}
    more |= {
        "answers": _answers_by_chance(ranking),
        "has_bound": ranking.is_random and ranking.edge is None and not ranking.any_checked,
    }
    more |= {"flagged": flagged, "kinds": _kinds_of_rows(summary, ranking)}
    return _render("find.html", summary, plots, training, top, **more)


def _answers_by_chance(ranking: Ranking) -> list[tuple[str, int, int]]:
    """For checked rows with a high, a middling and a low chance: their number, and the yeses."""
    scores = ranking.scores
    checked = ranking.searched & ~scores.listed
    bands = np.digitize(expit(scores.log_odds[checked]), [0.5, 0.1])
    n_rows, n_yes = (
        np.bincount(bands, rows, 3).astype(int) for rows in (None, scores.found[checked])
    )
    names = "50% or more", "10% to 50%", "Under 10%"
    return [band for band in zip(names, n_rows.tolist(), n_yes.tolist(), strict=True) if band[1]]


def _kinds_of_rows(summary: dict[str, Any], ranking: Ranking) -> dict[str, int]:
    """They add up to all rows."""
    found, unlisted = ranking.n_checked_positives, ranking.searched & ~ranking.scores.listed
    return {
        "Known positives": summary["n_labeled"],
        "Known negatives": summary["n_known_negative"],
        "Checked, and positive": found,
        "Checked, and not positive": int(unlisted.sum()) - found,
        "Unlabeled, but also among the known positives": summary["n_confirmed"] - found,
        "Unlabeled, and ranked in the list": summary["n_unlabeled"],
    }


def classify_page(
    summary: dict[str, Any],
    *,
    confidence: Ints,
    surest: Rows,
    doubtful: Rows,
    training: Training | None,
    priors_given: bool,
) -> str:
    """`confidence` counts the unlabeled rows by the chance of their predicted class."""
    plots = {"confidence": svg(charts.confidence, confidence)}
    stops = [wording.class_stop(step, confidence) for step in range(len(confidence))]
    more: dict[str, Any] = {"surest": surest, "doubtful": doubtful, "priors_given": priors_given}
    more |= {"stops": stops, "start": 16}
    return _render("classify.html", summary, plots, training, surest + doubtful, **more)


def tag_page(summary: dict[str, Any], *, top: Rows, steps: Floats) -> str:
    """`steps` has the listed pairs in equal steps of probability, and how many are likely right."""
    least, n_steps = summary["min_probability"], steps.shape[1]
    filled = [step for step in range(int(least * n_steps + 1e-9), n_steps) if steps[0, step:].any()]
    stops = [
        wording.tag_stop(max(step / n_steps, least), *steps[:, step:].sum(axis=1))
        for step in filled
    ]
    start = max(sum(step <= n_steps // 2 for step in filled) - 1, 0)
    more = {"top": top, "stops": stops, "start": start, "missing": missing_tags(summary)}
    return _render("tag.html", summary, {}, None, top, **more)


def _render(
    name: str,
    summary: dict[str, Any],
    plots: dict[str, str],
    training: Training | None,
    rows: Rows,
    **more: Any,
) -> str:
    if training:
        plots["training"] = svg(charts.training, training)
        plots["losses"] = svg(charts.losses, training)
    # No plot holds any of the user's text. All else is escaped.
    drawn = {key: Markup(plot) for key, plot in plots.items()}
    more |= _short_forms(summary, rows)
    return _environment().get_template(name).render(s=summary, plots=drawn, **more)


def _short_forms(summary: dict[str, Any], rows: Rows) -> dict[str, dict[str, str]]:
    """Of what the tables of rows repeat. Ids, and names anywhere else, are shown whole."""
    cells = [reason[key] for reason in summary["reasons"] for key in ("column", "value")]
    cells += [*summary["columns"], *summary.get("classes", ()), *summary.get("tags", ())]
    previews = [row["preview"] for row in rows if isinstance(row["preview"], str)]
    return {
        "short_cells": wording.shortened(map(wording.cell, cells), _CELL),
        "short_previews": wording.shortened(previews, _PREVIEW),
    }


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("halfknown.jobs.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "count": wording.count,
        "percent": wording.percent,
        "exact_percent": wording.exact_percent,
        "cell": wording.cell,
        "base64": lambda content: b64encode(content).decode(),
    }
    environment.tests["picture"] = lambda preview: isinstance(preview, bytes)
    return environment
