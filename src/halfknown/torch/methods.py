"""VPU and TEDn, for a training loop of one's own."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from halfknown.core.errors import InputError, check_choice
from halfknown.core.sampling import Problem, Sampling
from halfknown.learners.network.methods import best_bin_prior
from halfknown.risk.losses import TRAINING_LOSSES
from halfknown.risk.trimmed import TrimmedRisk
from halfknown.risk.variational import MIXUP_SHAPE, MIXUP_WEIGHT, VariationalRisk
from halfknown.torch.arguments import as_columns, read_codes, read_prior
from halfknown.torch.devices import Processes, to_numpy
from halfknown.torch.losses import RiskLoss


class VPULoss(RiskLoss):
    """Compute the variational loss of VPU, which needs no prior.

    Call it as ``loss(scores, labels)``, and add what `mixup` gives. With p the sigmoid of a score,
    it is log mean_population p - mean_P log p, where P are the known positives. After training,
    divide p by its greatest value in the training rows to get probabilities.

    Parameters
    ----------
    sampling : {"censoring", "case-control"}, default="censoring"
        As for `PULoss`.
    distributed : bool, default=True
        As for `PULoss`.

    References
    ----------
    Chen, Liu, Wang, Zhao and Wu (2020), "A variational approach for learning from positive and
    unlabeled data", NeurIPS.

    Examples
    --------
    >>> import torch
    >>> from halfknown.torch import VPULoss
    >>> scores = torch.tensor([2.0, 1.5, -1.0, -2.0])
    >>> round(VPULoss()(scores, torch.tensor([1, 0, 0, 0])).item(), 3)
    -0.524
    """

    def __init__(self, *, sampling: Sampling = "censoring", distributed: bool = True) -> None:
        super().__init__([0.5], "vpu", VariationalRisk(), sampling, distributed)
        self._to_check = False  # against a prior, which it has not

    def mixup(
        self, model: Callable[[Tensor], Any], inputs: Tensor, scores: Tensor, labels: Tensor
    ) -> Tensor:
        """Compute VPU's mixup term, which keeps the model from learning the positives by heart.

        Each unlabeled row is mixed with a known positive. The mix should get the same mix of their
        probabilities, where the positive's is 1.

        Parameters
        ----------
        model : callable
            It scores the mixed rows.
        inputs : Tensor of shape (n, ...)
            The batch, as floating-point numbers.
        scores, labels : Tensor of shape (n,)
            As the loss takes them.

        Returns
        -------
        Tensor
            One number, already times its weight of 0.03. It is 0 if the batch lacks either set.
        """
        if not inputs.is_floating_point():
            raise InputError("Codes such as token ids cannot be mixed; give their embeddings.")
        scores, known = as_columns(scores, len(inputs), 1)[:, 0], (labels == 1).flatten().cpu()
        others, positives = (rows.nonzero()[:, 0] for rows in (~known, known))
        if not (len(others) and len(positives)):
            return 0 * scores.sum()
        positives = positives[torch.randint(len(positives), others.shape)]
        shares = torch.distributions.Beta(MIXUP_SHAPE, MIXUP_SHAPE).sample(others.shape).to(inputs)
        each = shares.reshape(-1, *[1] * (inputs.ndim - 1))
        mixed = as_columns(model(inputs[others].lerp(inputs[positives], each)), len(others), 1)
        target = shares + (1 - shares) * scores[others].float().sigmoid()
        error = target.clamp(1e-30).log() - torch.nn.functional.logsigmoid(mixed[:, 0].float())
        return MIXUP_WEIGHT * error.square().mean()


class TEDnLoss(RiskLoss):
    """Compute the loss of TEDn, which drops the top of the population and estimates the prior.

    Call it as ``loss(scores, labels)``. The share `prior` of the batch's population that scores
    highest is left out, and the rest counts as negative. Without a prior, it starts by telling the
    known positives from the population. Train so for a few epochs, and then call `update` after
    each one.

    Parameters
    ----------
    prior : float, optional
        The positives' share of the population, if you know it.
    sampling : {"censoring", "case-control"}, default="censoring"
        As for `PULoss`.
    loss : {"logistic", "sigmoid", "double-hinge"}, default="logistic"
        As for `PULoss`.
    distributed : bool, default=True
        As for `PULoss`. Each process then calls `update` too.

    References
    ----------
    Garg, Wu, Smola, Balakrishnan and Lipton (2021), "Mixture proportion estimation and PU learning:
    a modern approach", NeurIPS.

    Examples
    --------
    >>> import torch
    >>> from halfknown.torch import TEDnLoss
    >>> scores = torch.tensor([2.0, 1.5, -1.0, -2.0])
    >>> round(TEDnLoss(prior=0.5)(scores, torch.tensor([1, 0, 0, 0])).item(), 3)
    0.174
    """

    def __init__(
        self,
        prior: float | None = None,
        *,
        sampling: Sampling = "censoring",
        loss: str = "logistic",
        distributed: bool = True,
    ) -> None:
        check_choice("loss", loss, TRAINING_LOSSES)
        self._loss = TRAINING_LOSSES[loss]
        super().__init__([0.5], "tedn", TrimmedRisk(self._loss), sampling, distributed)
        self._adopt(None if prior is None else read_prior(prior))
        self._to_check &= prior is not None

    def _adopt(self, prior: float | None) -> None:
        self._prior, self._priors = prior, [prior or 0.5]
        self._risk = TrimmedRisk(self._loss, drops=prior is not None)

    @property
    def prior(self) -> float | None:
        """The given prior, or the latest estimate. None before the first `update`."""
        return self._prior

    def update(self, scores: Tensor, labels: Tensor) -> None:
        """Estimate the prior anew, by the best bin of rows that the model has not trained on.

        Parameters
        ----------
        scores, labels : Tensor of shape (n,)
            Of held-out known positives and unlabeled rows, as the loss takes them.
        """
        marks = to_numpy(torch.as_tensor(labels)).ravel()
        own = to_numpy(as_columns(torch.as_tensor(scores), len(marks), 1))[:, 0], marks
        parts = Processes.running(self._distributed).gathered(own)
        values, marks = (np.concatenate(part) for part in zip(*parts, strict=True))
        if not (np.isfinite(values).all() and 0 < np.mean(marks == 1) < 1):
            raise InputError("update needs finite scores of known positives and unlabeled rows.")
        codes = read_codes(marks, 1)
        problem = Problem(codes, np.array(self._priors), self._sampling)
        self._adopt(float(best_bin_prior(values.astype(float), problem)[0]))

    def get_extra_state(self) -> Tensor:
        """Give the prior to `state_dict`. PyTorch calls this.

        Returns
        -------
        Tensor
            The prior, or 0 for none.
        """
        return torch.tensor(self._prior or 0.0, dtype=torch.float64, device="cpu")

    def set_extra_state(self, state: Tensor) -> None:
        """Take the prior from `load_state_dict`. PyTorch calls this.

        Parameters
        ----------
        state : Tensor
            What `get_extra_state` gave.
        """
        self._adopt(float(state) or None)
