import gzip
import io
import zipfile
from datetime import datetime, time

import openpyxl
import polars as pl
import pytest

from benchmarks.encodings import read_right
from halfknown.core.errors import HalfknownWarning, InputError
from halfknown.features.cells import text_of
from halfknown.tables.formats import delimited
from halfknown.tables.formats import source as limits
from halfknown.tables.formats.options import FileOptions, Request
from halfknown.tables.formats.table import read_table

TEXT = 'id,note\n007,"a, b"\n008,\n'
CELLS = {"id": ["007", "008"], "note": ["a, b", None]}
ROWS = "".join(f"r{n},{n % 3},{n}.5\n" for n in range(9))
NINE = "id,n,x\n" + ROWS


def read(content, expected=(), **options):
    data = content.encode() if isinstance(content, str) else content
    table = read_table(data, Request("t", FileOptions(**options), expected))
    return {name: text_of(cells).to_list() for name, cells in table.columns.items()}


def zipped(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def saved(write):
    write(content := io.BytesIO())
    return content.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return saved(book.save)


def short(value):
    return str(value)[:30] if isinstance(value, str) else "bytes"


@pytest.mark.parametrize(
    "content",
    [
        *(TEXT.encode(e) for e in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32")),
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        gzip.compress(TEXT.encode()),
        zipped({"data/t.csv": TEXT, "__MACOSX/._t.csv": "", "README.txt": ""}),
        "id;note\n007;a, b\n008;\n",
        'id;note\n="007";a, b\n="008";\n',
        "sep=~\nid~note\n007~a, b\n008~\n",
        'id, note\n007, "a, b"\n008, \n',
        "\nid\t note\n007\ta, b \n\n008\t\n\t\n",
        ";;;\n;id;note;\n;007;a, b;\n;008;;\n",
        '{"id": "007", "note": "a, b"}\n{"id": "008"}\n',
        '{"data": [{"id": "007", "note": "a, b"}, {"note": null, "id": "008"}]}',
        saved(pl.DataFrame(CELLS).write_parquet),
        saved(pl.DataFrame(CELLS).write_ipc),
        saved(pl.DataFrame(CELLS).write_ipc_stream),
        workbook(data=[[], [], [], [None, "id", "note"], [None, "007", "a, b"], [None, "008"]]),
    ],
    ids=short,
)
def test_usual_files_read_the_same(content):
    assert read(content) == CELLS


@pytest.mark.parametrize(
    ("word", "encoding"),
    [
        ("Männlich", "cp1252"),
        ("café", "cp1252"),
        ("Tromsø", "cp1252"),
        ("£5", "cp1252"),
        ("5 €", "cp1252"),
        ("Größe;Länge", "cp1252"),
        ("Zürich Málaga München", "cp1252"),
        ("İstanbul Muğla Eskişehir", "cp1254"),
        ("東京都です", "cp932"),
    ],
)
def test_code_pages_are_guessed_aloud(word, encoding):
    content = f"a,b\n{word},1\n".encode(encoding)
    with pytest.warns(HalfknownWarning, match=encoding):
        assert read(content)["a"] == [word]
    assert read(content, encoding=encoding)["a"] == [word]


@pytest.mark.parametrize(("word", "encoding"), [("Gdańsk Wrocław", "cp1250"), ("Москва", "cp1251")])
def test_another_code_page_shows_in_the_warning_and_reads_right_when_named(word, encoding):
    content = f"a,b\n{word},1\n".encode(encoding)
    with pytest.warns(HalfknownWarning, match="which gives '.+'; if that is wrong.*`encoding`"):
        read(content)
    assert read(content, encoding=encoding)["a"] == [word]


@pytest.mark.parametrize("expected", [(), ["ID"]])
@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Sales; by region\n\n" + NINE, "header.*row 3"),
        ("Exported,2024-01-31\nBy,Ann\n" + NINE, "header.*row 3"),
        ("Who,What,\n" + NINE, "header.*row 2"),
        ("id,n,x\n,kg,m\n" + ROWS, "units"),
        (NINE + "Total,9,40.5\n", "totals"),
        (NINE + ",9,40.5\n", "totals"),
        (NINE + "Summe:,,40.5\n\nConfidential\nPage 1\n", "totals"),
        (NINE + "(9 rows affected)\n", "notes"),
        (NINE + "id,n,x\n", "recurs"),
    ],
    ids=short,
)
def test_what_surrounds_the_data_is_left_out_aloud(content, message, expected):
    with pytest.warns(HalfknownWarning, match=message):
        assert read(content, expected) == read(NINE)


@pytest.mark.parametrize(
    "content",
    [
        NINE + "r9,,\n",
        NINE + ",1,2.5\n",
        "id,n,x\nr,NA,NA\n" + ROWS,
        "id,n,x\n" + ROWS.replace("r8", "Total") + "Total,1,1.5\n",
        ",a,b\n" + "".join(f"r{n},x,y\n" for n in range(10)),
        NINE + "r9,1,id\n",
        "name,2019,2020\n" + ROWS + "r9,1,1\n",
    ],
    ids=short,
)
def test_odd_rows_of_data_are_kept(content):
    assert {len(cells) for cells in read(content).values()} == {10}


def test_a_value_that_equals_an_expected_name_makes_no_header():
    assert read(NINE, ["r3"]) == read(NINE)


def test_subtotals_are_pointed_out():
    with pytest.warns(HalfknownWarning, match="totals or notes|'North Total'") as caught:
        read("id,n,x\nNorth Total,1,1\n" + ROWS + "Grand Total,10,41.5\n")
    assert len(caught) == 2


def test_flags_override_the_layout():
    assert read(NINE + "Total,9,1\n", footer_rows=0)["id"][-1] == "Total"
    assert read(NINE, footer_rows=8)["id"] == ["r0"]
    assert read(ROWS, header_row=0)["column 3"] == read(NINE)["x"]
    assert read("a,b,c\n" + NINE, header_row=2) == read(NINE)
    assert read("a:b,c\n1:2,3\n", separator=":") == {"a": ["1"], "b,c": ["2,3"]}


def test_decimal_commas_are_not_taken_for_separators():
    assert read("Weight, kg;Height, m\n1,5;2,5\n")["Height, m"] == ["2,5"]


def test_spaces_can_separate():
    assert read(NINE.replace(",", "  ")) == read(NINE)


def test_stray_quotes_and_line_breaks():
    assert read('a,b\n5" disk,1\n"big" one,2\n')["a"] == ['5" disk', "big one"]
    assert read('a,b\r\n1,"x,\r\ny"\r\n')["b"] == ["x,\ny"]
    assert read('a\tb\n"x\t1\ny\t2\n')["a"] == ['"x', "y"]


@pytest.mark.parametrize(
    ("content", "names", "message"),
    [
        ("a, a ,a (2)\n1,2,3\n", ["a", "a (3)", "a (2)"], "several columns"),
        ("a\tb\nr1\t1\t2\nr2\t3\t4\n", ["column 1", "a", "b"], "one name short"),
        ("a,b,c\n1,2\n1,2,3\n", ["a", "b", "c"], "Row 2.*fewer cells"),
    ],
)
def test_irregular_headers_and_rows(content, names, message):
    with pytest.warns(HalfknownWarning, match=message):
        assert list(read(content)) == names


def test_a_large_file_may_turn_irregular_late(monkeypatch):
    monkeypatch.setattr(delimited, "SMALL", 50)
    assert read(NINE + "r9,007,NA\n")["x"][-2:] == ["8.5", "NA"]
    assert read(NINE + '5" disk,1,1\n')["id"][-1] == '5" disk'
    assert read(NINE + "r9,1,1\rr10,1,1\r")["id"][-1] == "r10"
    with pytest.warns(HalfknownWarning, match="fewer cells"):
        read(NINE + "r9,1")
    with pytest.raises(InputError, match=r"Row 11.*more cells"):
        read(NINE + "r9,1,2,5\n")


def test_workbook_cells_keep_their_values():
    row = [1e-12, 1234567890123456, "007", True, datetime(2024, 1, 31), time(8, 30), "#DIV/0!"]
    cells = read(workbook(data=[list("abcdefg"), row]))
    assert [column[0] for column in cells.values()] == [
        *("1e-12", "1234567890123456", "007", "true", "2024-01-31", "08:30:00", None)
    ]


def test_the_sheet_is_the_one_with_the_expected_names():
    content = workbook(notes=[["a", "b"]] + [[1, 2]] * 3, data=[["id", "y"], ["r1", 1]])
    with pytest.warns(HalfknownWarning, match="only 'data'"):
        assert read(content, ["Y"]) == read(content, sheet="DATA") == read(content, sheet="3")
    with pytest.warns(HalfknownWarning, match="only 'notes'"):
        read(content)
    with pytest.raises(InputError, match="no sheet 'x'"):
        read(content, sheet="x")


def test_nested_values_become_columns():
    cells = read('{"id": 12345678901234567890123, "at": {"city": "Oslo"}, "tags": ["a"]}')
    assert cells == {"id": ["12345678901234567890123"], "at.city": ["Oslo"], "tags": ['["a"]']}
    frame = pl.DataFrame({"v": [[0.5, 1.5]], "at": [{"city": "Oslo"}]})
    assert list(read(saved(frame.write_parquet)).values()) == [["0.5"], ["1.5"], ["Oslo"]]


def far_corner():
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    return saved(book.save)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("a,b\n1,2,3\n", "Row 2.*more cells"),
        ('a,b,c\n1,"x,2\n3,y,4\n5,"z,z",6\n', "unclosed quote in row 2"),
        ('{"a": 1}\n{"a": \n', "Line 3"),
        ('{"a": ' * 5000, "nested too deeply"),
        ('{"a": "\\ud800"}', "not Unicode"),
        ("1 1:2\nx\n", "svmlight"),
        ("1 999999999:1\n", "limit is 20,000,000"),
        ("<html><table>", "web page"),
        (bytes(range(256)) * 4, "not a table"),
        (gzip.compress(TEXT.encode())[:-9], "Cannot read"),
        (zipped({"a.csv": TEXT, "b.csv": TEXT}), "'a.csv', 'b.csv'"),
        (zipped({"xl/workbook.xml": "<"}), "as a workbook"),
        (saved(pl.DataFrame(CELLS).write_parquet)[:-9], "as Parquet"),
        ("a," * 20_001, "limit is 20,000"),
        ("a,b\n1," + "x" * 1_000_001, "cell of over"),
        (far_corner(), "unpacks to more"),
    ],
    ids=short,
)
def test_unreadable_files(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize("pack", [gzip.compress, lambda data: zipped({"t.csv": data})])
def test_a_bomb_is_refused(monkeypatch, pack):
    monkeypatch.setattr(limits, "_ALWAYS_UNPACKED", 1000)
    with pytest.raises(InputError, match="unpacks to more"):
        read(pack(b"0" * 10**6))


@pytest.mark.filterwarnings("ignore:.*is not UTF-8")
@pytest.mark.parametrize("name", ["cp1252", "utf-8", "utf-16", "utf-16-le", "utf-32"])
def test_what_excel_saves_reads_right_wherever_the_accents_stand(name):
    assert all(read_right(name))
