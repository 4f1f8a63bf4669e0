"""`Review`: the loop of asking and telling, for Python."""

from typing import Any

import numpy as np

from halfknown.checking.checks import Check
from halfknown.checking.goals import GoalName, goal_named
from halfknown.checking.log import Log
from halfknown.checking.pool import Pool
from halfknown.checking.rows import Rows
from halfknown.checking.state import ReviewState
from halfknown.checking.statement import statement
from halfknown.core.arrays import Ints
from halfknown.core.errors import InputError, suggestion
from halfknown.core.settings import check_count
from halfknown.core.targets import is_missing
from halfknown.estimators.default import PUClassifier
from halfknown.judging.estimate import Estimate


class Review:
    """Check rows by hand, a few at a time, while a model picks them and says when to stop.

    Ask for rows, check them, and tell the answers. One known positive is enough to begin. Printing
    a review says where it stands, and what that rests on. It keeps its answers in memory only; the
    command `halfknown review` keeps them on disk.

    Parameters
    ----------
    X : array, frame or sparse matrix of shape (n_rows, n_columns)
        A frame may hold numbers, dates, categories, text and missing values.
    y : array-like of shape (n_rows,)
        1, True or `pos_label` for a known positive. All other rows are unlabeled.
    goal : {"find", "count"}, default="find"
        "find" asks for the likeliest positives first. "count" draws the rows that say most about
        how many positives there are, however the known ones were picked.
    recall : float, default=0.95
        With "find", the share of all positives to find, known ones included. Under case-control
        sampling it is the share of those among the unlabeled rows.
    random_state : int, Generator or RandomState, default=0
        The same seed and the same answers give the same rows.
    known_negative, groups, labeled_at, propensity : array-like of shape (n_rows,), optional
        As for `PUClassifier.fit`.
    **settings
        Those of `PUClassifier`, such as `labeling`, `biased_by` or `pos_label`. They apply to the
        first estimate and to `fit_model`. A `prior` is only where the count starts.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from halfknown import Review, hide_labels
    >>> X, benign = load_breast_cancer(return_X_y=True)
    >>> y = hide_labels(benign, keep=5, pos_label=0, random_state=0)
    >>> review = Review(X, y)
    >>> while not review.done:
    ...     rows = review.ask(25)
    ...     review.tell(rows, benign[rows] == 0)  # in real use, a person checks them
    >>> review.found + 5 >= 0.95 * 212
    True
    >>> len(review.answers) < 0.7 * len(X)
    True
    """

    def __init__(
        self,
        X: Any,
        y: Any,
        goal: GoalName = "find",
        recall: float = 0.95,
        random_state: Any = 0,
        *,
        known_negative: Any = None,
        groups: Any = None,
        labeled_at: Any = None,
        propensity: Any = None,
        **settings: Any,
    ) -> None:
        parts = goal_named(goal, recall)
        names = PUClassifier().get_params()
        for name in settings.keys() - names.keys():
            raise TypeError(f"Review() has no argument {name!r}; {suggestion(name, names)}")
        model = PUClassifier(random_state=random_state, **settings)
        beside = {"groups": groups, "labeled_at": labeled_at, "propensity": propensity}
        self._state = ReviewState(Pool.read(model, X, y, known_negative, **beside), parts)
        self._log = Log(Rows(np.arange(len(self._state.pool.labels))))
        self._asked: dict[int, Check] = {}
        if settings or any(each is not None for each in beside.values()):
            _ = self._state.pool.evidence  # which checks them, before any answer is at stake

    def ask(self, n: int = 10) -> Ints:
        """Choose the next rows to check.

        Rows that were drawn at random come again until they are answered, since passing over some
        would bias the count. A row that was answered as unsure does not come again.

        Parameters
        ----------
        n : int, default=10
            How many. There are fewer if fewer are left.

        Returns
        -------
        ndarray of int
            Their positions in `X`, from 0.
        """
        checks = self._state.ask(check_count("n", n), self._asked.values())
        self._asked |= {check.row: check for check in checks}
        return np.array([check.row for check in checks], dtype=int)

    def tell(self, rows: Any, answers: Any) -> None:
        """Take answers, in any order. A new answer for a row replaces the old one.

        You may answer rows that were not asked for. The estimate takes them to be picked by their
        columns alone, so positives that you know of from elsewhere belong in `y`.

        Parameters
        ----------
        rows : int or array-like of int
            Positions in `X`, from 0.
        answers : bool, None or array-like of them
            For each row, True if it is positive, False if it is not, and None if you are unsure.
        """
        labels = self._state.pool.labels
        told = _read_answers(rows, answers, len(labels))
        for row in [row for row in told if not labels.unlabeled[row]]:
            if told.pop(row) not in (None, labels.known[row]):
                where = "y" if labels.known[row] else "known_negative"
                raise InputError(
                    f"The answer for row {row} contradicts its label in {where}, so none was "
                    f"taken; correct the answer, or correct {where} and start a new Review."
                )
        came_up = {check.row: check for check in self._state.checks} | self._asked
        came_up |= {c.row: c for c in self._state.placed([r for r in told if r not in came_up])}
        for row, positive in told.items():
            self._log.add_answer(came_up[row]._replace(positive=positive))
        self._state = self._state.with_answers(self._log.checks())
        self._asked = {row: check for row, check in self._asked.items() if row not in told}

    @property
    def found(self) -> int:
        """How many unlabeled rows were answered True."""
        return self._state.n_found

    @property
    def remaining(self) -> Estimate:
        """The number of positives still unchecked, unsure rows included, with a 90% interval.

        It is the count of `PUClassifier.fit` with the same answers as checked rows.
        """
        return self._state.remaining

    @property
    def done(self) -> bool:
        """Whether the goal is probably met, or no row is left to ask about.

        With "find", the latest answers must be too often False for the recall to be missed, and
        `remaining` must agree. With "count", the number of hidden positives must be known to within
        about 20%.
        """
        return self._state.done

    @property
    def answers(self) -> list[dict[str, Any]]:
        """A record for each answered row: `row`, `positive`, `picked` and `chance`.

        `picked` is "rank", "chance", "proof" or, for a row that was not asked for, "hand". `chance`
        is a row's chance in the single draw that took it, and is None unless the goal is "count".
        """
        names = "row", "positive", "picked", "chance"
        return [{name: getattr(check, name) for name in names} for check in self._state.checks]

    @property
    def proof_size(self) -> int:
        """How many rows `draw_proof` would draw now. It shrinks as more positives are found."""
        return self._state.proof_size

    def draw_proof(self) -> Ints:
        """Draw a final random sample of the unchecked rows, to prove the recall.

        If none of its rows is positive, the wanted recall holds with 90% confidence, whatever the
        model and the data are like. Each further sample is larger, so that the confidence holds
        however often you try. An unsure row counts as a missed positive.

        Returns
        -------
        ndarray of int
            The rows to check and `tell`. While a sample is under way, those that it still lacks.
        """
        self._state = self._state.with_proof()
        self._asked = {check.row: check for check in self._state.placed(self._state.waiting)}
        return np.array(self._state.waiting, dtype=int)

    @property
    def proven_recall(self) -> float | None:
        """The least that the recall is, with 90% confidence. None until a sample is answered."""
        return self._state.proven_recall

    def fit_model(self) -> PUClassifier:
        """Fit a `PUClassifier` to the known positives and every answer.

        Returns
        -------
        PUClassifier
            Its `hidden_positives_` and their interval are `remaining`, and its `prior_` follows.
        """
        return self._state.pool.fit_model(self._state.checks, self.remaining)

    def __repr__(self) -> str:
        return "\n".join(statement(self._state))


def _read_answers(rows: Any, answers: Any, n_rows: int) -> dict[int, bool | None]:
    places, marks = (np.array(each, dtype=object).ravel().tolist() for each in (rows, answers))
    if len(places) != len(marks):
        raise InputError(
            f"There are {len(places):,} rows but {len(marks):,} answers; give one for each row."
        )
    told: dict[int, bool | None] = {}
    for row, mark in zip(places, marks, strict=True):
        if isinstance(row, bool) or not isinstance(row, int | np.integer) or not 0 <= row < n_rows:
            raise InputError(
                f"{row!r} is no position in X; give whole numbers from 0 to {n_rows - 1:,}."
            )
        if not is_missing(mark) and mark not in (0, 1):
            raise InputError(
                f"The answer for row {row} is {mark!r}; give True, False, or None for unsure."
            )
        positive = None if is_missing(mark) else bool(mark)
        if told.setdefault(int(row), positive) is not positive:
            raise InputError(f"Row {row} has two different answers in one call; give one.")
    return told
