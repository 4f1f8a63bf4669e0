import os
import unicodedata
from pathlib import Path

import polars as pl
import pytest

from halfknown.core.errors import HalfknownWarning, InputError
from halfknown.tables.formats.folder import Folder, medium_of
from halfknown.tables.formats.options import FileOptions
from halfknown.tables.id_list import IdList, as_paths_in


def folder_of(root, files):
    for name, content in (files if isinstance(files, dict) else dict.fromkeys(files, b"")).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    return Folder.at(root)


def test_hidden_files_pass_in_silence_and_strays_are_listed(tmp_path):
    hidden = [".DS_Store", "._a.jpg", ".git/b.png", "Thumbs.db", "__MACOSX/c.png"]
    images = ["Unlabeled/d.png", "a.JPG", "cats/2020/b.webp"]
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "gone.png").symlink_to(tmp_path / "nothing")
    folder = folder_of(tmp_path, [*hidden, *images, "a.txt", "e.heic"])
    folder.keep_only(medium_of([folder]))
    columns = folder.table("image").columns
    assert columns["path"].to_list() == images
    assert columns["subfolder"].to_list() == [None, None, "cats"]
    with pytest.warns(HalfknownWarning) as caught:
        skipped = folder.report_skipped()
    assert [Path(entry["path"]).name for entry in skipped] == ["a.txt", "e.heic", "gone.png"]
    assert len(caught) == 2


def test_a_link_that_cannot_be_followed_is_skipped(tmp_path):
    (tmp_path / "far.png").symlink_to("x" * 300)
    folder = folder_of(tmp_path, ["a.png"])
    assert (folder.files, list(folder.skipped)) == ([Path("a.png")], [Path("far.png")])


def test_the_medium_goes_by_the_files(tmp_path):
    captioned = folder_of(tmp_path / "a", ["1.png", "1.txt", "README.md"])
    posts = folder_of(tmp_path / "b", ["1", "2.txt", "3.eml", "logo.png"])
    assert (medium_of([captioned]), medium_of([posts])) == ("image", "text")
    with pytest.raises(InputError, match="two folders of one kind"):
        medium_of([captioned, posts])
    with pytest.raises(InputError, match=r"'1\.csv' is neither .* the path of a table"):
        medium_of([folder_of(tmp_path / "c", ["1.csv"])])
    with pytest.raises(InputError, match="holds no file that can be used;"):
        medium_of([folder_of(tmp_path / "d", [".keep"])])


def test_texts_in_any_encoding(tmp_path):
    text = "Café crème à Noël\nfür später"
    codes = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
    files = {f"{code}.txt": text.replace("\n", "\r\n").encode(code) for code in codes}
    files["mac.txt"] = unicodedata.normalize("NFD", text).replace("\n", "\r").encode()
    folder = folder_of(tmp_path, {**files, "blank.txt": b" \n", "program": bytes(range(256))})
    with pytest.warns(HalfknownWarning, match=r"cp1252\.txt is not UTF-8 and was read as cp1252"):
        assert folder.read_texts(None) == [text] * 5
    assert folder.skipped == {Path("blank.txt"): "is empty", Path("program"): "is not plain text"}
    with pytest.raises(InputError, match="no encoding 'latin-99'"):
        folder.read_texts("latin-99")


def test_a_name_that_is_not_utf8(tmp_path):
    try:
        folder = folder_of(tmp_path, [os.fsdecode(b"caf\xe9.png")])
    except (OSError, UnicodeError):
        pytest.skip("this file system has only Unicode names")
    assert folder.table("image").columns["path"].to_list() == [r"caf\xe9.png"]


PATHS = pl.Series(["a/my cat, 1.jpg", "a/x.jpg", "b/x.jpg", "photos/y.jpg"])


@pytest.mark.parametrize(
    "line",
    [
        "a/my cat, 1.jpg",
        "./a/my cat, 1.jpg",
        r"C:\Users\me\photos\a\my cat, 1.jpg",
        "My Cat, 1.JPG",
        "my cat, 1",
        'path,note\n"a/my cat, 1.jpg",seen',
    ],
)
def test_ways_to_list_a_file(tmp_path, line):
    (tmp_path / "list").write_text(f"{line}\n")
    listed = IdList.read(tmp_path / "list", "path", FileOptions(), whole_lines=True).columns[0]
    assert as_paths_in(Path("photos"), PATHS, listed).to_list() == ["a/my cat, 1.jpg"]


def test_a_listed_name_must_be_clear():
    with pytest.raises(InputError, match=r"could be any of 'a/x\.jpg', 'b/x\.jpg'"):
        as_paths_in(Path("photos"), PATHS, pl.Series(["x.jpg"]))
    listed = pl.Series(["photos/photos/y.jpg", "other/y.jpg"])
    assert as_paths_in(Path("photos"), PATHS, listed).to_list() == ["photos/y.jpg", "other/y.jpg"]
