import gzip

import pytest

from halfknown.files.table import read_table
from halfknown.problem.errors import InputError

TEXT = 'id,note\n007,"a, b"\n008,\n'


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode(),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("\n", "\r\n").encode(),
        gzip.compress(TEXT.encode()),
        b"id;note\n007;a, b\n008;\n",
        b"\nid\t note\n007\ta, b \n\n008\t\n\t\n",
    ],
)
def test_usual_dialects_read_the_same(tmp_path, content):
    (path := tmp_path / "t.csv").write_bytes(content)
    assert read_table(path).to_dict(as_series=False) == {
        "id": ["007", "008"],
        "note": ["a, b", None],
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"a,b\n", "no rows"),
        (b"a,a\n1,2\n", "several columns named 'a'"),
        (b"a,b\n1,2,3\n", "more cells"),
        (b"a,b\n\xe9,1\n", "UTF-8"),
        (gzip.compress(TEXT.encode())[:-9], "Cannot read"),
    ],
)
def test_unreadable_files(tmp_path, content, message):
    (path := tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_table(path)
