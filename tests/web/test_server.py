"""Who gets in, and what becomes of an answer, at the real server."""

import re
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

from halfknown import HalfknownError
from halfknown.checking.history import History
from halfknown.web.server import serving
from tests.web.conftest import call, said


def stored(folder):
    return [event.content for event in History(folder).after() if event.kind == "answer"]


def test_only_its_user_gets_in(serve, papers):
    review, address = serve(papers)
    root, port = address.rsplit("/", 2)[0], urlsplit(address).port
    assert urlsplit(address).hostname == "127.0.0.1"
    for path in ("", "state", "history", "decisions.csv", "page.js"):
        assert call(address, path)[0] == call(address, path, Origin=None)[0] == 200
        assert call(f"{root}/", path)[0] == call(f"{root}/{'x' * 32}/", path)[0] == 403
        assert call(address, path, Host=f"other.test:{port}", Origin=None)[0] == 403
        assert call(address, path, Origin="http://other.test")[0] == 403
    for origin in (None, "null", "http://127.0.0.1", f"{root}.other.test"):
        assert call(address, "answer", said(1), Origin=origin)[0] == 403
    assert stored(review.path) == []


def test_a_bad_answer_is_refused(serve, papers):
    review, address = serve(papers)
    of_no_open_row = [said(0), said(150), said("1"), said(True)]
    for sent in [*of_no_open_row, said(1, "no"), said(1, note="x" * 10_001), {}, []]:
        assert call(address, "answer", sent)[0] == 400, sent
    assert stored(review.path) == []


def test_an_answer_that_is_sent_twice_at_once_is_taken_once(serve, papers):
    review, address = serve(papers)
    with ThreadPoolExecutor(4) as threads:
        replies = list(threads.map(lambda _: call(address, "answer", said(1)), range(4)))
    assert [status for status, _ in replies] == [200] * 4
    assert len(stored(review.path)) == 1


def test_two_servers_share_one_history(serve, papers):
    (_, one), (review, other) = serve(papers), serve(papers)
    event = call(one, "answer", said(1))[1]["progress"]["last"]["event"]
    status, content = call(other, "answer", said(1, False))
    assert (status, "was answered yes meanwhile" in content["error"]) == (409, True)
    assert call(other, "answer", said(1, False, seen=event))[0] == 200
    assert call(one, "undo", {"event": event})[0] == 409
    assert [each["positive"] for each in stored(review.path)] == [True, False]


def test_a_port_in_use_is_named(serve, papers):
    review, _ = serve(papers)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with (
            pytest.raises(HalfknownError, match=f"Cannot use port {port}"),
            serving(review, port, []),
        ):
            pass


@contextmanager
def command(*arguments):
    line = [sys.executable, "-m", "halfknown", "review", *map(str, arguments), "--no-browser"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield re.search(r"http\S+", process.stdout.readline())[0]
        finally:
            process.kill()


def test_answers_outlast_a_kill(papers, tmp_path):
    with command(papers["data"], "--label", "label", "--out", tmp_path / "out") as first:
        state = call(first, "state")[1]
        for number in range(8):
            state = call(first, "answer", said(state["row"]["row"], number < 5, f"n{number}"))[1]
    with command(tmp_path / "out") as second:
        assert urlsplit(second).path != urlsplit(first).path
        assert call(second, "progress")[1]["tally"] == "Checked 8 of 147 rows: 5 positive."
        notes = [line["note"] for line in call(second, "history")[1]["lines"]]
        assert notes == [f"n{number}" for number in reversed(range(8))]
