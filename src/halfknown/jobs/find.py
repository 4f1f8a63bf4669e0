"""From some known positives to a ranked list of the other rows."""

from halfknown.jobs.find_job import FindJob
from halfknown.jobs.options.binary import FindOptions
from halfknown.jobs.options.keywords import called_as
from halfknown.jobs.result import Result


@called_as(FindOptions)
def find(options: FindOptions) -> Result:
    """Rank the unlabeled rows, likeliest positive first, and estimate how many are positive.

    This is the command `halfknown find`, and its flags are the keywords here.

    Returns
    -------
    Result
        With the ranked rows in `scores`, the estimates in `summary`, any `issues`, and the `model`.
        Each issue is also given as a `HalfknownWarning`.

    Examples
    --------
    >>> import halfknown
    >>> from sklearn.datasets import load_breast_cancer
    >>> table, benign = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> table["confirmed"] = halfknown.hide_labels(benign, 0.4, pos_label=0, random_state=0)
    >>> result = halfknown.find(table, label="confirmed")
    >>> low, high = result.summary["hidden_positives_interval"]
    >>> low <= 127 <= high  # the true number
    True
    >>> list(result.scores.columns)
    ['row', 'probability']
    """
    return FindJob(options).run()
