"""The PU risks as torch losses."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from halfknown.core.errors import InputError, check_choice
from halfknown.core.sampling import Sampling, check_sampling
from halfknown.core.targets import UNLABELED
from halfknown.risk.pu import UNBIASED_METHODS, risk_named
from halfknown.risk.selection import counted_as_known
from halfknown.risk.terms import Risk, Roles
from halfknown.torch.arguments import (
    as_columns,
    bad_labels,
    check_censored,
    check_raw,
    label_codes,
    one_each,
    read_prior,
    read_priors,
)
from halfknown.torch.devices import Processes


class _WithGradient(torch.autograd.Function):
    """A value with a given gradient by the scores. nnPU's is not that of its value."""

    @staticmethod
    def forward(ctx: Any, scores: Tensor, value: Tensor, gradient: Tensor) -> Tensor:
        ctx.save_for_backward(gradient)
        return value.clone()

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None, None]:
        if torch.is_grad_enabled():
            raise NotImplementedError("A PU loss has no second derivative; drop create_graph.")
        return upstream * ctx.saved_tensors[0], None, None


class RiskLoss(nn.Module):
    def __init__(
        self, priors: list[float], method: str, risk: Risk, sampling: Sampling, distributed: bool
    ) -> None:
        super().__init__()
        check_sampling(sampling)
        # Not a buffer, which half() would round and a forgotten to() would leave behind.
        self._priors, self._method, self._risk = priors, method, risk
        self._sampling, self._distributed = sampling, distributed
        self._to_check = sampling == "censoring" and method != "supervised"
        self.positive_risk: Tensor | None = None
        self.negative_risk: Tensor | None = None

    def forward(
        self,
        scores: Tensor,
        labels: Tensor,
        selected: Tensor | None = None,
        weights: Tensor | None = None,
        *,
        as_known: bool = False,
    ) -> Tensor:
        """Compute the risk of one batch.

        Parameters
        ----------
        scores : Tensor of shape (n,), (n, 1) or (n, n_classes)
            The model's raw outputs, with no sigmoid or softmax.
        labels : Tensor of shape (n,)
            1 or True for a known positive, and 0, -1 or False for an unlabeled row. With several
            classes, class numbers from 0, and -1 for an unlabeled row.
        selected : Tensor of shape (n,), optional
            For aaPU, what a `PositiveSelector` gives for these rows: whether each is in S, or with
            several classes its class there, or -1.
        weights : Tensor of shape (n,), optional
            How much each row counts, as from `PUBatchSampler.weights`.
        as_known : bool, default=False
            Count the selected rows as known positives, in both parts of the risk. This helps once S
            is full and has settled, and does harm before.

        Returns
        -------
        Tensor
            One number, on which to call `backward`.
        """
        if (selected is None) == (self._method == "aapu") or (as_known and selected is None):
            raise InputError(
                "method='aapu' and selected go together, and as_known needs them; give both, with "
                "selected from a PositiveSelector, or neither. To validate, use a loss with "
                "another method."
            )
        labels = torch.atleast_1d(torch.as_tensor(labels))
        scores = as_columns(scores, len(labels), len(self._priors))
        check_raw(scores)
        scores = scores.to(torch.promote_types(scores.dtype, torch.float32))
        roles, valid = self._roles(scores, labels, selected, weights)
        if not torch.compiler.is_compiling() and self._to_check and not scores.is_meta:
            self._to_check = False  # the first batch alone, as this waits for the device
            check_censored(roles, self._priors)
        roles = counted_as_known(roles) if as_known else roles
        priors = torch.tensor(self._priors, dtype=scores.dtype, device="cpu")
        processes = Processes.running(self._distributed)
        # Raising on bad input would mean waiting for the device, so there the loss becomes NaN.
        checked = torch.where(valid, scores.detach(), torch.nan)
        risk = self._risk(checked, roles, _to_device_of(priors, scores), processes.sums)
        self.positive_risk = risk.positive_part.sum()
        self.negative_risk = risk.negative_part.sum()
        # DistributedDataParallel averages the processes' gradients, where their sum is due.
        return _WithGradient.apply(scores, risk.value, risk.gradient * processes.count)

    def _roles(
        self, scores: Tensor, labels: Tensor, selected: Tensor | None, weights: Tensor | None
    ) -> tuple[Roles, Tensor]:
        n_rows, n_classes = scores.shape

        def column(values: Any, name: str) -> Tensor:
            return _to_device_of(one_each(torch.as_tensor(values), n_rows, name), scores)[:, None]

        codes, valid = label_codes(column(labels, "labels"), n_classes)
        _require(valid, lambda: bad_labels("labels", n_classes))
        labeled, classes = codes != UNLABELED, torch.arange(n_classes, device=scores.device)
        weight = scores.new_ones(n_rows, 1)
        if weights is not None:
            weight = column(weights, "weights").detach().to(scores.dtype)
            usable = ((weight >= 0) & weight.isfinite()).all()
            message = "A weight is unusable; give finite ones, 0 or more."
            _require(usable, lambda: InputError(message))
            valid = valid & usable
        chosen = torch.full_like(codes, UNLABELED)
        if selected is not None:
            marks = column(selected, "selected")
            if n_classes > 1 and marks.dtype == torch.bool:
                raise bad_labels("selected", n_classes)
            chosen, readable = label_codes(marks, n_classes)
            _require(readable, lambda: bad_labels("selected", n_classes))
            valid = valid & readable
        roles = Roles(
            positive=weight * (codes == classes),
            population=weight if self._sampling == "censoring" else weight * ~labeled,
            selected=weight * (~labeled & (chosen == classes)),
            negative=weight * (labeled & (codes != classes)),
        )
        return roles, valid

    def extra_repr(self) -> str:
        """Describe the settings, for printing the module.

        Returns
        -------
        str
            The prior, the method and the sampling scheme.
        """
        priors = self._priors if len(self._priors) > 1 else self._priors[0]
        if self._method not in (*UNBIASED_METHODS, "supervised"):
            return f"sampling={self._sampling!r}"
        return f"{priors}, method={self._method!r}, sampling={self._sampling!r}"


def _to_device_of(values: Tensor, scores: Tensor) -> Tensor:
    """Only a copy from the host to CUDA may be left to finish by itself.

    Apple's MPS is reported to read the source after it was freed. It also has no float64.
    """
    kind = scores.device.type
    if kind == "mps" and values.dtype == torch.float64:
        values = values.float()
    return values.to(scores.device, non_blocking=(values.device.type, kind) == ("cpu", "cuda"))


def _require(holds: Tensor, error: Callable[[], InputError]) -> None:
    if holds.device.type == "cpu" and not torch.compiler.is_compiling() and not holds:
        raise error()


class PULoss(RiskLoss):
    """Compute the uPU, nnPU or aaPU risk of a batch of known positives and unlabeled rows.

    Call it as ``loss(scores, labels)``; `forward` describes the arguments. For scores g, a loss l
    and the known positives P, the risk has a part for the positives and one for the negatives:

        A = prior * mean_P l(g)
        B = mean_population l(-g) - prior * mean_P l(-g)

    uPU is A + B. A flexible model overfits that by driving B below zero, so nnPU and aaPU return A
    + max(B, 0). Where B < -beta, their gradient is not that of this value, but that of -gamma * B,
    which undoes the overfitting.

    Parameters
    ----------
    prior : float
        The positives' share of the population, known ones included.
    method : {"nnpu", "aapu", "upu"}, default="nnpu"
        aaPU is nnPU that also counts the rows from a `PositiveSelector`, a set S, in A.
    sampling : {"censoring", "case-control"}, default="censoring"
        How the data came about. Censoring: one table, in which some positives got labelled, so all
        rows are the population. Case-control: the labelled rows were collected separately, so the
        unlabeled rows alone are the population. The papers use case-control.
    loss : {"logistic", "sigmoid", "double-hinge"}, default="logistic"
        The loss l. Only the logistic loss aims at probabilities.
    beta : float, default=0
        How far B may fall below zero before nnPU and aaPU correct it.
    gamma : float, default=1
        The size of that correction: the gradient is then that of -gamma * B.
    variant : {"pooled", "printed"}, default="pooled"
        aaPU's form. "printed" is the paper's: the selected rows S add to the weight of the
        positives, and the gradient is that of the clamped risk. "pooled" keeps that weight at the
        prior, and corrects as nnPU does.
    distributed : bool, default=True
        Where a process group runs, take the risk over the batches of all its processes, each of
        which must then make the call. The gradient suits `DistributedDataParallel`.

    Attributes
    ----------
    positive_risk, negative_risk : Tensor
        The last call's A and B, for logging.

    References
    ----------
    du Plessis, Niu and Sugiyama (2014), "Analysis of learning from positive and unlabeled data",
    NeurIPS.

    Kiryo, Niu, du Plessis and Sugiyama (2017), "Positive-unlabeled learning with non-negative risk
    estimator", NeurIPS.

    Xu et al. (2019), "Revisiting sample selection approach to positive-unlabeled learning: turning
    unlabeled data into positive rather than negative", arXiv:1901.10155.

    Examples
    --------
    >>> import torch
    >>> from halfknown.torch import PULoss
    >>> scores = torch.tensor([2.0, 1.5, -1.0, -2.0], requires_grad=True)
    >>> risk = PULoss(prior=0.5)(scores, torch.tensor([1, 0, 0, 0]))
    >>> risk.backward()
    >>> round(risk.item(), 3)
    0.067
    """

    def __init__(
        self,
        prior: float,
        *,
        method: str = "nnpu",
        sampling: Sampling = "censoring",
        loss: str = "logistic",
        beta: float = 0.0,
        gamma: float = 1.0,
        variant: str = "pooled",
        distributed: bool = True,
    ) -> None:
        check_choice("method", method, UNBIASED_METHODS)
        risk = risk_named(method, loss, beta, gamma, variant)
        super().__init__([read_prior(prior)], method, risk, sampling, distributed)


class MulticlassPULoss(RiskLoss):
    """Compute the PU risk of several classes: the sum of one `PULoss` for each against the rest.

    Call it as ``loss(scores, labels)``, with a column of scores for each class, and with class
    numbers from 0 as labels, or -1 for an unlabeled row. Each class has its own risks A and B, on
    positives and on negatives, and is corrected by itself.

    Parameters
    ----------
    priors : sequence of float
        Each class's share of the population. If some rows are of no class, they sum to under 1.
    method : {"nnpu", "aapu", "upu", "supervised"}, default="nnpu"
        With the double hinge, "upu" is equation 8 of Sansone (2017), and "supervised" equation 2.
    sampling : {"censoring", "case-control"}, default="censoring"
        How the data came about. Censoring: one table, in which some positives got labelled, so all
        rows are the population. Case-control: the labelled rows were collected separately, so the
        unlabeled rows alone are the population.
    loss : {"double-hinge", "logistic", "sigmoid"}, default="double-hinge"
        The loss of each class against the rest.
    beta : float, default=0
        How far B may fall below zero before nnPU and aaPU correct it.
    gamma : float, default=1
        The size of that correction: the gradient is then that of -gamma * B.
    variant : {"pooled", "printed"}, default="pooled"
        aaPU's form. "printed" is the paper's: the selected rows S add to the weight of the
        positives, and the gradient is that of the clamped risk. "pooled" keeps that weight at the
        prior, and corrects as nnPU does.
    distributed : bool, default=True
        Where a process group runs, take the risk over the batches of all its processes, each of
        which must then make the call. The gradient suits `DistributedDataParallel`.

    Attributes
    ----------
    positive_risk, negative_risk : Tensor
        The last call's A and B, for logging.

    References
    ----------
    Sansone (2017), "Learning neural networks with few labels", course notes.

    Kiryo, Niu, du Plessis and Sugiyama (2017), "Positive-unlabeled learning with non-negative risk
    estimator", NeurIPS.

    Examples
    --------
    >>> import torch
    >>> from halfknown.torch import MulticlassPULoss
    >>> loss = MulticlassPULoss([0.5, 0.25, 0.25])
    >>> loss(torch.zeros(6, 3), torch.tensor([0, 1, 2, -1, -1, -1]))
    tensor(1.5000)
    """

    def __init__(
        self,
        priors: Sequence[float],
        *,
        method: str = "nnpu",
        sampling: Sampling = "censoring",
        loss: str = "double-hinge",
        beta: float = 0.0,
        gamma: float = 1.0,
        variant: str = "pooled",
        distributed: bool = True,
    ) -> None:
        risk = risk_named(method, loss, beta, gamma, variant)
        super().__init__(read_priors(priors).tolist(), method, risk, sampling, distributed)
