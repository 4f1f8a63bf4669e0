"""Checking and reading what a user's training loop gives: scores, labels, priors and rows."""

import re
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import bdtrc

from halfknown.core.arrays import Floats, Ints
from halfknown.core.errors import InputError, warn
from halfknown.core.sampling import ROUNDING
from halfknown.core.settings import check_share
from halfknown.core.targets import UNLABELED
from halfknown.risk.terms import Roles
from halfknown.torch.devices import to_numpy

# Autograd's names for operations.
_SQUASHING = re.compile(r"((?:Log)?(?:Sigmoid|Softmax))Backward")
_REARRANGING = re.compile(r"View|UnsafeView|Reshape|Squeeze|Unsqueeze|Select|Slice|ToCopy|Clone")

_BY_CHANCE = 1e-5


def as_columns(scores: Any, n_rows: int, n_columns: int) -> torch.Tensor:
    """Scores shaped (n, K). With one column they may also be (n,)."""
    if not isinstance(scores, torch.Tensor) or not scores.is_floating_point():
        found = scores.dtype if isinstance(scores, torch.Tensor) else type(scores).__name__
        raise InputError(f"The scores are a {found}; give a tensor of floats, such as the logits.")
    if n_columns == 1 and scores.ndim < 2:  # squeeze() leaves no axis of a single row
        scores = scores.reshape(-1, 1)
    if scores.shape != (n_rows, n_columns):
        outputs = "one output" if n_columns == 1 else f"{n_columns} outputs, one for each class"
        raise InputError(
            f"The scores have shape {tuple(scores.shape)} where ({n_rows}, {n_columns}) is due; "
            f"give one row of scores for each row, from a model with {outputs}."
        )
    return scores


def check_raw(scores: torch.Tensor) -> None:
    """Refuse scores that come out of a sigmoid or a softmax.

    Probabilities are all above zero, so every row would come out positive. The autograd graph shows
    what made the scores, wherever the code stands and without reading a value.
    """
    last = None if torch.compiler.is_compiling() else scores.grad_fn
    while last is not None and _REARRANGING.match(last.name()):
        last = last.next_functions[0][0]
    if last is not None and (found := _SQUASHING.match(last.name())):
        raise InputError(
            f"The model ends in {found[1]}, but the risks take raw scores; leave that step out."
        )


def one_each(values: torch.Tensor, n_rows: int, name: str) -> torch.Tensor:
    """Shaped (n,), lest a column broadcast against a row."""
    if values.shape not in ((n_rows,), (n_rows, 1)):
        raise InputError(
            f"{name} has shape {tuple(values.shape)}, for {n_rows:,} rows; give one value a row."
        )
    return values.reshape(n_rows)


def read_prior(prior: Any) -> float:
    if hasattr(prior, "__float__") and not np.iterable(prior):  # a tensor, or a PriorEstimate
        prior = float(prior)
    return check_share("prior", prior)


def read_priors(priors: Any) -> Floats:
    """Read the priors of two classes or more. They sum to under 1 if some rows are of none."""
    shares = priors.tolist() if hasattr(priors, "tolist") else priors
    if not isinstance(shares, list | tuple) or len(shares) < 2:
        raise InputError(f"priors is {priors!r}; give a list with a share for each class.")
    shares = [check_share(f"The prior of class {k}", share) for k, share in enumerate(shares)]
    if sum(shares) > 1 + ROUNDING:
        raise InputError(f"The priors sum to {sum(shares):.3g}; give shares that sum to 1 or less.")
    return np.array(shares)


def label_codes(labels: torch.Tensor, n_classes: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Each row's class or UNLABELED, and whether all labels are valid, both left on the device."""
    whole = labels.long()
    valid = (whole == labels) & (whole >= UNLABELED) & (whole < max(n_classes, 2))
    return (torch.where(whole == 1, 0, UNLABELED) if n_classes == 1 else whole), valid.all()


def bad_labels(name: str, n_classes: int) -> InputError:
    cure = f"class numbers from 0 to {n_classes - 1}, and -1 for the other rows"
    if n_classes == 1:
        cure = "1 or True for a positive, and 0, -1 or False for the other rows"
    return InputError(f"{name} holds a value that cannot be read; give {cure}.")


def read_codes(labels: Any, n_classes: int | None) -> Ints:
    """Read a whole training set's labels. Without `n_classes`, they themselves tell how many."""
    try:
        values = labels if isinstance(labels, torch.Tensor) else torch.tensor(np.asarray(labels))
    except (TypeError, ValueError):
        raise bad_labels("labels", n_classes or 1) from None
    values = one_each(values, len(values) if values.ndim else 1, "labels")
    found = set(values.unique().tolist())
    if n_classes is None:
        binary = found <= {0, 1} or found <= {-1, 1}
        n_classes = 1 if binary else max(int(values.nan_to_num(0, 0, 0).max()) + 1, 2)
    codes, valid = label_codes(values, n_classes)
    if not valid:
        raise bad_labels("labels", n_classes)
    if len((codes == UNLABELED).unique()) < 2:
        raise InputError(
            "labels needs labelled rows and unlabeled ones; give those of the whole training set. "
            "Among several classes, -1 marks an unlabeled row."
        )
    return to_numpy(codes)


def check_censored(roles: Roles, priors: list[float]) -> None:
    """Under censoring a batch is a sample of the population, so at most the prior is labelled."""
    n_rows = len(roles.positive)
    shares = to_numpy(roles.positive.sum(dim=0) / roles.population.sum()).tolist()
    for share, prior in zip(shares, priors, strict=True):
        if share > prior and bdtrc(round(share * n_rows) - 1, n_rows, prior) < _BY_CHANCE:
            warn(
                "batch_not_random",
                f"{share:.0%} of this batch is labelled as a class whose prior is {prior:g}, so it "
                "is no sample of the population, as sampling='censoring' takes it to be. If the "
                "positives were collected or are batched separately, give sampling='case-control'; "
                "otherwise shuffle the rows, give weights for any repeats, and check the labels.",
            )


class RowTable:
    """A value for each training row, kept on whichever device the row numbers come from."""

    def __init__(self, values: NDArray[Any]) -> None:
        self.values = torch.tensor(values)

    def __call__(self, rows: Any) -> torch.Tensor:
        rows = torch.as_tensor(rows)
        if rows.is_floating_point() or rows.dtype == torch.bool:
            raise InputError(f"rows are of {rows.dtype}; give their numbers in the training set.")
        self.values = self.values.to(rows.device)
        return self.values[rows.long()]
