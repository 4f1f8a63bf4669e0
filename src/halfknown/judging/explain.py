"""Permutation attributions: why a model scores as it does.

One column at a time, a row is given the values of other rows, the *background rows*. The drop in
its score is that column's effect.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import logsumexp

from halfknown.core import progress
from halfknown.core.arrays import Floats, Ints
from halfknown.core.errors import InputError, warn
from halfknown.features.predictor import ColumnFeatures, FeatureTable, Predictor, predictor_of
from halfknown.features.schema import Features
from halfknown.judging.diagnostics.drift import drifted_columns

_SAMPLE = 1000  # rows that stand for the others
_TRIALS = 3000  # to weigh all columns
MAX_COLUMNS, _BACKGROUND_ROWS = 25, 6  # to explain one row
MAX_WORDS = 30
_REASONS, MIN_EFFECT = 3, 0.05
_TOP, MIN_ROWS = 20, 50

MAX_TRIED = 100


class Reason(NamedTuple):
    column: str
    value: Any  # the cell; of a text, the words that count most
    effect: float  # how much higher the log-odds are than with other rows' values there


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
        its own value in that column than with other rows' values.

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


@dataclass(frozen=True)
class Permutation:
    """Some rows, in which one column takes the values of background rows."""

    column: ColumnFeatures
    term: int | None = None  # one column of the column's first sparse block, and not all of it
    rows: Ints = field(default_factory=lambda: np.empty(0, dtype=int))
    background: Ints | None = None  # one for each row; None takes the term out

    @property
    def name(self) -> str:
        return self.column.name if self.term is None else self.column.term(self.term)

    def background_rows(self, features: Features, n_rows: int) -> Ints:
        """Background rows from the first `n_rows`, evenly spaced through the column's values."""
        column = self.column
        values: Any = np.zeros(n_rows)
        if self.term is not None:
            values = features.blocks[column.blocks[0]][:n_rows, [self.term]].toarray()[:, 0]
        elif column.numbers or column.codes:
            columns = features.numbers[:, column.numbers], features.codes[:, column.codes]
            values = np.hstack(columns)[:n_rows, 0]
        ranks = ((np.arange(_BACKGROUND_ROWS) + 0.5) / _BACKGROUND_ROWS * n_rows).astype(int)
        return np.argsort(values, kind="stable")[ranks]


def explain(model: Any, X: Any, rows: Any = None) -> Explanation:
    """Find the columns that matter to a model, and the main reasons for some rows' scores.

    A column matters as much as scores change when its values are shuffled between rows (permutation
    importance). That says what the model uses, not what causes a row to be positive; and columns
    that repeat each other share their credit. Of a very wide table, the 100 most promising columns
    are tried.

    Parameters
    ----------
    model : any fitted estimator of halfknown's
        A multiclass model gives reasons for the class that it predicts, and a model of several
        tags for each row's likeliest tag.
    X : array, frame or sparse matrix
        Rows like those of training, which also supply the values to compare with.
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
            f"X has only {n_rows} row{'s' * (n_rows > 1)}, but also supplies the values to compare "
            "with; give the whole table, and name the rows to explain in rows."
        )
    if any(drifted_columns(predictor.profile, table.columns, table.features)):
        warn(
            "unlike_training",
            "X is unlike the training data, and reasons say what sets a row apart within X; give "
            "the whole table, and name the rows to explain in rows.",
        )
    if rows is None:
        rows = np.argsort(-margins(predictor, table.features).max(axis=1), kind="stable")[:_TOP]
    rows = np.asarray(rows).ravel()
    if len(rows) and (rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= n_rows):
        raise InputError(f"rows must be positions in X; give numbers from 0 to {n_rows - 1:,}.")
    return explain_table(predictor, table, rows.astype(int))


def explain_table(predictor: Predictor, table: FeatureTable, rows: Ints) -> Explanation:
    rng = np.random.default_rng(0)
    sample = rng.permutation(len(table.features))[:_SAMPLE]
    with progress.reporting_to(lambda *_: None):
        explainer = _Explainer(predictor, table, sample, rows)
        units = _candidates(explainer.features, table.columns, explainer.margins)
        weights = explainer.importances(units, rng)
        ranked, total = np.argsort(-weights, kind="stable"), weights.sum() or 1.0
        columns = {units[j].name: float(weights[j] / total) for j in ranked}
        main = [units[j] for j in ranked[:MAX_COLUMNS]]
        return Explanation(columns, explainer.reasons(main) if len(rows) else {})


class _Explainer:
    """Works on a sample of the table's rows, followed by the rows that are to be explained."""

    def __init__(self, predictor: Predictor, table: FeatureTable, sample: Ints, rows: Ints) -> None:
        self.predictor, self.cells, self.n_sampled = predictor, table.cells, len(sample)
        self.table_rows = np.append(sample, rows).tolist()
        self.features = table.features[np.append(sample, rows)]
        self.margins = margins(predictor, self.features)
        self.classes, self.usual = self.margins.argmax(axis=1), self.margins.max(axis=1)

    def score_drops(self, permutations: list[Permutation]) -> Floats:
        """How far each lowers its rows' scores, shape (n_permutations, n_rows in each)."""
        rows = np.concatenate([permutation.rows for permutation in permutations])
        after = margins(self.predictor, _permuted(self.features, permutations))
        drops = self.usual[rows] - after[np.arange(len(rows)), self.classes[rows]]
        return drops.reshape(len(permutations), -1)

    def importances(self, units: list[Permutation], rng: np.random.Generator) -> Floats:
        """Each unit's mean effect. Half of the rows come from the top, where a rare class shows."""
        half, n_sampled = int(np.clip(_TRIALS // len(units), 30, 200)) // 2, self.n_sampled
        top = np.argsort(-self.usual[:n_sampled], kind="stable")[: max(half, n_sampled // 10)]
        rows = np.append(rng.permutation(top)[:half], rng.integers(n_sampled, size=half))
        background = rng.integers(n_sampled, size=len(rows))
        permutations = [replace(unit, rows=rows, background=background) for unit in units]
        return np.abs(self.score_drops(permutations)).mean(axis=1)

    def reasons(self, units: list[Permutation]) -> dict[int, list[Reason]]:
        """For each row to explain, by its position in the table."""
        own = np.arange(self.n_sampled, len(self.features))
        repeated, permutations = own.repeat(_BACKGROUND_ROWS), []
        for unit in units:
            background = np.tile(unit.background_rows(self.features, self.n_sampled), len(own))
            permutations.append(replace(unit, rows=repeated, background=background))
        drops = self.score_drops(permutations).reshape(len(units), len(own), _BACKGROUND_ROWS)
        each = zip(own.tolist(), drops.mean(axis=2).T, strict=True)
        return {self.table_rows[i]: list(self._strongest(i, units, effects)) for i, effects in each}

    def _strongest(self, row: int, units: list[Permutation], effects: Floats) -> Iterator[Reason]:
        least = max(MIN_EFFECT, 0.1 * effects.max())
        for j in np.argsort(-effects, kind="stable")[:_REASONS]:
            unit, column = units[j], units[j].column
            if effects[j] < least:
                return
            value: Any = None
            if unit.term is not None:
                value = float(self.features.blocks[0][[row], [unit.term]].item())
            elif column.kind == "text":
                value = ", ".join(self._words(row, column))
            elif column.kind != "bundle":
                value = self.cells[column.name][self.table_rows[row]]
            yield Reason(unit.name, value if value == value else None, float(effects[j]))

    def _words(self, row: int, column: ColumnFeatures) -> list[str]:
        """Those whose removal lowers the score most, of those commonest in the explained rows."""
        block = self.features.blocks[column.blocks[0]] != 0
        terms = block[[row]].nonzero()[1]
        everywhere, here = (np.ravel(of[:, terms].mean(axis=0)) for of in (block, block[-_TOP:]))
        terms = terms[np.argsort(-here / np.sqrt(everywhere), kind="stable")[:MAX_WORDS]]
        removals = [Permutation(column, int(term), np.array([row]), None) for term in terms]
        drops = self.score_drops(removals).ravel() if removals else np.empty(0)
        return [column.term(terms[j]) for j in np.argsort(-drops)[: 2 * _REASONS] if drops[j] > 0]


def margins(predictor: Predictor, features: Features) -> Floats:
    """Log-odds, with a column for the positives, each tag, or each class against the rest."""
    scores = predictor.scores(features, None)
    if scores.ndim == 1 or predictor.of_tags:
        return scores.reshape(len(scores), -1)
    scores = scores.clip(-1e3, 1e3)
    others = [logsumexp(np.delete(scores, k, axis=1), axis=1) for k in range(scores.shape[1])]
    return scores - np.column_stack(others)


def _candidates(
    features: Features, columns: list[ColumnFeatures], scores: Floats
) -> list[Permutation]:
    """What is worth trying. Of many numbers, those that go most closely with the scores."""
    centred = scores - scores.mean(axis=0)
    if columns[0].kind == "matrix":
        block = features.blocks[0]
        sizes = np.sqrt(np.ravel(block.power(2).sum(axis=0))) + 1e-12
        closeness = np.abs(block.T @ centred).max(axis=1) / sizes
        terms = np.argsort(-closeness, kind="stable")[:MAX_TRIED]
        return [Permutation(columns[0], int(term)) for term in terms]
    ranks = features.numbers.argsort(axis=0, kind="stable").argsort(axis=0)
    closeness = np.abs(ranks.T @ centred).max(axis=1)

    def promise(column: ColumnFeatures) -> float:
        return closeness[column.numbers[0]] if column.kind == "number" else np.inf

    best = sorted(columns, key=promise, reverse=True)[:MAX_TRIED]
    return [Permutation(column) for column in best]


def _permuted(features: Features, permutations: list[Permutation]) -> Features:
    """All the permutations' rows, one after another."""
    parts = [_permuted_rows(features, permutation) for permutation in permutations]
    blocks = zip(*(part.blocks for part in parts), strict=True)
    return Features(
        np.vstack([part.numbers for part in parts]),
        np.vstack([part.codes for part in parts]),
        features.n_codes,
        tuple(sparse.vstack(block, format="csr") for block in blocks),
    )


def _permuted_rows(features: Features, permutation: Permutation) -> Features:
    column, own = permutation.column, features[permutation.rows]
    other = own if permutation.background is None else features[permutation.background]
    blocks = list(own.blocks)
    if permutation.term is None:
        own.numbers[:, column.numbers] = other.numbers[:, column.numbers]
        own.codes[:, column.codes] = other.codes[:, column.codes]
        for j in column.blocks:
            blocks[j] = other.blocks[j]
    else:
        j = column.blocks[0]
        blocks[j].data[blocks[j].indices == permutation.term] = 0
        if permutation.background is not None:
            other.blocks[j].data[other.blocks[j].indices != permutation.term] = 0
            blocks[j] = blocks[j] + other.blocks[j]
        blocks[j].eliminate_zeros()
    return Features(own.numbers, own.codes, own.n_codes, tuple(blocks))
