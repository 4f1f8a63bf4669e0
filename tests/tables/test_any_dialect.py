"""A random table, written in a random dialect, reads back equal."""

import csv
import gzip
import io
import random
from datetime import datetime, timedelta

import pytest

from halfknown.tables.formats import delimited
from tests.tables.reading import read_features

WORDS = ["Oslo", "Zürich", "a, b", "c;d", "x|y", "tab\there", 'a "b"', "two\nlines", "Málaga"]
DATES = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%Y/%m/%d"]
MARKS = [("", "."), (",", "."), ("'", "."), ("", ","), (".", ","), ("\xa0", ",")]


def random_column(rng, n_rows, marks, gap):
    """The values, and their spelling. The first value leaves no doubt about the format."""
    kind = rng.choice(["whole", "amount", "date", "word", "code"])
    day, money = rng.choice(DATES), rng.choice(["{}", "{}", "${}", "{} €"])
    first, draw, spell = {
        "whole": (-1, lambda: rng.randrange(-50, 999), str),
        "amount": (
            0.25,
            lambda: rng.randrange(-(10**8), 10**8) / 100,
            lambda x: money.format(f"{x:,.2f}".translate({ord(","): marks[0], ord("."): marks[1]})),
        ),
        "date": (
            datetime(2001, 1, 31),
            lambda: datetime(2020, 1, 1) + timedelta(rng.randrange(2000)),
            lambda moment: moment.strftime(day),
        ),
        "word": ("München", lambda: rng.choice(WORDS), str),
        "code": ("00100", lambda: rng.choice(["01067", "20095", "99999"]), str),
    }[kind]
    values = [first, draw()] + [None if rng.random() < 0.1 else draw() for _ in range(n_rows - 2)]
    return values, [gap if value is None else spell(value) for value in values]


@pytest.mark.filterwarnings("ignore::halfknown.HalfknownWarning")
@pytest.mark.parametrize("seed", range(300))
def test_a_random_table_in_a_random_dialect_reads_back_equal(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    n_rows, marks, gap = rng.randrange(3, 80), rng.choice(MARKS), rng.choice(["", "NA", "#N/A"])
    columns = {f"c{j}": random_column(rng, n_rows, marks, gap) for j in range(rng.randrange(2, 8))}
    ids = [f"{rng.randrange(10**20):022}" for _ in range(n_rows)]
    header = [rng.choice(["{}", " {} "]).format(name) for name in ["id", *columns]]
    rows = [header, *zip(ids, *(spelled for _, spelled in columns.values()), strict=True)]
    if rng.random() < 0.3:
        rows.insert(rng.randrange(1, n_rows), rng.choice([[], [""] * len(header)]))
    rows = rng.choice([[], [], [["Sales, by region"], []], [[]] * 3]) + rows
    rows += rng.choice([[], [], [["Total"] + ["1"] * len(columns)], [[], ["Exported by Ann"]]])
    left, right = ([""] * (rng.random() < 0.2) for _ in range(2))
    separator, end = rng.choice(",;\t|"), rng.choice(["\n", "\r\n", "\r"])
    text = io.StringIO(newline="")
    text.write(f"sep={separator}{end}" * (rng.random() < 0.1))
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    for row in rows:
        csv.writer(line := io.StringIO(), delimiter=separator, quoting=quoting).writerow(
            [*left, *row, *right]
        )
        text.write(line.getvalue().removesuffix("\r\n") + end)
    data = text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    (path := tmp_path / "t").write_bytes(gzip.compress(data) if rng.random() < 0.1 else data)
    monkeypatch.setattr(delimited, "SMALL", rng.choice([1000, delimited.SMALL]))

    dataset = read_features(path, {"id": "ID"})

    assert dataset.roles.ids(dataset.cells).to_list() == ids
    assert dataset.features.to_dict(as_series=False) == {n: c[0] for n, c in columns.items()}
