"""JSON Lines, or one JSON array of records."""

import json
import re
from collections.abc import Iterator
from typing import Any

import polars as pl

from halfknown.core.errors import InputError
from halfknown.features.cells import Table, text_of, with_true_numbers
from halfknown.features.names import unique_names
from halfknown.tables.formats.source import check_shape

START = re.compile(rb'\s*(?:(?://|```)[^\r\n]*+\s*)*+(\[\s*)?\{\s*["}]')
_BETWEEN = re.compile(r"(?:[\s,\[\]]++|(?://|```)[^\r\n]*+)*+")
_EXACT = 10**15


def read_records(data: bytes, source: str, encoding: str) -> Table:
    """A nested key is named after its path, as in address.city."""
    text = data.decode()
    try:
        records = list(_records(text, source))
        if len(records) == 1:  # perhaps a wrapper, such as {"data": [...]}
            lists = [v for v in records[0].values() if _is_list_of_records(v)]
            records = lists[0] if len(lists) == 1 else records
        rows = [dict(_flat(record, "")) for record in records]
        keys = list({key: None for row in rows for key in row})
        check_shape(source, len(rows), len(keys), len(data))
        columns = [_column([row.get(key) for row in rows]) for key in keys]
        names = unique_names(pl.Series(keys, dtype=pl.String))
    except InputError:
        raise
    except json.JSONDecodeError as error:
        raise _not_records(source, error.lineno) from None
    except (RecursionError, ValueError, OverflowError):
        raise InputError(
            f"{source} has a value that is nested too deeply, too large or not Unicode; "
            "save it as flat records."
        ) from None
    about = {"format": "json", "encoding": encoding}
    return Table(source, dict(zip(names, columns, strict=True)), about)


def _records(text: str, source: str) -> Iterator[dict[str, Any]]:
    decoder, at = json.JSONDecoder(strict=False), 0
    while (gap := _BETWEEN.match(text, at)) and (at := gap.end()) < len(text):
        record, end = decoder.raw_decode(text, at)
        if not isinstance(record, dict):
            raise _not_records(source, text.count("\n", 0, at) + 1)
        yield record
        at = end


def _not_records(source: str, line: int) -> InputError:
    return InputError(
        f'Line {line} of {source} is not a JSON record such as {{"age": 40}}; correct or remove it.'
    )


def _is_list_of_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, dict) for v in value)


def _flat(record: dict[str, Any], path: str) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{path}{key}.")
        else:
            yield path + key, value


def _column(values: list[Any]) -> pl.Series:
    """Long whole numbers stay text, as an id may have more digits than any number type."""
    text = [
        v if v is None or isinstance(v, str) else json.dumps(v, ensure_ascii=False) for v in values
    ]
    cells = text_of(pl.Series(text, dtype=pl.String))
    exact = [isinstance(v, float) or (type(v) is int and abs(v) < _EXACT) for v in values]
    numbers = cells.cast(pl.Float64, strict=False).set(~pl.Series(exact, dtype=pl.Boolean), None)
    return with_true_numbers(cells, numbers)
