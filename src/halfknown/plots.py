"""The report's plots, for notebooks.

Each function returns a Matplotlib figure, which a notebook shows and `savefig` writes. Given `ax`,
it draws there.

Examples
--------
>>> from sklearn.datasets import load_breast_cancer
>>> from halfknown import PUClassifier, hide_labels, plots
>>> X, benign = load_breast_cancer(return_X_y=True)
>>> y = hide_labels(benign, keep=0.3, pos_label=0, random_state=0)
>>> figure = plots.reading_down(PUClassifier(random_state=0).fit(X, y))
>>> figure.axes[0].get_ylabel()
'Positives found'
"""

from collections.abc import Callable
from typing import Any

from matplotlib.axes import Axes

from halfknown.core.errors import InputError
from halfknown.jobs.report import charts, facts
from halfknown.jobs.report.charts import new_plot
from halfknown.judging.evaluate import evaluate
from halfknown.judging.explain import Explanation
from halfknown.judging.ranking import Ranking
from halfknown.judging.results import Evaluation, MetricCurves

__all__ = [
    "confidence",
    "important_columns",
    "loss_histogram",
    "precision_recall",
    "prior",
    "reading_down",
    "roc",
    "scores",
    "training",
]


def scores(model: Any, *, ax: Axes | None = None) -> Any:
    """Plot histograms of the scores of the known positives and of the unlabeled rows.

    Hidden positives show as unlabeled rows that score where the known positives do.

    Parameters
    ----------
    model : PUClassifier, NeuralPUClassifier or KernelPUClassifier
        A fitted binary model.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        A notebook shows it, and its `savefig` writes it to a file.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from halfknown import PUClassifier, hide_labels, plots
    >>> X, benign = load_breast_cancer(return_X_y=True)
    >>> y = hide_labels(benign, keep=0.3, pos_label=0, random_state=0)
    >>> model = PUClassifier(random_state=0).fit(X, y)
    >>> figure = plots.scores(model)
    """
    return _drawn(ax, charts.scores, *facts.score_shares(Ranking.from_model(model)))


def reading_down(model: Any, *, ax: Axes | None = None) -> Any:
    """Plot how many positives you would find against how many rows you check, best first.

    Where the curve flattens, further checking finds little.

    Parameters
    ----------
    model : PUClassifier or NeuralPUClassifier
        A fitted model. It is judged by the rows that it held out in training.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        A notebook shows it, and its `savefig` writes it to a file.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from halfknown import PUClassifier, hide_labels, plots
    >>> X, benign = load_breast_cancer(return_X_y=True)
    >>> y = hide_labels(benign, keep=0.3, pos_label=0, random_state=0)
    >>> model = PUClassifier(random_state=0).fit(X, y)
    >>> figure = plots.reading_down(model)
    """
    ranking = Ranking.from_model(model)
    natural = facts.natural_length(ranking, model.cutoff_)
    return _drawn(ax, charts.reading, *facts.reading_down(ranking, model.cutoff_), natural)


def prior(model: Any, *, ax: Axes | None = None) -> Any:
    """Plot how the number of positives in the list, and in its top, depends on the prior.

    Where a line is flat, an error in the prior does not matter.

    Parameters
    ----------
    model : PUClassifier or NeuralPUClassifier
        A fitted model. It is judged by the rows that it held out in training.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        A notebook shows it, and its `savefig` writes it to a file.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from halfknown import PUClassifier, hide_labels, plots
    >>> X, benign = load_breast_cancer(return_X_y=True)
    >>> y = hide_labels(benign, keep=0.3, pos_label=0, random_state=0)
    >>> model = PUClassifier(random_state=0).fit(X, y)
    >>> figure = plots.prior(model)
    """
    ranking = Ranking.from_model(model)
    natural = facts.natural_length(ranking, model.cutoff_)
    sweep = facts.Sweep.from_ranking(ranking, natural, model.prior_upper_bound_)
    return _drawn(ax, charts.prior, sweep)


def roc(evaluation: Any, *, ax: Axes | None = None) -> Any:
    """Plot the estimated ROC curve, recall against the false positive rate, with its 90% band.

    Parameters
    ----------
    evaluation : Evaluation, or a fitted binary model
        A result of `evaluate`. A model is evaluated first, on the rows that it held out.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        A notebook shows it, and its `savefig` writes it to a file.

    Examples
    --------
    >>> import numpy as np
    >>> from halfknown import evaluate, hide_labels, plots
    >>> rng = np.random.default_rng(0)
    >>> truth = rng.random(2000) < 0.3
    >>> scores = rng.normal(np.where(truth, 1.5, -1.5))
    >>> y = hide_labels(truth, keep=0.2, random_state=0)
    >>> figure = plots.roc(evaluate(y, scores, prior=0.3))
    """
    return _drawn(ax, charts.roc, _curves(evaluation))


def precision_recall(evaluation: Any, *, ax: Axes | None = None) -> Any:
    """Plot the estimated precision against the recall, with its 90% band.

    Parameters
    ----------
    evaluation : Evaluation, or a fitted binary model
        A result of `evaluate`. A model is evaluated first, on the rows that it held out.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        A notebook shows it, and its `savefig` writes it to a file.

    Examples
    --------
    >>> import numpy as np
    >>> from halfknown import evaluate, hide_labels, plots
    >>> rng = np.random.default_rng(0)
    >>> truth = rng.random(2000) < 0.3
    >>> scores = rng.normal(np.where(truth, 1.5, -1.5))
    >>> y = hide_labels(truth, keep=0.2, random_state=0)
    >>> figure = plots.precision_recall(evaluate(y, scores, prior=0.3))
    """
    return _drawn(ax, charts.precision_recall, _curves(evaluation))


def important_columns(explanation: Explanation, *, ax: Axes | None = None) -> Any:
    """Plot the columns that matter most, each with its share of the influence on the scores.

    It shows up to 15. A name of over 160 characters is cut, and is whole in the explanation.

    Parameters
    ----------
    explanation : Explanation
        A result of `explain`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        A notebook shows it, and its `savefig` writes it to a file.

    Examples
    --------
    >>> import numpy as np
    >>> from halfknown import PUClassifier, explain, hide_labels, plots
    >>> X = np.random.default_rng(0).normal(size=(500, 3))
    >>> y = hide_labels(X[:, 2] > 0.5, keep=0.4, random_state=0)
    >>> figure = plots.important_columns(explain(PUClassifier(random_state=0).fit(X, y), X))
    """
    if not isinstance(explanation, Explanation):
        raise InputError("This plots an explanation; give it explain(model, X).")
    return _drawn(ax, charts.columns, explanation.important_columns)


def confidence(model: Any, X: Any, *, ax: Axes | None = None) -> Any:
    """Plot a histogram of the probability that a model gives to each row's likeliest class.

    Parameters
    ----------
    model : any fitted estimator of halfknown's
        Usually a `MulticlassPUClassifier`.
    X : array, frame or sparse matrix of shape (n_rows, n_columns)
        Rows with the columns that the model was fitted on.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        A notebook shows it, and its `savefig` writes it to a file.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from halfknown import MulticlassPUClassifier, hide_labels, plots
    >>> X, truth = load_wine(return_X_y=True)
    >>> y = hide_labels(truth, keep=10, per_class=True, random_state=0)
    >>> figure = plots.confidence(MulticlassPUClassifier(random_state=0).fit(X, y), X)
    """
    counts = facts.confidence_counts(model.predict_proba(X).max(axis=1))
    return _drawn(ax, charts.confidence, counts)


def training(model: Any, *, ax: Axes | None = None) -> Any:
    """Plot a network's risks over the epochs, and mark the epoch that was kept.

    A negative part that falls below zero is a sign of overfitting.

    Parameters
    ----------
    model : NeuralPUClassifier or MulticlassPUClassifier
        A fitted network.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        A notebook shows it, and its `savefig` writes it to a file.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from halfknown import NeuralPUClassifier, hide_labels, plots
    >>> X, benign = load_breast_cancer(return_X_y=True)
    >>> y = hide_labels(benign, keep=0.3, pos_label=0, random_state=0)
    >>> model = NeuralPUClassifier(prior=0.37, max_epochs=10, random_state=0).fit(X, y)
    >>> figure = plots.training(model)
    """
    return _drawn(ax, charts.training, _training(model))


def loss_histogram(model: Any, *, ax: Axes | None = None) -> Any:
    """Plot, for each epoch, a histogram of the unlabeled rows' losses as negatives.

    Rows with a loss near 1 look positive to the network. They are the ones that aaPU selects.

    Parameters
    ----------
    model : NeuralPUClassifier or MulticlassPUClassifier
        A fitted network.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        A notebook shows it, and its `savefig` writes it to a file.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from halfknown import NeuralPUClassifier, hide_labels, plots
    >>> X, benign = load_breast_cancer(return_X_y=True)
    >>> y = hide_labels(benign, keep=0.3, pos_label=0, random_state=0)
    >>> model = NeuralPUClassifier(prior=0.37, max_epochs=10, random_state=0).fit(X, y)
    >>> figure = plots.loss_histogram(model)
    """
    return _drawn(ax, charts.losses, _training(model))


def _curves(evaluation: Any) -> MetricCurves:
    return (evaluation if isinstance(evaluation, Evaluation) else evaluate(evaluation)).curves


def _training(model: Any) -> facts.Training:
    if (run := facts.Training.from_model(model)) is None:
        raise InputError(f"This {type(model).__name__} has no epochs; give a fitted network.")
    return run


def _drawn(ax: Axes | None, draw: Callable[..., None], *what: Any) -> Any:
    ax = ax or new_plot().subplots()
    draw(ax, *what)
    return ax.figure
