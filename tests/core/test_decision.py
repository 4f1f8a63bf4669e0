import numpy as np
import pytest

from halfknown.core.decision import DecisionRule

NAMES = np.array(["a", "b"])
LOG_ODDS = np.array([-1.0, 0.0, 2.0])


@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize(("kind", "scores"), [("binary", LOG_ODDS), ("tags", LOG_ODDS[:, None])])
def test_one_column_predicts_its_likelier_value(kind, scores, positive):
    rule = DecisionRule(kind, NAMES, positive)
    proba = rule.predict_proba(scores)
    assert proba[:, positive] == pytest.approx(1 / (1 + np.exp(-LOG_ODDS)))
    assert rule.decision_function(scores) == pytest.approx(np.log(proba[:, 1] / proba[:, 0]))
    assert (rule.predict(scores) == NAMES[proba.argmax(axis=1)]).all()


@pytest.mark.parametrize("positive", [0, 1])
def test_a_row_at_the_cutoff_is_flagged(positive):
    predicted = DecisionRule("binary", NAMES, positive, cutoff=-1.0).predict(np.array([-1.1, -1.0]))
    assert (predicted == NAMES[positive]).tolist() == [False, True]


def test_classes_compete_and_tags_do_not():
    scores = np.array([[1.0, 2.0], [-1.0, -3.0]])
    classes, tags = DecisionRule("classes", NAMES), DecisionRule("tags", NAMES)
    assert classes.predict(scores).tolist() == ["b", "a"]
    assert classes.decision_function(scores).tolist() == [1, -2]
    assert classes.predict_proba(scores).sum(axis=1) == pytest.approx(1)
    assert tags.predict(scores).tolist() == [[1, 1], [0, 0]]
    assert (tags.decision_function(scores) == scores).all()
