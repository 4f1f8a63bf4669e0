"""Fuzzes the table reader: any bytes must give a table or one of our own errors, and soon.

Needs atheris. The arguments are libFuzzer's:

    python fuzz/tables.py CORPUS_FOLDER -max_total_time=600 -timeout=20
"""

import gzip
import io
import sys
import warnings
from pathlib import Path

import atheris
import polars as pl

with atheris.instrument_imports(include=["halfknown.tables.formats", "halfknown.features"]):
    from halfknown.core.errors import HalfknownError, HalfknownWarning
    from halfknown.features.parsing import Notation, parse_tables
    from halfknown.tables.formats import (
        delimited,
        excel,  # noqa: F401 (or it would be imported too late)
    )
    from halfknown.tables.formats.options import FileOptions, Request
    from halfknown.tables.formats.table import read_table

PLAIN = "id,sum,day,y\n" + "".join(f"00{n},{n}.25,2024-01-1{n},{n % 2}\n" for n in range(8))
TEXTS = [
    PLAIN,
    PLAIN + ",30,,4\n",
    'sep=;\r\nTitle\r\n\r\nid;sum;day\r\n;kg;\r\nä;"1.234,5 €";31.01.24 8:30\r\nTotal;(5%);\r\n',
    'a\tb\ta\n"x\ny"\tNA\t1 Jan 2024 1:05 PM\n5" z\t1,234\t01/02/2024\n\n# end\n',
    '{"id": 1, "a": {"b": [1.5]}, "y": true}\n{"id": "2", "a": null}\n',
    "+1 qid:1 1:0.5 9:1 # a note\n-1 qid:2 2:1\n",
]


def seeds():
    yield from (text.encode(code) for text in TEXTS for code in ("utf-8", "utf-16", "cp1252"))
    yield gzip.compress(PLAIN.encode())
    pl.read_csv(PLAIN.encode(), try_parse_dates=True).write_excel(content := io.BytesIO())
    yield content.getvalue()


def read(data: bytes) -> None:
    delimited.SMALL = 64 if len(data) % 2 else 1 << 21  # so that both parsers get their turn
    try:
        table = read_table(data, Request("input", FileOptions(), ["id"] if len(data) % 3 else []))
        few = dict.fromkeys(list(table.columns)[len(data) % 4 :][:2])  # typing is the slow part
        [columns] = parse_tables([table], few, Notation()).columns
    except HalfknownError:
        return
    assert all(len(cells) == len(table) for cells in columns.values())


if __name__ == "__main__":
    corpus = Path(sys.argv[1])
    corpus.mkdir(exist_ok=True)
    for n, seed in enumerate(seeds()):
        (corpus / f"seed-{n}").write_bytes(seed)
    warnings.simplefilter("ignore", HalfknownWarning)
    atheris.Setup(sys.argv, read)
    atheris.Fuzz()
