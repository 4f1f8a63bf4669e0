"""VPU and TEDn with PyTorch, against autograd on their formulas."""

import numpy as np
import pytest
import torch
from torch.nn.functional import logsigmoid, softplus

from halfknown import HalfknownError, NeuralPUClassifier
from halfknown.torch import TEDnLoss, VPULoss

LABELS = torch.tensor([1] * 6 + [0] * 20)


def vpu(p, u):
    return u.sigmoid().mean().log() - logsigmoid(p).mean()


def tedn(p, u):
    return 0.3 * softplus(-p).mean() + 0.7 * softplus(u.sort().values[:14]).mean()


@pytest.mark.parametrize(
    ("loss", "formula"),
    [(VPULoss(sampling="case-control"), vpu), (TEDnLoss(0.3, sampling="case-control"), tedn)],
)
def test_value_and_gradient(loss, formula):
    scores = torch.randn(26, generator=torch.Generator().manual_seed(0)).double().requires_grad_()
    found, expected = loss(scores, LABELS), formula(scores[:6], scores[6:])
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(*(torch.autograd.grad(each, scores) for each in (found, expected)))


def test_mixup_costs_nothing_where_probabilities_mix_as_the_rows_do():
    inputs = torch.where(LABELS == 1, 1.0, torch.linspace(0.1, 0.9, 26))[:, None]
    exact, other = (VPULoss().mixup(f, inputs, f(inputs), LABELS) for f in (torch.logit, torch.neg))
    assert exact < 1e-9 < 1e-3 < other
    assert VPULoss().mixup(torch.neg, inputs, inputs, 0 * LABELS) == 0


def test_tedn_estimates_the_prior_and_keeps_it(gaussians, sampling):
    X, y, _ = gaussians().sample(5000, sampling)
    loss, again = TEDnLoss(sampling=sampling), TEDnLoss(sampling=sampling)
    assert loss.prior is None
    loss.update(torch.tensor(X[:, 0]), torch.tensor(y))
    again.load_state_dict(loss.state_dict())
    assert again.prior == loss.prior == pytest.approx(0.3, abs=0.03)
    with pytest.raises(HalfknownError, match="known positives and unlabeled rows"):
        loss.update(torch.zeros(3), torch.zeros(3))


@pytest.mark.parametrize("method", ["vpu", "tedn"])
def test_with_a_module_and_an_evaluation_set(gaussians, method):
    X, y, truth = gaussians().sample(600)
    torch.manual_seed(0)
    module = torch.nn.Sequential(
        torch.nn.Linear(2, 8), torch.nn.Dropout(0.1), torch.nn.Linear(8, 1)
    )
    model = NeuralPUClassifier(
        0.3, method=method, module=module, learning_rate=0.02, max_epochs=25, random_state=0
    )
    unwatched = model.fit(X, y).predict_proba(X)
    assert (model.fit(X, y, eval_set=(X, truth)).predict_proba(X) == unwatched).all()
    error = model.history_[model.best_epoch_ - 1]["eval_error"]
    assert error == pytest.approx(np.mean(model.predict(X) != truth), abs=0.005)
    assert error < 0.07
