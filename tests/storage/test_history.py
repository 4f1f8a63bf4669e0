"""A review's history opens in every later release.

`histories/1` is a review as format 1 stored it, with every kind of event. It is never written
again. Its data is synthetic.
"""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from halfknown.checking.history import FORMAT, HISTORY, History, StorageError
from halfknown.jobs.reviewing.export import export
from halfknown.jobs.reviewing.folder import open_review
from halfknown.jobs.reviewing.offline import read_sheets

HISTORIES = Path(__file__).parent / "histories"


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_history_of_any_format_opens_whole(version, tmp_path):
    then = shutil.copytree(HISTORIES / str(version), tmp_path / "then")
    with open_review(then / "review", {}) as review:
        kinds = {event.kind for event in review.log.events}
        assert kinds == {"settings", "answer", "undo", "sheet", "proof"}
        assert read_sheets(review) == {}
        assert {answer.author for answer in review.log.answers.values()} == {None}
        assert export(review, "csv").splitlines() == (then / "all.csv").read_bytes().splitlines()
        assert review.settings.goal.recall == 0.6 <= review.state().proven_recall


def test_of_a_write_that_fails_nothing_is_kept(tmp_path):
    def fail():
        with history.writing():
            history.add("answer", {})
            raise KeyboardInterrupt

    (history := History(tmp_path)).add("settings", {"a": "ü"})
    with pytest.raises(KeyboardInterrupt):
        fail()
    assert [(e.number, e.kind, e.content) for e in history.after()] == [(1, "settings", {"a": "ü"})]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (f"PRAGMA user_version = {FORMAT + 1}", "from a later release"),
        ("PRAGMA application_id = 7", "is no history of a review"),
        ("UPDATE events SET content = '{'", "is damaged"),
    ],
)
def test_a_file_that_cannot_be_read_is_named(tmp_path, change, message):
    History(tmp_path).add("settings", {})
    with closing(sqlite3.connect(tmp_path / HISTORY, isolation_level=None)) as file:
        file.execute(change)
    with pytest.raises(StorageError, match=message):
        History(tmp_path).after()


def test_another_file_of_that_name_is_left_alone(tmp_path):
    (tmp_path / HISTORY).write_text("my notes" * 100)
    with pytest.raises(StorageError, match="move it away"):
        History(tmp_path).add("settings", {})
    assert (tmp_path / HISTORY).read_text() == "my notes" * 100
