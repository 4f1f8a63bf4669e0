import io

import pytest
import torch

from halfknown.core.errors import InputError
from halfknown.torch import PositiveSelector

LABELS = torch.tensor([1, 1, 0, 0, 0, 0, 0, 0, 0, 0])
SCORES = torch.tensor([9.0, 8, 1, 5, 3, 7, 0, 6, 2, 4])


@pytest.mark.parametrize(("sampling", "full"), [("censoring", 3), ("case-control", 4)])
def test_it_picks_the_best_unlabeled_rows_until_u_should_hold_no_more(sampling, full):
    selector = PositiveSelector(LABELS, 0.5, n_select=2, sampling=sampling)
    assert not selector(torch.arange(10)).any()
    selector.update(SCORES[:, None].bfloat16().requires_grad_())
    assert selector(torch.tensor([7, 0, 3, 5])).tolist() == [True, False, False, True]
    selector.update(SCORES)
    selector.update(SCORES)
    assert selector.rows.tolist() == [5, 7, 3, 9][:full]


def test_scores_may_come_in_any_order_and_twice():
    selector = PositiveSelector(LABELS, 0.5, n_select=2)
    rows = torch.tensor([9, 8, 7, 6, 5, 4, 3, 2, 5, 9])
    selector.update(torch.cat([SCORES[rows[:-2]], torch.tensor([-7.0, 4.0])]), rows)
    assert selector.rows.tolist() == [7, 3]


def test_each_class_gets_its_own_rows():
    selector = PositiveSelector([0, 1, -1, -1, -1, -1], [0.5, 0.5], n_select=1)
    selector.update(torch.tensor([[9.0, 0], [0, 9], [0, 2], [5, 5], [3, 0], [1, 0]]))
    assert selector(torch.arange(6)).tolist() == [-1, -1, 1, -1, 0, -1]


def test_its_state_travels_with_a_model_that_holds_it():
    def model(labels=LABELS):
        return torch.nn.ModuleDict({"selector": PositiveSelector(labels, 0.7, n_select=2)})

    first, second, file = model(), model(), io.BytesIO()
    second.load_state_dict(first.state_dict())
    first.selector.update(-SCORES)
    torch.save(first.state_dict(), file)
    second.load_state_dict(torch.load(io.BytesIO(file.getvalue()), weights_only=True))
    second.selector.update(SCORES)
    assert second.selector.rows.tolist() == [6, 2, 5, 7]
    with pytest.raises(InputError, match="other labels"):
        model(LABELS.flip(0)).load_state_dict(first.state_dict())
    with pytest.raises(InputError, match="more than this prior leaves room for"):
        PositiveSelector(LABELS, 0.3, n_select=2).load_state_dict(first.selector.state_dict())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: PositiveSelector(LABELS, 0.1, n_select=1), "already labelled positive"),
        (lambda _: PositiveSelector(LABELS * 2, 0.5, n_select=1), "1 or True"),
        (lambda _: PositiveSelector(["yes", "no"], 0.5, n_select=1), "1 or True"),
        (lambda _: PositiveSelector(LABELS * 0, 0.5, n_select=1), "needs labelled rows"),
        (lambda selector: selector.update(SCORES[:4]), r"\(10, 1\) is due"),
        (lambda selector: selector.update(SCORES[:4], torch.arange(4)), "6 unlabeled rows have no"),
        (lambda selector: selector.update(SCORES, torch.arange(1, 11)), "from 0 to 9"),
        (lambda selector: selector.update(SCORES / 0), "NaN or infinite"),
        (lambda selector: selector(SCORES), "their numbers in the training set"),
    ],
)
def test_unusable_input(call, message):
    with pytest.raises(InputError, match=message):
        call(PositiveSelector(LABELS, 0.5, n_select=2))


def test_picked_afresh_a_row_can_drop_out():
    selector = PositiveSelector([1, 0, 0, 0, 0, 0, 0, 0], prior=0.5, n_select=2, afresh=True)
    selector.update(torch.arange(8.0))
    assert selector.rows.tolist() == [7, 6]
    selector.update(-torch.arange(8.0))
    assert selector.rows.tolist() == [1, 2, 3]
