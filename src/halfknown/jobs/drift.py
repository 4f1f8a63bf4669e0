"""How a new batch of rows compares with the training data."""

from typing import Any

from halfknown.jobs.options.keywords import called_as
from halfknown.jobs.options.scoring import DriftOptions
from halfknown.jobs.score import ScoreJob


@called_as(DriftOptions)
def drift(options: DriftOptions) -> dict[str, Any]:
    """Measure how far new rows have moved from the training data, and count their positives.

    This is what `score` writes to its `summary`.

    Returns
    -------
    dict
        `drift` has a number from 0 to 1 for each column, largest first: the share of the rows that
        would have to change for it to be spread as in training. Above `drift_limit` it brings a
        warning, unless it is a date's. For a binary model, `share` is the estimated share of
        positives among these rows, with its 90% `share_interval`, and `prior` was that of training.
        The estimate assumes that positives and negatives each still look as they did.

    Examples
    --------
    >>> import numpy as np
    >>> import polars as pl
    >>> import halfknown
    >>> rng = np.random.default_rng(0)
    >>> def rows(share):
    ...     truth = rng.random(2000) < share
    ...     return pl.DataFrame({"size": rng.normal(3 * truth), "age": rng.random(2000)}), truth
    >>> X, truth = rows(0.2)
    >>> y = halfknown.hide_labels(truth, 0.5, random_state=0)
    >>> model = halfknown.PUClassifier(labeling="random", random_state=0).fit(X, y)
    >>> found = halfknown.drift(model, rows(0.3)[0])
    >>> round(found["prior"], 1), round(found["share"], 1), next(iter(found["drift"]))
    (0.2, 0.3, 'size')
    """
    return ScoreJob(options, keep=False).run().summary
