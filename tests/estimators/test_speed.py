"""Threads and the time limit. Nothing here is timed."""

import threading

import numpy as np
import pytest
from threadpoolctl import threadpool_info

from halfknown import MulticlassPUClassifier, PUClassifier, hide_labels
from halfknown.core import threads
from halfknown.core.errors import HalfknownWarning, InputError
from halfknown.learners.ensemble import Member


@pytest.fixture(autouse=True)
def _four_cores(monkeypatch):
    monkeypatch.setattr(threads, "cpu_count", lambda: 4)


@pytest.mark.parametrize(("n_jobs", "due"), [(None, 1), (3, 3), (9, 4), (-1, 4), (-2, 3), (-9, 1)])
def test_jobs_are_counted_as_in_scikit_learn_but_never_exceed_the_cores(n_jobs, due):
    assert threads.count(n_jobs) == due


def test_work_runs_side_by_side_and_the_libraries_start_no_threads():
    meeting = threading.Barrier(2, timeout=20)
    with threads.working(2):
        assert sorted(threads.each(lambda _: meeting.wait(), "ab")) == [0, 1]
        assert {i["num_threads"] for i in threadpool_info() if i["user_api"] == "blas"} == {1}


def test_the_binary_result_is_the_same_for_any_number_of_jobs(gaussians, monkeypatch, capfd):
    monkeypatch.setattr("halfknown.learners.ensemble.BATCH_SIZE", 200)
    X, y, _ = gaussians().sample(600)
    one, three = (PUClassifier(n_jobs=n, random_state=0).fit(X, y) for n in (1, 3))
    np.testing.assert_array_equal(one.hidden_proba_, three.hidden_proba_)
    np.testing.assert_array_equal(one.predict_proba(X), three.predict_proba(X))
    assert capfd.readouterr() == ("", ""), "LightGBM must be silent in every thread"


def test_the_multiclass_result_is_the_same_for_any_number_of_jobs(gaussians):
    X, _, truth = gaussians().sample(300)
    y = hide_labels(truth.astype(int), keep=15, per_class=True, random_state=0)
    one, three = (MulticlassPUClassifier(n_jobs=n, random_state=0).fit(X, y) for n in (1, 3))
    np.testing.assert_array_equal(one.predict_proba(X), three.predict_proba(X))


@pytest.mark.parametrize(("limit", "kept"), [(0.5, 1), (3.5, 3)])
def test_a_time_limit_leaves_a_calibrated_model_and_names_what_is_missing(
    gaussians, monkeypatch, limit, kept
):
    """On a clock by which every learner takes one second."""
    now = [0]
    monkeypatch.setattr("halfknown.learners.cross_fitting.monotonic", lambda: now[0])

    def finish(*parts):
        now[0] += 1
        return Member(*parts)

    monkeypatch.setattr("halfknown.learners.cross_fitting.Member", finish)
    X, y, truth = gaussians().sample(1000)
    with pytest.warns(HalfknownWarning, match=f"left out {7 - kept} of.*graph; boosting"):
        model = PUClassifier(time_limit=limit, random_state=0).fit(X, y)
    assert [learner["name"] for learner in model.learners_] == ["forest", "splines", "kernel"][
        :kept
    ]
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(truth.mean(), abs=0.05)
    assert model.hidden_proba_[y == 0].sum() == pytest.approx(model.hidden_positives_)


@pytest.mark.parametrize(
    "setting", [{"n_jobs": 0}, {"n_jobs": 1.5}, {"time_limit": 0}, {"time_limit": "1m"}]
)
def test_bad_settings_are_named(gaussians, setting):
    X, y, _ = gaussians().sample(200)
    with pytest.raises(InputError, match=next(iter(setting))):
        PUClassifier(**setting).fit(X, y)


def test_the_same_threads_serve_one_piece_of_work_after_another(monkeypatch):
    monkeypatch.setattr(threads, "cpu_count", lambda: 2)
    used = set()
    for _ in range(5):
        with threads.working(2):
            used.update(threads.each(lambda _: threading.current_thread(), range(8)))
    assert 1 <= len(used) <= 2
