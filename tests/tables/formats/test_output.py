import os
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest

from halfknown.core.errors import InputError
from halfknown.core.writing import INCOMPLETE, scratch_in, write_files
from halfknown.tables.formats.output import check_folder


def test_a_failed_write_leaves_the_earlier_results(tmp_path, monkeypatch):
    write_files(tmp_path, {"a": b"old", "b": b"old"})
    monkeypatch.setattr(os, "fsync", Mock(side_effect=[None, OSError(28, "No space left")]))
    with pytest.raises(InputError, match="No space"):
        write_files(tmp_path, {"a": b"new", "b": b"new"})
    assert {p.name: p.read_bytes() for p in tmp_path.iterdir()} == {"a": b"old", "b": b"old"}


def test_the_input_is_never_overwritten(tmp_path):
    (source := tmp_path / "scores.csv").touch()
    with pytest.raises(InputError, match="would overwrite"):
        check_folder(tmp_path, ["scores.csv"], [source])


def test_nor_is_it_when_it_comes_on_standard_input(tmp_path, monkeypatch):
    (source := tmp_path / "scores.csv").touch()
    with source.open() as file:
        monkeypatch.setattr(sys, "stdin", file)
        with pytest.raises(InputError, match="would overwrite"):
            check_folder(tmp_path, ["scores.csv"], [Path("-")])


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), PermissionError(13, "In use")])
def test_a_set_of_results_is_replaced_as_one(tmp_path, monkeypatch, fault):
    write_files(tmp_path, {"a": b"old", "c": b"old"})
    replace = Path.replace

    def failing(path, target):
        if target.name == "c":
            raise fault
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", failing)
    with pytest.raises((KeyboardInterrupt, InputError)):
        write_files(tmp_path, {"a": b"new", "b": b"new", "c": b"new"})
    assert {p.name: p.read_bytes() for p in tmp_path.iterdir()} == {"a": b"old", "c": b"old"}


def test_a_kill_leaves_the_earlier_results_and_a_later_run_tidies_up(tmp_path):
    write_files(tmp_path, {"a": b"old"})
    script = (
        "import os, pathlib; from halfknown.core.writing import write_files;"
        "os.fsync = lambda _: os._exit(9); write_files(pathlib.Path(), {'a': b'new'})"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 9
    assert (tmp_path / "a").read_bytes() == b"old"
    [staging] = tmp_path.glob(".unfinished-*")
    os.utime(staging, (0, 0))
    write_files(tmp_path, {"a": b"new"})
    assert [path.name for path in tmp_path.iterdir()] == ["a"]


OLD, NEW = {"a": b"old", "c": b"old"}, {"a": b"new", "b": b"new", "c": b"new"}


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_at_no_moment_does_a_folder_mix_two_runs_or_lack_a_file_unnoticed(tmp_path, monkeypatch):
    write_files(tmp_path, OLD, as_set=True)
    replace, moments = Path.replace, []

    def watched(path, target):
        replace(path, target)
        moments.append(files_in(tmp_path))

    monkeypatch.setattr(Path, "replace", watched)
    write_files(tmp_path, NEW, as_set=True)
    assert (len(moments), files_in(tmp_path)) == (5, NEW)
    for files in moments:
        assert b"Run the same command again" in files.pop(INCOMPLETE)
        assert len(set(files.values())) <= 1
        assert "c" not in files or files == NEW


@pytest.mark.parametrize("step", range(5))
@pytest.mark.parametrize("before", [OLD, OLD | {INCOMPLETE: b""}])
def test_ctrl_c_after_any_move_puts_everything_back(tmp_path, monkeypatch, step, before):
    write_files(tmp_path, before)
    replace, steps = Path.replace, iter(range(99))

    def interrupted(path, target):
        replace(path, target)
        if next(steps) == step:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_files(tmp_path, NEW, as_set=True)
    assert files_in(tmp_path) == before


def test_results_are_not_written_in_an_owner_only_folder(tmp_path, monkeypatch):
    """On Windows, that mode makes rights which a file keeps when it is moved out."""
    mkdir, modes, used = os.mkdir, {}, []

    def noting(path, mode=0o777):
        mkdir(path, mode)
        modes[Path(path)] = mode

    monkeypatch.setattr(os, "mkdir", noting)
    write_files(tmp_path, {"a": lambda path: used.append(modes[path.parent]) or path.touch()})
    with scratch_in(tmp_path) as scratch:
        assert (used, modes[scratch]) == ([0o777], 0o700)
