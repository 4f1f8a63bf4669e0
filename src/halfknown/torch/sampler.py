"""Batches that each hold their share of P, U and S."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from torch import Tensor
from torch.utils.data import Sampler

from halfknown.core.arrays import Ints
from halfknown.core.errors import InputError, warn
from halfknown.core.settings import check_count
from halfknown.core.targets import UNLABELED
from halfknown.learners.network.batches import shuffled_repeats
from halfknown.torch.arguments import RowTable, read_codes
from halfknown.torch.devices import Processes
from halfknown.torch.selector import PositiveSelector


class PUBatchSampler(Sampler[list[int]]):
    """Draw batches that each hold their share of the labelled and the unlabeled rows.

    Give it to a `DataLoader` as `batch_sampler`. Every row comes once an epoch, and each epoch is
    shuffled anew.

    Parameters
    ----------
    labels : array-like of shape (n_rows,)
        Of the whole training set, as the loss takes them.
    batch_size : int
        The most rows in a batch, for each process, not counting those that `min_labeled` adds.
    selector : PositiveSelector, optional
        For aaPU. Its rows, as they are when an epoch begins, are spread evenly too.
    min_labeled : int, default=0
        Repeat the labelled rows until a batch holds this many of each class, over all processes.
        With only a handful, chance decides when nnPU corrects. The loss then needs `weights`.
    random_state : int, default=0
        Seeds the shuffling. Give the same in every process.
    distributed : bool, default=True
        Where a process group runs, give each of its processes a part of every batch.

    Examples
    --------
    >>> from halfknown.torch import PUBatchSampler
    >>> labels = [1] * 6 + [0] * 24
    >>> [sum(labels[row] for row in batch) for batch in PUBatchSampler(labels, batch_size=10)]
    [2, 2, 2]
    """

    def __init__(
        self,
        labels: Any,
        batch_size: int,
        *,
        selector: PositiveSelector | None = None,
        min_labeled: int = 0,
        random_state: int = 0,
        distributed: bool = True,
    ) -> None:
        n_classes = None if selector is None else len(selector._problem.priors)
        self._codes = read_codes(labels, n_classes)
        if selector is not None and not np.array_equal(selector._problem.codes, self._codes):
            raise InputError("The selector has other labels; give it and the sampler the same.")
        self.batch_size = check_count("batch_size", batch_size)
        self._min_labeled = check_count("min_labeled", min_labeled, least=0)
        self._seed = check_count("random_state", random_state, least=0)
        self._selector, self._distributed = selector, distributed
        self._known = [np.flatnonzero(self._codes == k) for k in np.unique(self._codes)[1:]]
        self._epoch = 0
        self._n_served = 0  # whole epochs
        self._weights: RowTable | None = None

    def __len__(self) -> int:
        n_rows, n_processes = len(self._codes), Processes.running(self._distributed).count
        if n_rows < n_processes:
            raise InputError(f"There are only {n_rows} rows; start fewer processes than that.")
        # No process may be left with an empty batch.
        return min(math.ceil(n_rows / (self.batch_size * n_processes)), n_rows // n_processes)

    def __iter__(self) -> Iterator[list[int]]:
        n_batches, processes = len(self), Processes.running(self._distributed)
        self._warn_of_imbalance()
        rng = np.random.default_rng([self._seed, self._epoch])
        self._epoch += 1
        drawn = [shuffled_repeats(rows, self._count(rows), rng) for rows in self._known]
        order = np.concatenate([*drawn, *map(rng.permutation, self._unlabeled())])
        for first in rng.permutation(n_batches):
            yield order[first::n_batches][processes.rank :: processes.count].tolist()
        self._n_served += 1

    def set_epoch(self, epoch: int) -> None:
        """Set the epoch that the next shuffle is for. Only a resumed run needs this.

        Parameters
        ----------
        epoch : int
            Counted from 0.
        """
        self._epoch = check_count("epoch", epoch, least=0)

    def weights(self, rows: Tensor) -> Tensor:
        """Look up the weights that undo the repeats of `min_labeled`.

        Parameters
        ----------
        rows : Tensor of shape (n,)
            A batch's row numbers in the training set.

        Returns
        -------
        Tensor of shape (n,)
            For the loss's `weights`. A row that comes four times an epoch gets 0.25.
        """
        if self._weights is None:
            weights = np.ones(len(self._codes), dtype=np.float32)
            for known in self._known:
                weights[known] = len(known) / self._count(known)
            self._weights = RowTable(weights)
        return self._weights(rows)

    def _count(self, known: Ints) -> int:
        """How many rows of a class an epoch holds."""
        return max(len(known), self._min_labeled * len(self))

    def _unlabeled(self) -> list[Ints]:
        """S for each class, and the rest."""
        classes = np.full(len(self._codes), UNLABELED)
        if self._selector is not None:
            classes[self._selector._selection.rows] = self._selector._selection.classes
        unlabeled = self._codes == UNLABELED
        return [np.flatnonzero(unlabeled & (classes == k)) for k in np.unique(classes)]

    def _warn_of_imbalance(self) -> None:
        fewest = min(self._known, key=len)
        if self._count(fewest) < len(self) and not self._epoch:
            warn(
                "batches_without_labels",
                f"{len(fewest):,} labelled rows of a class cannot reach all {len(self):,} batches, "
                "and a batch without any counts every row as negative; raise batch_size, or set "
                "min_labeled.",
            )
        if self._count(fewest) > len(fewest) and self._n_served == 1 and self._weights is None:
            warn(
                "labels_oversampled",
                "min_labeled repeats the labelled rows, which then count for too much; "
                "give the loss weights=sampler.weights(rows).",
            )
