"""A goal is a design and a stop, which know nothing of each other."""

from halfknown import PUClassifier
from halfknown.checking.designs import Ranked
from halfknown.checking.pool import Pool
from halfknown.checking.state import Goal, ReviewState
from halfknown.checking.statement import statement


class Budget:
    provable = False

    def reached(self, state):
        return len(state.checks) >= 20

    def advice(self, state):
        yield "The budget is spent." if state.done else "Go on."


def test_a_design_goes_with_any_stop(gaussians):
    X, y, truth = gaussians().sample(200)
    pool = Pool.read(PUClassifier(random_state=0), X, y)
    state = ReviewState(pool, Goal("budget", 0.95, Ranked(), Budget()))
    while not state.done:
        state = state.with_answers(c._replace(positive=bool(truth[c.row])) for c in state.ask(10))
    assert [check.depth for check in state.checks] == [*range(20)]
    assert statement(state)[2:] == ["The budget is spent."]
    assert not state.can_prove
