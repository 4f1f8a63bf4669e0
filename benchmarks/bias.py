"""Figures for biased labels that the scoreboard's own command does not give."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from sklearn import metrics

from benchmarks import options
from benchmarks.scoreboard import bias, entrants, score, tasks
from halfknown import (
    HalfknownError,
    NeuralPUClassifier,
    PUClassifier,
    SAREMClassifier,
    choose_cutoff,
    evaluate,
    hide_labels,
)
from halfknown.checking.audit import Strata
from halfknown.core.result import fit_result_of
from halfknown.judging.ranking import Ranking

ROUNDS, BATCH, AUDIT = 6, 25, 100


def methods(seed):
    """The other ways to correct, on `by-column`."""
    for task in bias.SUITES["by-column"](seed):
        network = partial(NeuralPUClassifier, method="nnpu", random_state=0)
        models = {
            "SAR-EM": SAREMClassifier(task.biased_by, random_state=0),
            "nnPU": network(biased_by=task.biased_by),
            "nnPU, not told": network(),
        }
        for name, model in models.items():
            yield {"row": name} | score.measure(
                lambda t, m=model: entrants.answer_of(m.fit(t.X, t.y), t), task
            )

        # Labels drawn afresh, so that every row has a true propensity.
        relative = bias.STEEPEST ** bias.as_numbers(task.X)[task.biased_by[0]].rank(pct=True)
        e = (bias.LABELED * relative / relative[task.truth == 1].mean()).clip(upper=1).to_numpy()
        y = task.truth * (np.random.default_rng(seed).random(len(e)) < e)
        fit = partial(PUClassifier(random_state=0).fit, propensity=e)
        figures = score.measure(
            lambda t, fit=fit: entrants.answer_of(fit(t.X, t.y), t), replace(task, y=y)
        )
        yield {"row": "given propensities"} | figures


def judging(seed):
    """The estimated metrics against those on the test rows, and a cut-off for a recall of 0.8."""
    for suite in ("by-column", "by-delay", "commits"):
        for task in bias.SUITES[suite](seed):
            for told in (True, False):
                model = entrants.fitted(task if told else task.untold())
                found, flagged = evaluate(model), model.predict(task.X_test)
                row = {"row": f"{suite}{'' if told else ', not told'}"}
                for name in ("recall", "precision"):
                    true = getattr(metrics, f"{name}_score")(task.y_test, flagged)
                    row[f"{name}_error"] = abs(getattr(found, name).estimate - true)
                with suppress(HalfknownError):  # too few known positives
                    hidden, cutoff = task.truth > task.y, choose_cutoff(model, recall=0.8)
                    row["kept_in_list"] = hidden[cutoff.rows].sum() >= 0.8 * hidden.sum()
                    row["kept_in_new"] = model.predict(task.X_test)[task.y_test == 1].mean() >= 0.8
                yield row | {"refused": model.cutoff_ is None}


def edges(seed):
    """How often a hard edge is reported: where labels stop at the positives' median, and else."""
    for task in bias.SUITES["by-column"](seed):
        [name] = task.biased_by
        values = bias.as_numbers(task.X)[name].to_numpy()
        middle = np.median(values[task.truth == 1])
        looked = (
            values > middle if (values[task.truth == 1] > middle).mean() > 0.25 else values < middle
        )
        n_known = round(0.4 * task.truth[looked].sum())
        y = hide_labels(task.truth, n_known, bias=looked, random_state=seed)
        yield _edge("an edge", replace(task, y=y))
    for suite in (tasks.tabular, tasks.scarce, bias.SUITES["by-column"], bias.commits):
        for task in suite(seed):
            yield {key: value for key, value in _edge("none", task).items() if key != "coverage"}


def _edge(row, task):
    model = entrants.fitted(task.untold())
    low, high = model.prior_interval_
    warned = fit_result_of(model).edge is not None
    return {"row": row, "warned": warned, "coverage": low <= task.prior <= high}


def _refitted(task, checked):
    y, negative = task.y | task.truth & checked, checked & (task.truth == 0)
    return PUClassifier(random_state=0).fit(task.X, y, known_negative=negative, checked=checked)


def _left(model, task, checked):
    true, (low, high) = task.truth[~checked].sum() - task.y.sum(), model.hidden_positives_interval_
    return model.hidden_positives_, true, low - 0.5 <= true <= high + 0.5


def audits(seed):
    """A fit that is told nothing of the bias, again with the answers of an audit."""
    for suite in ("unbiased", "by-column", "by-ease", "by-kind", "papers"):
        for task in bias.SUITES[suite](seed):
            ranking = Ranking.from_model(entrants.fitted(task.untold()))
            top, rng = max(round(ranking.hidden.estimate), 1), np.random.default_rng(seed)
            checked = np.zeros(len(task.y), dtype=bool)
            checked[ranking.rows[Strata.draw(ranking.proba, top, AUDIT, rng).places]] = True
            model = _refitted(task, checked)
            yield {"row": suite} | score.measure(partial(entrants.answer_of, model), task)


def rounds(seed):
    """Reading down the list of `papers`, with a new fit after each batch."""
    for task in bias.papers(seed):
        checked, before = np.zeros(len(task.y), dtype=bool), None
        for done in range(ROUNDS + 1):
            model = _refitted(task, checked)
            count, true, covered = _left(model, task, checked)
            off = np.log((count + 1) / (true + 1))
            jump = np.nan if before is None else abs(off - before)
            yield {"row": done, "log_error": abs(off), "log_jump": jump, "coverage": covered}
            proba, before = np.where(checked | (task.y == 1), -1, model.hidden_proba_), off
            checked[np.argsort(-proba)[:BATCH]] = True


if __name__ == "__main__":
    tables = {table.__name__: table for table in (methods, judging, edges, audits, rounds)}
    parser = options.parser(__doc__)
    parser.add_argument("table", choices=tables)
    args = options.parse(parser)
    results = pd.DataFrame(row for seed in args.seeds for row in tables[args.table](seed))
    print(results.groupby("row", sort=False).mean().astype(float).round(3).to_string())
