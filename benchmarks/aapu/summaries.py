"""Each experiment's table: the mean over the seeds, and their standard deviation."""

import numpy as np
import pandas as pd

from .experiments import DESIGN_START
from .problems import synthetic, wave

TOP_ROWS = (200, 300, 400)
_LAST_EPOCHS = 5


def _spread(results: pd.DataFrame, by: list[str], percent=(), plain=(), digits=2) -> pd.DataFrame:
    def cell(values: pd.Series) -> str:
        return f"{values.mean():.{digits}f} ± {values.std():.{digits}f}"

    scaled = results.assign(**{column: 100 * results[column] for column in percent})
    return scaled.groupby(by, sort=False)[[*percent, *plain]].agg(cell)


def _at_the_end(results: pd.DataFrame) -> pd.DataFrame:
    """One epoch's figure swings with nnPU's last steps back, so a few are averaged."""

    def end(column: str) -> pd.Series:
        return results[column].map(lambda curve: np.mean(curve[-_LAST_EPOCHS:]))

    return results.assign(last_error=end("errors"), last_loss=end("losses"))


def more_positives(results: pd.DataFrame) -> pd.DataFrame:
    return _spread(_at_the_end(results), ["added", "noise"], ["last_loss", "error"], digits=1)


def histograms(results: pd.DataFrame) -> pd.DataFrame:
    """Of the last epoch. The top bin holds the losses above 0.99."""
    positives, negatives = (
        np.array([h[-1] for h in results[k]]) for k in ("positives", "negatives")
    )
    measures = {
        "positives_above_half": positives[:, 50:].sum(axis=1) / positives.sum(axis=1),
        "negatives_above_half": negatives[:, 50:].sum(axis=1) / negatives.sum(axis=1),
        "rows_in_top_bin": positives[:, -1] + negatives[:, -1],
    }
    percent = [*list(measures)[:2], "top_purity", "error"]
    return _spread(results.assign(**measures), ["form", "loss"], percent, ["rows_in_top_bin"], 1)


def largest_losses(scores: list[float], y: np.ndarray, count: int) -> np.ndarray:
    return np.argsort(-np.where(y == 0, scores, -np.inf))[:count]


def plane(results: pd.DataFrame) -> pd.DataFrame:
    """`height` is the mean one above the true boundary, of the rows of largest loss."""

    def measures(run) -> dict:
        task, found = synthetic(run.seed), {}
        height = task.X[:, 1] - wave(task.X[:, 0])
        for count in TOP_ROWS:
            rows = largest_losses(run.scores, task.y, count)
            found[f"purity_{count}"] = 100 * task.truth[rows].mean()
            found[f"height_{count}"] = height[rows].mean()
        return found | {"height_of_positives": height[task.truth].mean()}

    tops = pd.DataFrame(map(measures, results.itertuples()))
    return _spread(results.join(tops), ["form"], ["error", "purity"], list(tops)).T


def cifar_pixels(results: pd.DataFrame) -> pd.DataFrame:
    return _spread(_at_the_end(results), ["form", "pace"], ["error", "last_error", "purity"])


cifar_features = cifar_pixels


def design(results: pd.DataFrame) -> pd.DataFrame:
    later = results["errors"].map(lambda curve: np.mean(curve[DESIGN_START:]))
    measured = _at_the_end(results).assign(mean_error=later)
    return _spread(measured, ["use", "pace"], ["mean_error", "last_error", "purity"], digits=1)


def epoch_time(results: pd.DataFrame) -> pd.DataFrame:
    ratios = results.assign(method="nnPU", ratio=results["estimator"] / results["supervised"])
    return _spread(ratios, ["method"], plain=["estimator", "supervised", "ratio"])


def _beside_nnpu(results: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Each seed's mean over the other columns. `gain` is the share of nnPU's error that is gone."""
    measures = ["error", "brier", "seconds"]
    means = results.groupby([*by, "form", "seed"], sort=False)[measures].mean().reset_index()
    baseline = means["error"].where(means["form"] == "nnPU")
    baseline = baseline.groupby([means[key] for key in (*by, "seed")]).transform("max")
    means["gain"] = 1 - means["error"] / baseline
    return _spread(means, [*by, "form"], ["error", "gain", "brier"], ["seconds"])


def few_known(results: pd.DataFrame) -> pd.DataFrame:
    return _beside_nnpu(results, ["data", "known"])


def ablation(results: pd.DataFrame) -> pd.DataFrame:
    return _spread(results, ["without", "data"], ["error"], digits=1).unstack(sort=False)


def convolution(results: pd.DataFrame) -> pd.DataFrame:
    return _spread(results, ["form", "shifts"], ["error"], ["seconds"], digits=1)


def gain_map(results: pd.DataFrame) -> pd.DataFrame:
    return _beside_nnpu(results, ["told", "prior", "known"])


def tables(results: pd.DataFrame) -> pd.DataFrame:
    return _beside_nnpu(results, ["suite"])
