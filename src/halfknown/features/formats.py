"""How a column is written. It is plain JSON data, which a model file keeps to read new rows by."""

from collections.abc import Mapping
from typing import Any, Literal, NotRequired, TypedDict, get_args

from halfknown.core.errors import InputError, listing

ColumnType = Literal["number", "date", "category", "text"]
DateOrder = Literal["dmy", "mdy", "ymd"]
SPARSE = "(svmlight)"  # the one entry in the formats of a sparse matrix


class ColumnFormat(TypedDict):
    type: ColumnType
    missing: NotRequired[list[str]]  # codes for a missing value, such as -9999
    # Of numbers and dates:
    written: NotRequired[str]  # the decimal mark, or the order of day, month and year
    unit: NotRequired[str]  # what stands beside the digits, such as % or kg
    range: NotRequired[list[float]]
    whole_days: NotRequired[bool]
    # Of categories and text:
    digits: NotRequired[int]  # of codes such as 01067, whose zeros a spreadsheet drops
    keeps_na: NotRequired[bool]  # NA is Namibia or North America here, not a missing value
    values: NotRequired[list[str]]  # commonest first; other spellings of them are slips
    closed: NotRequired[bool]  # those values fill nearly every cell, unlike in free text
    embedding: NotRequired[dict[str, Any]]  # the pretrained model that the column went through
    width: NotRequired[int]  # of a sparse matrix


Formats = dict[str, ColumnFormat]


def well_formed(formats: Any) -> bool:
    return isinstance(formats, dict) and all(
        isinstance(name, str) and isinstance(form, dict) and _is_column_format(form)
        for name, form in formats.items()
    )


def _is_column_format(form: dict[str, Any]) -> bool:
    lists, ends = (
        [form.get(key, []) for key in ("values", "missing")],
        form.get("range", [0.0, 0.0]),
    )
    return (
        form.get("type") in get_args(ColumnType)
        and all(isinstance(form.get(key, ""), str) for key in ("written", "unit"))
        and all(
            type(form.get(key, 1)) is int and 0 < form.get(key, 1) < 2**31
            for key in ("digits", "width")
        )
        and all(isinstance(each, list) and all(isinstance(v, str) for v in each) for each in lists)
        and (isinstance(ends, list) and list(map(type, ends)) == [float, float])
        and isinstance(form.get("embedding", {}), dict)
    )


def checked_types(setting: str, types: Any) -> dict[Any, Any]:
    """The types that a user gave, by column."""
    if types is None:
        return {}
    if not isinstance(types, Mapping) or any(k not in get_args(ColumnType) for k in types.values()):
        raise InputError(
            f"{setting} is {types!r}; give a dict such as {{'zip': 'category'}}, with types among "
            f"{listing(get_args(ColumnType))}."
        )
    return dict(types)
