import pytest
import torch

from halfknown.core.errors import HalfknownWarning, InputError
from halfknown.torch import PositiveSelector, PUBatchSampler, PULoss

ROWS = torch.arange(1003)
KNOWN = ROWS < 45
SCORES = torch.randn(1003, generator=torch.Generator().manual_seed(0)) + 3 * (ROWS < 300)


def counts(mask, batches):
    return {int(mask[batch].sum()) for batch in batches}


def test_every_row_comes_once_and_every_batch_has_its_share_of_p_and_s():
    selector = PositiveSelector(KNOWN, 0.3, n_select=25)
    sampler = PUBatchSampler(KNOWN, 101, selector=selector)
    selector.update(SCORES)
    batches = list(sampler)
    assert len(batches) == len(sampler) == 10
    assert sorted(row for batch in batches for row in batch) == ROWS.tolist()
    assert counts(KNOWN, batches) == {4, 5}
    assert counts(selector(ROWS), batches) == {2, 3}
    assert counts(ROWS >= 0, batches) == {100, 101}


@pytest.mark.parametrize("n_classes", [2, 3])
def test_each_class_is_spread(n_classes):
    labels = torch.where(20 * n_classes > ROWS, ROWS % n_classes, -1)
    batches = list(PUBatchSampler(labels, 101))
    assert [counts(labels == k, batches) for k in range(n_classes)] == [{2}] * n_classes


def test_epochs_differ_and_can_be_repeated():
    sampler, resumed = PUBatchSampler(KNOWN, 101), PUBatchSampler(2 * KNOWN.numpy() - 1, 101)
    first, second = list(sampler), list(sampler)
    resumed.set_epoch(1)
    assert list(resumed) == second != first != list(PUBatchSampler(KNOWN, 101, random_state=1))


def test_weights_undo_the_repeats():
    sampler, loss = PUBatchSampler(KNOWN, 101, min_labeled=45), PULoss(0.3, method="upu")
    batches = list(sampler)
    weighted = [loss(SCORES[b], KNOWN[b], weights=sampler.weights(b)) for b in batches]
    plain = [loss(SCORES[b], KNOWN[b]) for b in batches]
    assert counts(KNOWN, batches) == {45}
    assert abs(sum(weighted) / 10 - loss(SCORES, KNOWN)) < 2e-3
    assert sum(plain) / 10 > loss(SCORES, KNOWN) + 0.3
    assert len(list(sampler)) == 10  # and no warning


def test_it_warns_of_forgotten_weights_and_of_batches_without_positives():
    sampler = PUBatchSampler(KNOWN, 101, min_labeled=20)
    list(sampler)
    with pytest.warns(HalfknownWarning, match=r"weights=sampler\.weights"):
        list(sampler)
    with pytest.warns(HalfknownWarning, match="cannot reach all 101 batches"):
        list(PUBatchSampler(KNOWN, 10))


def test_a_selector_of_other_rows_is_refused():
    with pytest.raises(InputError, match="other labels"):
        PUBatchSampler(KNOWN[1:], 10, selector=PositiveSelector(KNOWN, 0.3, n_select=1))
