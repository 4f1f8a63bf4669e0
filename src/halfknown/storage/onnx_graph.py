"""A compact model as an ONNX graph, from raw columns to the network's log-odds.

Each step repeats one of `features/`, in the same precision. How a cell is spelt is not repeated:
the usual spellings are put through halfknown's own reader, and the graph looks the results up.
"""

from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np
import polars as pl
from onnx import TensorProto, helper, numpy_helper

from halfknown.features.cells import MISSING_IN_TEXT, Table
from halfknown.features.columns import UNUSED, CategoryColumn, DateColumn
from halfknown.features.formats import ColumnFormat
from halfknown.features.missing_codes import CODES, HUGE
from halfknown.features.parsing import Notation, parse_tables
from halfknown.features.schema import Features, Schema
from halfknown.learners.distillation import Student

ML = "ai.onnx.ml"
_DOUBLE, _FLOAT = TensorProto.DOUBLE, TensorProto.FLOAT
_HOLDS = {
    "number": "A number, or NaN where it is missing.",
    "date": "Seconds since the start of 1970, in local time, or NaN where it is missing.",
    "category": "The category as text, which is empty where it is missing.",
}


@dataclass
class Graph:
    """Nodes are added one by one. A value is known by its name, or else is a constant."""

    taken: set[str]  # names that must stay free
    nodes: list[Any] = field(default_factory=list)
    inputs: list[Any] = field(default_factory=list)
    constants: list[Any] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._names = (f"_{j}" for j in count() if f"_{j}" not in self.taken)

    def __call__(
        self, operator: str, *values: Any, name: str | None = None, **settings: Any
    ) -> str:
        inputs = [value if isinstance(value, str) else self._constant(value) for value in values]
        name = name or next(self._names)
        self.nodes.append(helper.make_node(operator, inputs, [name], **settings))
        return name

    def _constant(self, value: Any) -> str:
        name = next(self._names)
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def input(self, name: str, kind: str) -> str:
        holds = TensorProto.STRING if kind == "category" else _DOUBLE
        self.inputs.append(helper.make_tensor_value_info(name, holds, ["rows"], _HOLDS[kind]))
        return name


def add_log_odds(g: Graph, student: Student, schema: Schema) -> str:
    """Shape (rows, outputs)."""
    numbers, codes, formats = [], {}, schema.column_formats
    categories = [n for n, column in schema.columns.items() if isinstance(column, CategoryColumn)]
    for name, column in schema.columns.items():
        if isinstance(column, DateColumn):
            numbers += _date_parts(g, g.input(name, "date"), formats[name])
        elif not isinstance(column, CategoryColumn):
            numbers.append(_without_codes(g, g.input(name, "number"), formats[name]))
        elif column != UNUSED:
            codes[categories.index(name)] = _code(
                g, g.input(name, "category"), column, formats[name]
            )

    # The first layer is a sum over the columns, so each category's part of it is a table.
    (W, b), *layers = (
        (W.astype(float), b.astype(float)) for W, b in student.network.layers(student.network.theta)
    )
    n_codes = schema.n_codes
    blank = Features(
        np.full((1, len(numbers)), np.nan), np.array([n_codes], np.int32) - 1, n_codes, ()
    )
    start = student.inputs(blank, float)
    terms = [b + start[0] @ W]
    for j, code in codes.items():
        each = blank[np.zeros(n_codes[j], dtype=int)]
        each.codes[:, j] = np.arange(n_codes[j])
        terms.append(g("Gather", (student.inputs(each, float) - start) @ W, code))
    if numbers:
        n_dense = student.design.parts(blank).dense.shape[1]
        n_own = len(numbers) + int(student.design.has_missing.sum())
        places = np.r_[:n_own, n_dense : n_dense + len(student.splines.columns)]
        stacked = g("Concat", *(g("Unsqueeze", each, [1]) for each in numbers), axis=1)
        terms.append(
            g("MatMul", g("Sub", _inputs(g, student, stacked), start[:, places]), W[places])
        )
    value = g("Sum", *terms)
    for W, b in layers:
        value = g("Add", g("MatMul", g("Relu", value), W), b)
    return value


def _inputs(g: Graph, student: Student, numbers: str) -> str:
    """The scaled numbers, where they are missing, and their splines."""
    scaler, splines, missing = student.design.numbers, student.splines, g("IsNaN", numbers)
    x = g("Clip", g("Div", g("Sub", numbers, scaler.center), scaler.unit), -1e150, 1e150)
    # Runtimes have asinh in single precision only.
    size = g("Log", g("Add", g("Abs", x), g("Sqrt", g("Add", g("Mul", x, x), 1.0))))
    scaled = g("Div", g("Sub", g("Mul", g("Sign", x), size), scaler.mean), scaler.spread)
    scaled = g("Cast", g("Where", missing, 0.0, g("Clip", scaled, *scaler.limits)), to=_FLOAT)
    flags = g(
        "Gather", g("Cast", missing, to=_FLOAT), np.flatnonzero(student.design.has_missing), axis=1
    )
    rise = g("Sub", g("Gather", scaled, splines.columns, axis=1), splines.starts)
    rise = g("Clip", g("Div", rise, splines.widths), np.float32(0), np.float32(1))
    return g("Cast", g("Concat", scaled, flags, g("Sub", rise, splines.means), axis=1), to=_DOUBLE)


def _date_parts(g: Graph, seconds: str, form: ColumnFormat) -> list[str]:
    """Days since 1970, month, weekday and hour."""

    def times(value: str, length: float) -> str:
        return g("Floor", g("Div", value, float(length)))

    def rest(value: str, length: float) -> str:
        return g("Sub", value, g("Mul", times(value, length), float(length)))

    days = times(seconds, 86_400)
    seconds = g("Mul", days, 86_400.0) if form.get("whole_days") else g("Floor", seconds)
    # The calendar repeats after 400 years, so the month is one of 4,800 that start on known days.
    starts = np.arange(4800).astype("M8[M]").astype("M8[D]").astype(int)
    months = (np.searchsorted(starts, np.arange(146_097), side="right") - 1) % 12 + 1
    day = g("Where", g("IsNaN", days), 0.0, rest(days, 146_097))
    month = g("Gather", months.astype(np.int8), g("Cast", day, to=TensorProto.INT64))
    return [
        g("Div", seconds, 86_400.0),
        g("Add", g("Cast", month, to=_DOUBLE), g("Mul", days, 0.0)),  # which keeps a NaN
        g("Add", rest(g("Add", days, 3.0), 7), 1.0),
        times(rest(seconds, 86_400), 3600),
    ]


def _without_codes(g: Graph, values: str, form: ColumnFormat) -> str:
    """With NaN for whatever stands for a missing value in this column, such as -9999."""
    if not form.keys() & {"missing", "range"}:
        return values
    given = pl.Series(form.get("missing", []), dtype=pl.String).cast(pl.Float64, strict=False)
    tried = pl.Series([HUGE, *sorted(CODES), *given.drop_nulls()], dtype=pl.Float64, strict=False)
    huge, *gaps = _parsed(tried, form).is_null()
    codes = tried[1:].filter(pl.Series(gaps)).to_numpy()
    is_gap = g("GreaterOrEqual", g("Abs", values), HUGE if huge else np.inf)
    if len(codes):
        distance = g("Abs", g("Sub", g("Unsqueeze", values, [1]), codes))
        is_gap = g(
            "Or", is_gap, g("LessOrEqual", g("ReduceMin", distance, axes=[1], keepdims=0), 0.0)
        )
    return g("Where", is_gap, np.nan, values)


def _code(g: Graph, values: str, column: CategoryColumn, form: ColumnFormat) -> str:
    changes = str, str.lower, str.upper, str.title, str.capitalize, lambda v: v.lstrip("0") or "0"
    usual = {change(level) for level in column.levels for change in changes}
    usual |= {shape.format(value) for value in usual for shape in (" {}", "{} ", "{}.", "{}.0")}
    usual |= {"", " ", "True", "False", "true", "false", "TRUE", "FALSE", "1", "0"}
    spellings = pl.Series(sorted({*usual, *MISSING_IN_TEXT, *form.get("missing", ())}))
    codes = column.read("", _parsed(spellings, form))
    known = codes < len(column.levels)
    table = {
        "keys_strings": spellings.filter(known).to_list(),
        "values_int64s": codes[known].tolist(),
    }
    return g("LabelEncoder", values, domain=ML, default_int64=len(column.levels), **table)


def _parsed(cells: pl.Series, form: ColumnFormat) -> pl.Series:
    tables = [Table("", {"cells": cells}, {})]
    frames = parse_tables(tables, {"cells": form["type"]}, Notation(), {"cells": form})[0]
    return frames[0]["cells"]
