"""aaPU's selection, for a training loop of one's own."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from halfknown.core.arrays import Floats, Ints
from halfknown.core.errors import InputError
from halfknown.core.sampling import Problem, Sampling, check_sampling
from halfknown.core.settings import check_count
from halfknown.core.targets import UNLABELED
from halfknown.risk.selection import Selection
from halfknown.torch.arguments import RowTable, as_columns, read_codes, read_prior, read_priors
from halfknown.torch.devices import Processes, to_numpy


class PositiveSelector(nn.Module):
    """Select the unlabeled rows that look most positive, which aaPU calls the set S.

    Call `update` once an epoch to grow S. Call the selector itself with a batch's row numbers to
    get the `selected` argument of the losses. S never outgrows the number of positives that the
    unlabeled rows are expected to hold. S is in `state_dict`, and in that of any module that has
    the selector as an attribute.

    Parameters
    ----------
    labels : array-like of shape (n_rows,)
        Of the whole training set, as the loss takes them.
    prior : float, or a sequence with a share for each class
        The positives' share of the population, known ones included.
    n_select : int
        The rows that each `update` adds, for each class. The paper tries 40, 80, 160 and 320 for
        50,000 unlabeled rows.
    afresh : bool, default=False
        Pick all of S anew in each `update`, so that a wrong pick can drop out again. It still grows
        by `n_select`. The paper keeps each row; `NeuralPUClassifier` picks afresh.
    sampling : {"censoring", "case-control"}, default="censoring"
        How the data came about. Censoring: one table, in which some positives got labelled, so all
        rows are the population. Case-control: the labelled rows were collected separately, so the
        unlabeled rows alone are the population.
    distributed : bool, default=True
        Where a process group runs, each of its processes calls `update`, and all get the same S.

    References
    ----------
    Xu et al. (2019), "Revisiting sample selection approach to positive-unlabeled learning: turning
    unlabeled data into positive rather than negative", arXiv:1901.10155.

    Examples
    --------
    >>> import torch
    >>> from halfknown.torch import PositiveSelector
    >>> selector = PositiveSelector([1, 0, 0, 0, 0, 0], prior=0.5, n_select=1)
    >>> selector.update(torch.tensor([3.0, -1.0, 2.0, 1.0, -2.0, 0.0]))
    >>> selector.rows
    tensor([2])
    >>> selector(torch.tensor([2, 3]))
    tensor([ True, False])
    """

    def __init__(
        self,
        labels: Any,
        prior: float | Sequence[float],
        *,
        n_select: int,
        afresh: bool = False,
        sampling: Sampling = "censoring",
        distributed: bool = True,
    ) -> None:
        super().__init__()
        check_sampling(sampling)
        priors = read_priors(prior) if np.iterable(prior) else np.array([read_prior(prior)])
        self._problem = Problem(read_codes(labels, len(priors)), priors, sampling)
        names = [f"class {k}" for k in range(len(priors))] if len(priors) > 1 else ["positive"]
        self._problem.check_priors(names)
        self.n_select = check_count("n_select", n_select, least=0)
        self._afresh, self._distributed = afresh, distributed
        self._adopt(Selection())

    @property
    def rows(self) -> Tensor:
        """The rows of S, in the order in which they were picked."""
        return torch.tensor(self._selection.rows)

    def forward(self, rows: Tensor) -> Tensor:
        """Look up which rows are in S.

        Parameters
        ----------
        rows : Tensor of shape (n,)
            A batch's row numbers in the training set.

        Returns
        -------
        Tensor of shape (n,)
            Whether each row is in S; with several classes, its class there, or -1.
        """
        classes = self._classes(rows)
        return classes if len(self._problem.priors) > 1 else classes != UNLABELED

    def update(self, scores: Tensor, rows: Tensor | None = None) -> None:
        """Add to S the unlabeled rows that cost most as negatives.

        Parameters
        ----------
        scores : Tensor of shape (n,), (n, 1) or (n, n_classes)
            Best taken in evaluation mode.
        rows : Tensor of shape (n,), optional
            Whose scores they are; by default, all rows in order. Between them, the processes must
            score every unlabeled row. A row that comes more than once gets the mean.
        """
        problem = self._problem
        n_rows = len(problem.codes)
        numbers = np.arange(n_rows) if rows is None else to_numpy(torch.as_tensor(rows)).ravel()
        own = to_numpy(as_columns(torch.as_tensor(scores), len(numbers), len(problem.priors)))
        parts = Processes.running(self._distributed).gathered((numbers, own))
        means = self._means(*(np.concatenate(part) for part in zip(*parts, strict=True)))
        kept, more = self._selection, self.n_select
        if self._afresh:
            kept, more = Selection(), more + int(np.bincount(kept.classes, minlength=1).max())
        self._adopt(kept.grown(means, problem, more))

    def _means(self, rows: Ints, scores: Floats) -> Floats:
        n_rows = len(self._problem.codes)
        if rows.dtype.kind not in "iu" or not ((rows >= 0) & (rows < n_rows)).all():
            raise InputError(f"rows holds more than row numbers; give ones from 0 to {n_rows - 1}.")
        if not np.isfinite(scores).all():
            raise InputError(
                "A score is NaN or infinite; lower the learning rate, or mend the row."
            )
        counts = np.bincount(rows, minlength=n_rows)
        if missed := int((~self._problem.labeled & (counts == 0)).sum()):
            raise InputError(
                f"{missed:,} unlabeled rows have no score; score all of them, with a loader that "
                "drops no batch."
            )
        sums = np.column_stack([np.bincount(rows, column, n_rows) for column in scores.T])
        return sums / np.maximum(counts, 1)[:, None]

    def _adopt(self, selection: Selection) -> None:
        classes = np.full(len(self._problem.codes), UNLABELED)
        classes[selection.rows] = selection.classes
        self._selection, self._classes = selection, RowTable(classes)

    # Not buffers, which DistributedDataParallel would send round at every step.
    def get_extra_state(self) -> Tensor:
        """Give S to `state_dict`. PyTorch calls this.

        Returns
        -------
        Tensor of shape (3, n_rows)
            For each row: its label's code, its class in S, and its place in the order of picking.
        """
        state = np.full((3, len(self._problem.codes)), UNLABELED)
        rows = self._selection.rows
        state[0], state[1:, rows] = self._problem.codes, (self._selection.classes, range(len(rows)))
        return torch.from_numpy(state)

    def set_extra_state(self, state: Tensor) -> None:
        """Take S from `load_state_dict`. PyTorch calls this.

        Parameters
        ----------
        state : Tensor of shape (3, n_rows)
            From `get_extra_state` of a selector with the same labels.
        """
        codes, classes, indices = to_numpy(state)
        if not np.array_equal(codes, self._problem.codes):
            raise InputError(
                "The state is of a selector with other labels; build this one with the same "
                "labels, in the same order."
            )
        rows = np.argsort(indices)[(indices == UNLABELED).sum() :]
        most = self._problem.hidden_counts
        if (np.bincount(classes[rows], minlength=len(most)) > most + 1e-6).any():
            raise InputError(
                f"The state's S has {len(rows):,} rows, more than this prior leaves room for; "
                "build the selector with the same prior and sampling."
            )
        self._adopt(Selection(rows, classes[rows]))
