"""The losses, against the papers' formulas under autograd."""

from unittest.mock import Mock

import pytest
import torch
from torch.nn.functional import softplus

from halfknown.core.errors import HalfknownWarning, InputError
from halfknown.torch import MulticlassPULoss, PositiveSelector, PUBatchSampler, PULoss
from halfknown.torch.losses import _to_device_of

LOSSES = {
    "logistic": lambda z: softplus(-z),
    "sigmoid": lambda z: torch.sigmoid(-z),
    "double-hinge": lambda z: torch.maximum(-z, ((1 - z) / 2).clamp(min=0)),
}
ROWS = torch.arange(30)
KNOWN, SELECTED = ROWS < 5, ROWS > 26
NOISE = torch.randn(30, 3, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
SOUND, OVERFIT = NOISE[:, 0], NOISE[:, 0] + torch.where(KNOWN, 3, -3)  # B above and below zero


def value_and_gradient(function, scores, *given, **named):
    scores = scores.clone().requires_grad_()
    value = function(scores, *given, **named)
    value.backward()
    return value.detach(), scores.grad


def parts(g, loss, known=KNOWN, population=ROWS >= 0, prior=0.4, selected=ROWS < 0):
    a = prior * loss(g[known | selected]).mean()
    return a, loss(-g[population]).mean() - prior * loss(-g[known]).mean()


@pytest.mark.parametrize("name", LOSSES)
@pytest.mark.parametrize("method", ["upu", "nnpu", "aapu"])
def test_value_and_gradient(method, name, sampling):
    selected = SELECTED if method == "aapu" else None
    ours = PULoss(0.4, method=method, loss=name, sampling=sampling, gamma=0.5)
    population = ROWS >= 0 if sampling == "censoring" else ~KNOWN
    for scores, overfit in [(SOUND, False), (OVERFIT, True)]:
        g = scores.clone().requires_grad_()
        a, b = parts(g, LOSSES[name], population=population, selected=SELECTED & (method == "aapu"))
        assert (b < 0) == overfit
        corrected = overfit and method != "upu"
        (-0.5 * b if corrected else a + b).backward()
        found = value_and_gradient(ours, scores, KNOWN, selected)
        torch.testing.assert_close(found, (a if corrected else a + b, g.grad))
        torch.testing.assert_close((ours.positive_risk, ours.negative_risk), (a, b))


def test_aapu_as_printed():
    def printed(g):
        _, b = parts(g, LOSSES["logistic"])
        return 0.4 * softplus(-g[KNOWN | SELECTED]).sum() / KNOWN.sum() + b.clamp(min=0)

    ours = PULoss(0.4, method="aapu", variant="printed")
    for scores in (SOUND, OVERFIT):
        found = value_and_gradient(ours, scores, KNOWN, SELECTED)
        torch.testing.assert_close(found, value_and_gradient(printed, scores))


def test_several_classes_sum_their_own_risks(sampling):
    labels, chosen = torch.where(ROWS < 9, ROWS % 3, -1), torch.where(ROWS > 23, ROWS % 3, -1)
    scores, priors = (
        NOISE + 5 * torch.outer(2.0 * (labels == 0) - 1, torch.eye(3)[0]),
        [0.5, 0.2, 0.2],
    )
    population = ROWS >= 0 if sampling == "censoring" else labels < 0
    g = scores.clone().requires_grad_()
    both = [
        parts(g[:, k], LOSSES["double-hinge"], labels == k, population, priors[k], chosen == k)
        for k in range(3)
    ]
    assert [b < 0 for _, b in both] == [True, False, False]
    sum(-b if b < 0 else a + b for a, b in both).backward()
    ours = MulticlassPULoss(torch.tensor(priors).double(), method="aapu", sampling=sampling)
    expected = sum(a + b.clamp(min=0) for a, b in both), g.grad
    torch.testing.assert_close(value_and_gradient(ours, scores, labels, chosen), expected)


def test_the_supervised_baseline_reads_the_labelled_rows_alone():
    labels = torch.where(ROWS < 9, ROWS % 3, -1)

    def balanced(g):
        return softplus(torch.where(labels[:9, None] == torch.arange(3), -g[:9], g[:9])).sum() / 9

    ours = MulticlassPULoss([1 / 3] * 3, method="supervised", loss="logistic")
    found = value_and_gradient(ours, NOISE, labels)
    torch.testing.assert_close(found, value_and_gradient(balanced, NOISE))


def test_shapes_and_spellings_of_labels_make_no_difference():
    loss = PULoss(0.4)
    value, gradient = value_and_gradient(loss, SOUND, KNOWN)
    for labels in (KNOWN.float()[:, None], 2 * KNOWN.long() - 1, KNOWN.byte(), KNOWN.numpy()):
        for scores in (SOUND, SOUND[:, None]):
            found = value_and_gradient(loss, scores, labels)
            torch.testing.assert_close(found, (value, gradient.reshape(scores.shape)))


def test_a_weight_is_as_many_copies():
    loss, copies = PULoss(0.4, method="aapu"), ROWS % 3
    rows = ROWS.repeat_interleave(copies)
    torch.testing.assert_close(
        value_and_gradient(loss, SOUND, KNOWN, SELECTED, weights=copies),
        value_and_gradient(lambda g: loss(g[rows], KNOWN[rows], SELECTED[rows]), SOUND),
    )


def test_a_set_that_a_batch_lacks_costs_nothing():
    found = value_and_gradient(PULoss(0.4), SOUND, torch.zeros(30))
    torch.testing.assert_close(found, value_and_gradient(lambda g: softplus(g).mean(), SOUND))
    only_known = PULoss(0.4, method="upu", sampling="case-control")(SOUND, torch.ones(30))
    torch.testing.assert_close(only_known, -0.4 * SOUND.mean())
    assert PULoss(0.4)(torch.empty(0), torch.empty(0)) == 0


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_autocast_leaves_the_risk_in_full_precision(dtype):
    """Half precision can neither count 70,000 rows nor hold the prior."""
    X, known = NOISE.float().repeat(2400, 1), KNOWN.repeat(2400)
    weight, loss = torch.tensor([[9.0], [0], [0]], requires_grad=True), PULoss(0.4003).to(dtype)
    with torch.autocast("cpu", dtype):
        scores = X @ weight
        value = loss(scores, known)
    (1024 * value).backward()
    a, b = parts(scores.double()[:, 0], LOSSES["logistic"], known, known | True, 0.4003, known)
    assert (scores.dtype, value.dtype) == (dtype, torch.float32)
    assert value.item() == pytest.approx((a + b.clamp(min=0)).item(), rel=1e-5)
    assert weight.grad.isfinite().all()
    assert weight.grad.any()


@pytest.mark.filterwarnings("ignore:.*should not be instantiated")  # by the compiler itself
def test_it_compiles_into_one_graph_that_serves_both_branches():
    loss = PULoss(0.4, method="aapu")
    compiled = torch.compile(loss, fullgraph=True, backend="aot_eager")
    compiled(SOUND.clone().requires_grad_(), KNOWN.long(), SELECTED)
    with torch.compiler.set_stance("fail_on_recompile"):
        for scores, labels in [(SOUND, KNOWN), (OVERFIT, KNOWN), (SOUND, ROWS < 0)]:
            found, expected = (
                value_and_gradient(f, scores, labels.long(), SELECTED) for f in (compiled, loss)
            )
            torch.testing.assert_close(found, expected)
        value, gradient = value_and_gradient(compiled, SOUND, ROWS.clone(), SELECTED)
    assert value.isnan()
    assert gradient.isnan().all()


@pytest.mark.parametrize("name", [*LOSSES])
@pytest.mark.parametrize("home", ["cpu", "meta"])
def test_a_step_stays_on_the_device(name, home):
    """The meta device has no values to read back, and refuses tensors from the CPU."""
    labels, rows = torch.where(ROWS < 9, ROWS % 3, -1), ROWS.to(home)
    selector = PositiveSelector(labels, [0.3] * 3, n_select=1)
    weights = PUBatchSampler(labels, 10, min_labeled=2).weights(rows)
    for loss, scores, *given in [
        (PULoss(0.4, loss=name), SOUND, KNOWN.to(home)),
        (MulticlassPULoss([0.3] * 3, method="aapu", loss=name), NOISE, labels, selector(rows)),
    ]:
        value, gradient = value_and_gradient(loss, scores.to("meta"), *given, weights=weights)
        assert value.is_meta
        assert gradient.is_meta


def test_a_batch_of_half_positives_is_no_censored_sample():
    half, loss = ROWS < 15, PULoss(0.1)
    with pytest.warns(HalfknownWarning, match="50% of this batch .* sampling='case-control'"):
        loss(SOUND, half)
    loss(SOUND, half)  # and from here no warning
    PULoss(0.1)(SOUND, KNOWN)
    PULoss(0.1)(SOUND, half, weights=torch.where(half, 0.1, 1))
    PULoss(0.1, sampling="case-control")(SOUND, half)


def test_probabilities_are_refused():
    logits = NOISE.clone().requires_grad_()
    with pytest.raises(InputError, match="ends in Softmax"):
        PULoss(0.4)(logits.softmax(dim=1)[:, 1].float(), KNOWN)
    with pytest.raises(InputError, match="ends in LogSoftmax"):
        MulticlassPULoss([0.3] * 3)(logits.log_softmax(dim=1), ROWS % 4 - 1)
    assert PULoss(0.4)(logits[:, 0].sigmoid().logit(), KNOWN) > 0


def test_a_second_derivative_is_refused_rather_than_zero():
    scores = SOUND.clone().requires_grad_()
    with pytest.raises(NotImplementedError, match="no second derivative"):
        torch.autograd.grad(PULoss(0.4)(scores, KNOWN), scores, create_graph=True)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: PULoss(1.0), "prior is 1.0"),
        (lambda: PULoss("auto"), "prior is 'auto'"),
        (lambda: PULoss(0.4, method="supervised"), "no method"),
        (lambda: PULoss(0.4, sampling="case"), "no sampling"),
        (lambda: PULoss(0.4)(NOISE[:, :2], KNOWN), "one output"),
        (lambda: PULoss(0.4)(SOUND, KNOWN[:9]), r"\(9, 1\) is due"),
        (lambda: PULoss(0.4)(KNOWN, SOUND), "tensor of floats"),
        (lambda: PULoss(0.4)(SOUND, ROWS), "1 or True for a positive"),
        (lambda: PULoss(0.4)(SOUND, KNOWN * 0.9), "1 or True for a positive"),
        (lambda: PULoss(0.4)(SOUND, KNOWN, SELECTED), "go together"),
        (lambda: PULoss(0.4)(SOUND, KNOWN, weights=SOUND), "weight is unusable"),
        (lambda: PULoss(0.4, method="aapu")(SOUND, KNOWN), "go together"),
        (lambda: PULoss(0.4, method="aapu")(SOUND, KNOWN, ROWS), "selected holds"),
        (lambda: MulticlassPULoss([0.7, 0.7]), "sum to 1.4"),
        (lambda: MulticlassPULoss(0.3), "a share for each class"),
        (lambda: MulticlassPULoss([0.3] * 3)(NOISE, ROWS % 4), "from 0 to 2"),
        (lambda: MulticlassPULoss([0.3] * 3, method="aapu")(NOISE, ROWS % 3, KNOWN), "from 0 to 2"),
    ],
)
def test_unusable_input(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize(
    ("device", "dtype", "non_blocking"),
    [("cuda", torch.float64, True), ("mps", torch.float32, False), ("xpu", torch.float64, False)],
)
def test_what_is_asked_of_each_accelerator(monkeypatch, device, dtype, non_blocking):
    scores = Mock(device=torch.device(device))
    monkeypatch.setattr(torch.Tensor, "to", lambda values, to, **how: (values.dtype, to, how))
    assert _to_device_of(SOUND, scores) == (dtype, scores.device, {"non_blocking": non_blocking})


def test_as_known_is_nnpu_with_s_labelled():
    labels, selected = torch.arange(12) < 2, torch.arange(12) > 8
    scores = torch.linspace(-2, 3, 12, requires_grad=True)
    ours = PULoss(0.5, method="aapu")(scores, labels, selected, as_known=True)
    expected = PULoss(0.5)(scores, labels | selected)
    torch.testing.assert_close(ours, expected)
    torch.testing.assert_close(*(torch.autograd.grad(loss, scores) for loss in (ours, expected)))
