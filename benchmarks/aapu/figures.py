"""The figures, each named after its experiment. A band spans the seeds."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image

from .problems import synthetic, wave
from .summaries import TOP_ROWS, largest_losses

_HISTOGRAM_EPOCHS = (1, 10, 30, 100)


def save(figure: Figure, path: Path) -> None:
    """With a palette, which takes a third of the space."""
    figure.savefig(drawn := io.BytesIO(), dpi=90)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.open(drawn).convert("RGB").quantize(128, Image.FASTOCTREE).save(path, optimize=True)


def _panels(rows: int, columns: int, height: float, **shared) -> tuple[Figure, np.ndarray]:
    figure = Figure((10, height), layout="constrained")
    return figure, figure.subplots(rows, columns, **shared)


def _curve(axes, runs: pd.Series, label: str, scale: float = 100, **style) -> None:
    values = scale * np.array(runs.tolist())
    epochs = np.arange(values.shape[1]) + 1
    [line] = axes.plot(epochs, values.mean(axis=0), label=label, **style)
    band = values.min(axis=0), values.max(axis=0)
    axes.fill_between(epochs, *band, color=line.get_color(), alpha=0.15, linewidth=0)
    axes.set_xlabel("Epoch")
    axes.locator_params(axis="x", integer=True)


def gain_map(results: pd.DataFrame) -> Figure:
    keys = ["told", "prior", "known", "seed"]
    errors = results.pivot_table("error", keys, "form")
    gains = (100 - 100 * errors["aaPU"] / errors["nnPU"]).unstack("seed")
    figure, panels = _panels(1, 2, 3.2, sharey=True)
    for axes, told in zip(panels, ["given", "estimated"], strict=True):
        for prior, runs in gains.loc[told].groupby("prior"):
            known = runs.index.get_level_values("known")
            [line] = axes.plot(known, runs.mean(axis=1), "o-", label=f"Prior {prior}")
            band = runs.min(axis=1), runs.max(axis=1)
            axes.fill_between(known, *band, color=line.get_color(), alpha=0.15, linewidth=0)
        axes.axhline(0, color="black", linewidth=0.8)
        axes.set(xscale="log", xlabel="Known positives", title=f"The prior is {told}")
        axes.set_xticks(known, map(str, known))
        axes.minorticks_off()
    panels[0].set_ylabel("nnPU's errors that aaPU avoids, %")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
    return figure


def more_positives(results: pd.DataFrame) -> Figure:
    figure, panels = _panels(1, 2, 3.2, sharey=True)
    none, some = (results[kept] for kept in (results["added"] == 0, results["added"] > 0))
    for axes, (added, runs) in zip(panels, some.groupby("added"), strict=True):
        _curve(axes, none["losses"], "None added", 1, color="black")
        for noise, alike in runs.groupby("noise"):
            _curve(axes, alike["losses"], f"{noise:.0%} wrong", 1)
        axes.set_title(f"{added:,} labels added to 1,000")
    panels[0].set_ylabel("Sigmoid loss on the test set")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
    return figure


def histograms(results: pd.DataFrame) -> Figure:
    figure, panels = _panels(4, len(_HISTOGRAM_EPOCHS), 6, sharex=True, sharey=True)
    for row, (case, runs) in zip(panels, results.groupby(["form", "loss"]), strict=True):
        row[0].set(ylabel=", ".join(case), yscale="log", ylim=(0.5, 10_000))
        for axes, epoch in zip(row, _HISTOGRAM_EPOCHS, strict=True):
            for kind in ("negatives", "positives"):
                counts = np.mean([run[epoch - 1] for run in runs[kind]], axis=0)
                axes.stairs(counts, np.linspace(0, 1, 101), fill=True, alpha=0.6, label=kind)
    for axes, epoch in zip(panels[0], _HISTOGRAM_EPOCHS, strict=True):
        axes.set_title(f"Epoch {epoch}")
    panels[0, -1].legend(loc="upper center", ncols=2, fontsize="small", columnspacing=0.8)
    figure.supxlabel("An unlabeled row's sigmoid loss as a negative", fontsize="medium")
    return figure


def plane(results: pd.DataFrame) -> Figure:
    """Of the first seed."""
    runs = results[results["seed"] == results["seed"].min()].set_index("form")
    task = synthetic(runs["seed"].iloc[0])
    figure, panels = _panels(2, 3, 4.6, sharex=True, sharey=True, subplot_kw={"aspect": 1})

    def draw(axes, form: str, title: str) -> None:
        x = np.linspace(-np.pi, np.pi, 200)
        axes.scatter(*task.X.T, s=3, color="silver", label="Unlabeled")
        axes.plot(x, wave(x), "k--", linewidth=1, label="True boundary")
        axes.tricontour(*task.X_test.T, runs["test_scores"][form], [0], colors="C3")
        axes.plot([], [], "C3", label="Learnt boundary")
        axes.scatter(*task.X[task.y == 1].T, marker="+", color="C2", label="Known", zorder=3)
        axes.set(title=title, xticks=[], yticks=[])

    for axes, count in zip(panels[0], TOP_ROWS, strict=True):
        draw(axes, "nnPU", f"nnPU's {count} largest losses")
        rows = largest_losses(runs["scores"]["nnPU"], task.y, count)
        axes.scatter(*task.X[rows].T, s=6, color="C0", label="Largest loss")
    for axes, form in zip(panels[1], runs.index, strict=True):
        draw(axes, form, f"{form}: {runs['error'][form]:.1%} error")
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    return figure


def cifar_pixels(results: pd.DataFrame) -> Figure:
    figure, (rivals, paces) = _panels(1, 2, 3.2)
    for (form, pace), runs in results.groupby(["form", "pace"]):
        if pace:
            _curve(paces, runs["errors"], f"n_s = {pace}")
        else:
            _curve(rivals, runs["errors"], form, color="black" if form == "nnPU" else "C4")
    _curve(paces, results["errors"][results["form"] == "nnPU"], "nnPU", color="black")
    for axes, title in (rivals, "Without selection"), (paces, "aaPU as printed"):
        axes.set(title=title, ylabel="Test error, %")
        axes.legend(fontsize="small", ncols=2)
    return figure


cifar_features = cifar_pixels


def design(results: pd.DataFrame) -> Figure:
    names = {"printed": "In A, as printed", "pooled": "In A, pooled", "ordinary": "In A and B"}
    figure, panels = _panels(1, 2, 3.2, sharey=True)
    none, some = (results[kept] for kept in (results["pace"] == 0, results["pace"] > 0))
    for axes, (pace, runs) in zip(panels, some.groupby("pace"), strict=True):
        _curve(axes, none["errors"], "nnPU", color="black")
        for use, alike in runs.groupby("use", sort=False):
            _curve(axes, alike["errors"], names[use])
        axes.set_title(f"n_s = {pace}")
    panels[0].set_ylabel("Test error, %")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
    return figure
