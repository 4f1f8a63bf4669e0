"""On real workers: separate processes, which talk to their scheduler over loopback."""

import os
import signal
import threading
from functools import partial
from pathlib import Path

import dask
import dask.array
import dask.dataframe as dd
import numpy as np
import polars as pl
import pytest
from distributed import Client, LocalCluster
from polars.testing import assert_frame_equal

from halfknown import NeuralPUClassifier, PUClassifier
from halfknown.core import executors as module
from halfknown.core import threads

LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
}


@pytest.fixture(scope="module")
def client():
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK)
    with cluster, Client(cluster, set_as_default=False) as client:
        yield client


def test_fit_and_predictions_take_dask_frames(bench, client):
    frame, truth = bench.table(6_000)
    frame = frame.drop("day").to_pandas().assign(no=~truth & (np.arange(6_000) % 20 == 0))
    bench.sizes(most=(200, 100, 1_000))

    def fitted(n_partitions, scheduler):
        whole = dd.from_pandas(frame, npartitions=n_partitions)
        whole = whole[~whole["n"].between(3_000, 3_999)]  # one partition is empty
        X = whole[["x", "z", "town"]].astype({"town": "category"})
        with dask.config.set(scheduler=scheduler):
            model = PUClassifier(random_state=0)
            model.fit(X, whole["y"], known_negative=whole["no"], groups=whole["id"])
            return model, *dask.compute(model.predict_proba(X), model.predict(X))

    (model, proba, predicted), (alone, expected, _) = fitted(6, client), fitted(1, "sync")
    kept = np.r_[:3_000, 4_000:6_000]
    assert model.sample_.tolist() == alone.sample_.tolist()
    assert len(model.sample_) == 1_300
    assert (model.hidden_proba_ == 1).tolist() == (frame["y"][kept[model.sample_]] == 1).tolist()
    assert model.prior_ == alone.prior_ == pytest.approx(truth[kept].mean(), abs=0.03)
    assert proba == pytest.approx(expected, abs=1e-5)
    assert proba == pytest.approx(model.predict_proba(frame.iloc[kept]), abs=1e-5)
    assert (predicted == truth[kept]).mean() > 0.95


def test_columns_of_parquet_parts_stay_in_step(bench):
    frame, truth = bench.table(2_000)
    dd.from_pandas(frame.to_pandas(), npartitions=8).to_parquet("parts")
    table = dd.read_parquet("parts").categorize(["town"])
    model = PUClassifier(random_state=0).fit(table[["x", "z"]], table["y"], groups=table["id"])
    predicted = model.predict(table[["x", "z"]])
    assert (predicted.compute() == truth).mean() > 0.95


@pytest.mark.parametrize("on_the_cluster", [False, True])
def test_a_shuffled_frame_keeps_its_labels_and_is_scored_once_persisted(
    bench, client, on_the_cluster
):
    frame = bench.table(1_000)[0].drop("day").to_pandas()
    features, labels = (dd.from_pandas(frame[c], 4) for c in (["id", "x", "z"], ["id", "y"]))
    table = features.merge(labels, on="id")
    with dask.config.set(scheduler=client if on_the_cluster else "threads"):
        model = PUClassifier(random_state=0).fit(table[["x", "z"]], table["y"])
        assert model.predict(frame[frame["y"] == 1]).mean() > 0.9
        assert model.prior_ == pytest.approx(0.2, abs=0.05)
        with pytest.raises(ValueError, match="shuffled"):
            model.predict_proba(table[["x", "z"]])
        table = table.persist()
        proba, rows = model.predict_proba(table[["x", "z"]]).compute(), table.compute()
    assert proba == pytest.approx(model.predict_proba(rows), abs=1e-5)


def test_a_dask_array_is_refused_with_a_cure_that_works(bench):
    frame, truth = bench.table(1_000)
    both = dask.array.from_array(frame.select("x", "z", "y").to_numpy(), chunks=(250, 3))
    with pytest.raises(ValueError, match="from_dask_array"):
        PUClassifier().fit(both[:, :2], both[:, 2])
    X, y = dd.from_dask_array(both[:, :2]), dd.from_dask_array(both[:, 2])
    assert (PUClassifier(random_state=0).fit(X, y).predict(X).compute() == truth).mean() > 0.95


def test_what_would_fetch_or_misalign_a_dask_frame_is_refused(bench):
    frame = dd.from_pandas(bench.table(100)[0].select("x", "y").to_pandas(), npartitions=2)
    X, y = frame[["x"]], frame["y"]
    with pytest.raises(ValueError, match="same partitions"):
        PUClassifier().fit(X, y.compute())
    with pytest.raises(ValueError, match="different rows"):
        PUClassifier().fit(X, y.map_partitions(lambda part: part[::-1]))
    with pytest.raises(ValueError, match="neither sample_weight"):
        PUClassifier().fit(X, y, y)
    with pytest.raises(ValueError, match=r"Only PUClassifier\.fit"):
        NeuralPUClassifier(0.2).fit(X, y)


def test_the_commands_agree_with_one_process_although_a_worker_is_killed(
    bench, client, monkeypatch
):
    bench.table(4_000)[0].write_csv("a.csv")
    bench.sizes(most=(100, 100, 800))
    find, score = "a.csv --label y --id id --keep town --top 99", "score out/model.halfknown a.csv"
    expected, summary = bench.find(find)
    bench.run(f"{score} --out alone.csv")

    def never(*_):
        raise AssertionError("The client has read a piece.")

    monkeypatch.setattr("halfknown.tables.formats.partitions.FilePartition.read", never)
    monkeypatch.setattr("halfknown.jobs.sorting.Dividers.store", never)
    there = f"--scheduler {client.scheduler.address}"
    bench.run(f"{score} {there} --out there.csv")
    assert_frame_equal(pl.read_csv("there.csv"), pl.read_csv("alone.csv"))
    Path("bad.csv").write_text(Path("a.csv").read_text() + "c,1,inf,1,Ulm,2024-01-01,0\n")
    assert "row 4000 (counting from 0)" in bench.refusal(f"find bad.csv --label y {there}")

    pids, killed, report = client.run(os.getpid), [], module.progress.report

    def kill_midway(stage, done, total):
        if stage == "Scoring" and done == 1 and not killed:
            holders = client.has_what()
            killed.append(max(holders, key=lambda worker: len(holders[worker])))
            os.kill(pids[killed[0]], getattr(signal, "SIGKILL", signal.SIGTERM))
        report(stage, done, total)

    monkeypatch.setattr(module.progress, "report", kill_midway)
    scores, again = bench.find(f"{find} {there}", "there")
    assert killed[0] not in client.scheduler_info()["workers"]
    assert_frame_equal(scores, expected)
    assert again == summary


def test_a_cluster_without_workers_and_a_file_that_they_cannot_read(bench, monkeypatch):
    monkeypatch.setattr(module, "_PATIENCE", 0.5)
    bench.table(50)[0].write_csv("a.csv")
    bench.table(50)[0].write_ndjson("a.json")
    with LocalCluster(n_workers=0, **LOOPBACK) as cluster:
        flags = f"--label y --scheduler {cluster.scheduler_address}"
        assert "has no workers" in bench.refusal(f"find a.csv {flags}")
        assert "a.json is not" in bench.refusal(f"find a.json {flags}")


def test_a_task_starts_no_threads_of_its_own(client):
    def thread_names(n_jobs, _):
        with threads.working(n_jobs):
            return {threading.current_thread().name, *threads.each(names, "abcd")}

    def names(_):
        return threading.current_thread().name

    task = partial(thread_names, 2)
    assert [len(found) for found in module.Cluster(client)("", task, [0])] == [1]
