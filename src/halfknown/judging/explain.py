"""Why a model scores as it does: the columns that matter, and the reasons for some rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from halfknown.core.errors import InputError, warn
from halfknown.features.predictor import predictor_of
from halfknown.judging.diagnostics.drift import drifted_columns
from halfknown.judging.importance import importances, margins
from halfknown.judging.row_reasons import Reason, RowReasons

_TOP, MIN_ROWS = 20, 50


@dataclass(frozen=True)
class Explanation:
    """What a model's scores depend on, as found by `explain`.

    Attributes
    ----------
    important_columns : dict
        From each column's name to its share of the influence on the scores, largest first.
    reasons : dict
        From the position of each row that was asked for to a list of up to three `Reason(column,
        value, effect)`, strongest first. `effect` says how much higher the row's log-odds are with
        its own value in that column than with typical values of the training data.

    Examples
    --------
    >>> import numpy as np
    >>> from halfknown import PUClassifier, explain, hide_labels
    >>> X = np.random.default_rng(0).normal(size=(500, 3))
    >>> y = hide_labels(X[:, 2] > 0.5, keep=0.4, random_state=0)
    >>> best = int(X[:, 2].argmax())
    >>> explanation = explain(PUClassifier(random_state=0).fit(X, y), X, rows=[best])
    >>> reason = explanation.reasons[best][0]
    >>> reason.column, reason.effect > 0
    ('2', True)
    """

    important_columns: dict[str, float]
    reasons: dict[int, list[Reason]]


def explain(model: Any, X: Any, rows: Any = None) -> Explanation:
    """Find the columns that matter to a model, and the main reasons for some rows' scores.

    A column matters as much as scores change when its values are shuffled between rows (permutation
    importance). That says what the model uses, not what causes a row to be positive; and columns
    that repeat each other share their credit. Of a very wide table, the 100 most promising columns
    are tried. A row's reasons are those that `find` and `score` give for a high score.

    Parameters
    ----------
    model : any fitted estimator of halfknown's
        A multiclass model gives reasons for the class that it predicts, and a model of several
        tags for each row's likeliest tag.
    X : array, frame or sparse matrix
        Rows like those of training, among which the columns are weighed.
    rows : sequence of int, optional
        The positions in `X` to give reasons for. By default the 20 that score highest.

    Returns
    -------
    Explanation
        With the `important_columns` of the model, and the `reasons` for each of `rows`.

    References
    ----------
    Breiman (2001), "Random forests", Machine Learning 45.

    Examples
    --------
    >>> import numpy as np
    >>> from halfknown import PUClassifier, explain, hide_labels
    >>> X = np.random.default_rng(0).normal(size=(1000, 4))
    >>> y = hide_labels(X[:, 2] > 1, keep=0.4, random_state=0)
    >>> why = explain(PUClassifier(random_state=0).fit(X, y), X)
    >>> next(iter(why.important_columns)), {reasons[0].column for reasons in why.reasons.values()}
    ('2', {'2'})
    """
    predictor = predictor_of(model)
    if predictor.needs_source:
        raise InputError(
            "A pipeline prepares its own columns, which cannot be swapped from outside; explain "
            "it with sklearn.inspection.permutation_importance and scoring=make_scorer()."
        )
    table = predictor.table(X)
    n_rows = len(table.features)
    if n_rows < min(MIN_ROWS, predictor.profile.n_rows):
        raise InputError(
            f"X has too few rows ({n_rows}) to weigh the columns in; give the whole table, and "
            "name the rows to explain in rows."
        )
    if any(drifted_columns(predictor.profile, table.columns, table.features)):
        warn(
            "unlike_training",
            "X is unlike the training data, and the columns are weighed within X; give "
            "the whole table, and name the rows to explain in rows.",
        )
    if rows is None:
        rows = np.argsort(-margins(predictor, table.features).max(axis=1), kind="stable")[:_TOP]
    rows = np.asarray(rows).ravel()
    if len(rows) and (rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= n_rows):
        raise InputError(f"rows must be positions in X; give numbers from 0 to {n_rows - 1:,}.")
    ranked = importances(predictor, table.features, table.columns)
    reasons = RowReasons.prepare(predictor, table).listed(table, rows.astype(int), either_way=False)
    return Explanation(
        {unit.name: share for unit, share in ranked}, dict(zip(rows.tolist(), reasons, strict=True))
    )
