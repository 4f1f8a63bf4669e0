"""The same two papers, as each database writes them."""

import pytest

from halfknown import HalfknownError
from halfknown.tables.formats.options import FileOptions, Request
from halfknown.tables.formats.table import read_table

FILES = {
    "ris": """Provider: a database

TY  - JOUR
T1  - Statins and the heart: 5% fewer
events
AU  - Müller, A.
AU  - Cho, D.
PY  - 2020/03//
JO  - Heart
KW  - statin
KW  - trial
N1  - included
DO  - https://doi.org/10.5555/one
N2  - We found "little" & less.
ER  -
TY  - BOOK
TI  - Sleep
ER  -
""",
    "nbib": """
PMID- 101
TI  - Statins and the heart: 5% fewer
      events
FAU - Müller, A.
AU  - Muller A
FAU - Cho, D.
DP  - 2020 Mar
JT  - Heart
MH  - statin
MH  - trial
AID - S0140 [pii]
AID - 10.5555/one [doi]
AB  - We found "little" & less.

PMID- 102
TI  - Sleep""",
    "wos": """FN Clarivate Analytics Web of Science
VR 1.0
PT J
AF Müller, A.
   Cho, D.
TI Statins and the heart: 5% fewer
   events
SO Heart
DE statin;
   trial
AB We found "little" & less.
PY 2020
DI 10.5555/one
ER

PT B
TI Sleep
ER

EF""",
    "bibtex": r"""% A comment
@string{heart = "Heart"}
@Article{same,
  Title = {Statins and the {heart}: 5\% fewer
           events},
  author = {M{\"u}ller, A. and Cho, D.},
  journal = heart, year = 2020, keywords = {statin; trial},
  doi = "10.5555/one",
  abstract = {We found "little" & \emph{less}.}
}
@book{same, title = {Sleep}}
""",
}
FIRST = {
    "title": "Statins and the heart: 5% fewer events",
    "abstract": 'We found "little" & less.',
    "authors": "Müller, A.; Cho, D.",
    "year": "2020",
    "journal": "Heart",
    "keywords": "statin; trial",
    "doi": "10.5555/one",
}


def read(data, *expected):
    return read_table(data, Request("refs.txt", FileOptions(), expected))


@pytest.mark.parametrize("kind", FILES)
@pytest.mark.parametrize(
    ("end", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r", "utf-16")]
)
def test_every_format_gives_the_same_table(kind, end, encoding):
    table = read(FILES[kind].replace("\n", end).encode(encoding))
    assert table.about["format"] == kind
    assert {name: table.columns[name][0] for name in FIRST} == FIRST
    assert [table.columns[name][1] for name in FIRST] == ["Sleep", *[None] * 6]


def test_another_tag_is_a_column_once_it_is_named():
    data = FILES["ris"].encode()
    assert "N1" not in read(data).columns
    assert read(data, "n1").columns["N1"].to_list() == ["included", None]
    labelled = read_table(data, Request("a", FileOptions(), ["KW"], ["KW"]))
    assert ("KW" in labelled.columns, "keywords" in labelled.columns) == (True, False)


def test_latex_that_cannot_be_followed_stays():
    table = read(rb"@book{a, title = {\href{x}{Sleep} well}}")
    assert "Sleep well" in table.columns["title"][0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (FILES["ris"].removesuffix("ER  -\n"), "Record 2 of refs.txt lacks its last line"),
        (FILES["ris"].replace("ER  -\n", "", 1), "Record 1 of"),
        (FILES["wos"][:-8], "Record 2 of"),
        (FILES["bibtex"][:-3], "entry at line 11 of refs.txt lacks a brace"),
    ],
)
def test_no_record_is_lost_in_silence(text, message):
    with pytest.raises(HalfknownError, match=message):
        read(text.encode())


def test_a_table_may_hold_a_reference_in_a_cell():
    table = read(b'id,source\n1,"see\nTY  - JOUR\nTI  - Sleep\nER  -"\n2,none\n')
    assert list(table.columns) == ["id", "source"]


@pytest.mark.parametrize(
    "data",
    [
        b"%PDF-1.7\n1 0 obj\n",
        b"\x89PNG\r\n\x1a\n",
        b"SQLite format 3\0",
        b"%0 Journal Article\n%T Sleep\n",
        b"Notes\n"
        + b"".join(
            b"we met again on the day" + b", and it was all as before" * (n % 3) + b"\n"
            for n in range(30)
        ),
    ],
)
def test_what_is_no_table_is_refused_as_that(data):
    with pytest.raises(HalfknownError, match=r"refs\.txt is not a table, as it"):
        read(data)
