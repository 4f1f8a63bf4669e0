"""Each plot, for the report and for notebooks alike. None needs a screen, or touches pyplot."""

import io
import textwrap
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from halfknown.core.arrays import Floats, Ints
from halfknown.jobs.report.facts import Sweep, Training
from halfknown.jobs.report.label_chances import LabelChances
from halfknown.jobs.report.wording import shortened
from halfknown.judging.estimate import Estimate, written
from halfknown.judging.results import MetricCurves

_BLUE, _ORANGE, _GREY = "#1f6bb0", "#d9730d", "#6b7280"
MAX_BARS = 15
_LABEL, _LINE = 160, 36  # characters: of a bar's label, and in one of its lines
_SIZE = 4.8, 3.2  # inches: small, so that the lettering stays legible on a phone
_MARGINS = {"left": 0.18, "right": 0.96, "bottom": 0.16, "top": 0.97}


def scores(ax: Axes, known: Floats, unlabeled: Floats) -> None:
    edges = np.linspace(0, 1, len(known) + 1)
    ax.stairs(unlabeled, edges, fill=True, color=_BLUE, alpha=0.55, label="Unlabeled rows")
    ax.stairs(known, edges, color=_ORANGE, linewidth=2, label="Known positives")
    top = 1.25 * max(known.max(), unlabeled.max())
    ax.set(xlim=(0, 1), yticks=MaxNLocator(5).tick_values(0, min(top, 1)), ylim=(0, top))
    ax.yaxis.set_major_formatter(_percent)
    _finish(ax, "Chance of being positive", "Share of the rows", "upper center")


def reading(ax: Axes, lengths: Ints, finds: Estimate, natural: int) -> None:
    rows, (middle, low, high) = np.append(0, lengths), (np.append(0, part) for part in finds)
    most = min(rows[-1], 1.1 * max(2 * natural, rows[np.argmax(middle >= 0.9 * middle[-1])], 10))
    ax.fill_between(rows, low, high, color=_BLUE, alpha=0.2, linewidth=0)
    ax.plot(rows, middle, color=_BLUE, label="Down the list")
    ax.plot(rows[[0, -1]], middle[[0, -1]], color=_GREY, linestyle="--", label="At random")
    ax.set(xlim=(0, most), ylim=(0, 1.3 * max(np.interp(most, rows, high), 1)))
    _counts(ax.xaxis, ax.yaxis)
    _finish(ax, "Rows checked", "Positives found", "upper left")


def prior(ax: Axes, sweep: Sweep) -> None:
    used = sweep.prior
    ax.axvspan(used.low, used.high, color=_GREY, alpha=0.15, linewidth=0)
    ax.axvline(used.estimate, color=_GREY, linewidth=1)
    if sweep.upper_bound < sweep.priors[-1]:
        ax.axvline(sweep.upper_bound, color="black", linestyle=":", label="Most the data allow")
    ax.plot(sweep.priors, sweep.hidden, color=_BLUE, label="In the whole list")
    ax.plot(sweep.priors, sweep.finds, color=_ORANGE, label=f"In the top {sweep.length:,}")
    ax.set_ylim(0, 1.35 * max(sweep.hidden.max(), 1))
    ax.xaxis.set_major_locator(MaxNLocator(5))
    ax.xaxis.set_major_formatter(_percent)
    _counts(ax.yaxis)
    _finish(ax, "Positives' share of the population", "Positives", "upper left")


def label_chances(ax: Axes, along: LabelChances) -> None:
    """For a column of numbers or dates. Its name, being the user's text, is left to the caption."""
    ax.plot(np.asarray(along.places), along.chances, color=_BLUE, marker="o", markersize=4)
    ax.set(xlim=(0, 1), ylim=(0, 1.15 * along.chances.max()))
    ax.set_xticks(list(along.names), list(along.names.values()))
    ax.yaxis.set_major_locator(MaxNLocator(5))
    ax.yaxis.set_major_formatter(_percent)
    _finish(ax, "Value in the column", "A positive's chance of a label")


def roc(ax: Axes, curves: MetricCurves) -> None:
    x, y = curves.false_positive_rate, curves.recall
    # The band's edges are the hopeful and the gloomy corner at each threshold.
    edge = np.concatenate([x.low, x.high[::-1]]), np.concatenate([y.high, y.low[::-1]])
    ax.fill(*edge, color=_BLUE, alpha=0.2, linewidth=0)
    ax.plot(np.append(0, x.estimate), np.append(0, y.estimate), color=_BLUE)
    ax.plot([0, 1], [0, 1], color=_GREY, linestyle="--")
    ax.set(xlim=(-0.01, 1), ylim=(0, 1.01))
    _finish(ax, "False positive rate", "Recall")


def precision_recall(ax: Axes, curves: MetricCurves) -> None:
    passed = curves.recall.estimate > 0
    recall, (middle, low, high) = (
        curves.recall.estimate[passed],
        np.array(curves.precision)[:, passed],
    )
    ax.fill_between(recall, low, high, color=_BLUE, alpha=0.2, linewidth=0)
    ax.plot(recall, middle, color=_BLUE)
    ax.set(xlim=(0, 1), ylim=(0, 1.02))
    _finish(ax, "Recall", "Precision")


def confidence(ax: Axes, counts: Ints) -> None:
    ax.stairs(counts, np.linspace(0, 1, len(counts) + 1), fill=True, color=_BLUE, alpha=0.7)
    ax.set_xlim(0, 1)
    _counts(ax.yaxis)
    _finish(ax, "Chance of the predicted class", "Rows")


def columns(ax: Axes, shares: Mapping[str, float]) -> None:
    names, short = list(shares)[:MAX_BARS], shortened(shares, _LABEL)
    labels = [textwrap.fill(short[name], _LINE) for name in names]
    lines = np.array([label.count("\n") + 1.6 for label in labels])  # with the gap to the next
    places = lines.cumsum() - lines / 2
    ax.barh(places, [shares[name] for name in names], 1.25, color=_BLUE)
    ax.set_yticks(places, labels, parse_math=False)
    ax.set_ylim(lines.sum(), 0)
    ax.xaxis.set_major_locator(MaxNLocator(4))
    ax.xaxis.set_major_formatter(_percent)
    part = f"\n(the first {len(names)} of {len(shares):,} columns)" * (len(names) < len(shares))
    _finish(ax, f"Share of the influence{part}", "")
    if isinstance(ax.figure, Plot):  # and not the user's own, so it may grow to hold the labels
        wide = 0.07 * min(max(map(len, labels)), _LINE)
        ax.figure.set_size_inches(*np.maximum(_SIZE, (3.6 + wide, 0.8 + 0.17 * lines.sum())))


def training(ax: Axes, run: Training) -> None:
    epochs = [epoch["epoch"] for epoch in run.history]
    lines = [("train_risk", "Training", _BLUE), ("validation_risk", "Validation", _ORANGE)]
    for key, label, colour in [*lines, ("negative_risk", "Negative part", _GREY)]:
        if run.history[0][key] is not None:
            risks = [epoch[key] for epoch in run.history]
            ax.plot(epochs, risks, color=colour, label=label, marker="." * (len(epochs) < 5))
    ax.axvline(run.kept_epoch, color="black", linestyle=":", label="Epoch kept")
    _counts(ax.xaxis)
    ax.ticklabel_format(axis="y", style="plain", useOffset=False)
    _finish(ax, "Epoch", "Risk", "best")


def losses(ax: Axes, run: Training) -> None:
    """A histogram in each column, darker where there are more rows."""
    counts = np.array([epoch["loss_histogram"] for epoch in run.history])
    extent = 0.5, len(counts) + 0.5, 0, 1
    ax.imshow(
        np.log1p(counts.T),
        "Blues",
        aspect="auto",
        origin="lower",
        extent=extent,
        interpolation="none",
    )
    _counts(ax.xaxis)
    _finish(ax, "Epoch", "Unlabeled row's loss as a negative")


def _counts(*axes: Axis) -> None:
    for axis in axes:
        axis.set_major_locator(MaxNLocator(5, integer=True))
        axis.set_major_formatter(_count)


def _percent(share: float, _: object) -> str:
    return f"{written(round(100 * share, 10), 6)}%"


def _count(n: float, _: object) -> str:
    if n >= 1e6:
        return f"{n / 1e6:g}M"
    return f"{n / 1e3:g}k" if n >= 1e4 else f"{n:,.0f}"


def _finish(ax: Axes, x: str, y: str, legend: Any = None) -> None:
    ax.set(xlabel=x, ylabel=y)
    ax.spines[["top", "right"]].set_visible(False)
    if legend:
        ax.legend(loc=legend, framealpha=0.85, edgecolor="none")


class Plot(Figure):
    """A notebook shows it even if pyplot was never imported."""

    def _repr_svg_(self) -> str:
        return _as_svg(self)


def new_plot() -> Plot:
    return Plot(_SIZE, layout="constrained")


def svg(draw: Callable[..., None], *facts: Any) -> str:
    """For a page: the same bytes for the same facts, whatever the user's own style."""
    with style.context(["default", {"svg.fonttype": "none", "svg.hashsalt": draw.__name__}]):
        figure = Figure(_SIZE)
        draw(figure.subplots(gridspec_kw=_MARGINS), *facts)
        return _as_svg(figure)


def _as_svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(
        text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
    )
    return text.getvalue()[text.getvalue().index("<svg") :]
