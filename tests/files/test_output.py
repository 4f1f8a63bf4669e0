from pathlib import Path

import pytest

from halfknown.files.output import check_folder, write_files
from halfknown.problem.errors import InputError


def test_a_failed_write_leaves_the_earlier_results(tmp_path, monkeypatch):
    write_files(tmp_path, {"a": b"old", "b": b"old"})
    write = Path.write_bytes

    def full_disk(path, content):
        if path.name == "b":
            raise OSError(28, "No space left on device")
        write(path, content)

    monkeypatch.setattr(Path, "write_bytes", full_disk)
    with pytest.raises(InputError, match="No space"):
        write_files(tmp_path, {"a": b"new", "b": b"new"})
    assert {p.name: p.read_bytes() for p in tmp_path.iterdir()} == {"a": b"old", "b": b"old"}


def test_the_input_is_never_overwritten(tmp_path):
    (source := tmp_path / "scores.csv").touch()
    with pytest.raises(InputError, match="would overwrite"):
        check_folder(tmp_path, ["scores.csv"], [source])
