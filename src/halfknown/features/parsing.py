"""From cells to numbers, dates and cleanly spelt text, alike in all tables that are read together.

`parse_tables` works out each column's format as it goes. `parse_partition` applies those formats to
further rows of the same table, so that no partition settles anything for itself.
"""

import math
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import polars as pl

from halfknown.core.errors import InputError, Issue, arg
from halfknown.features.categories import learn_spelling, respell
from halfknown.features.cells import Table, text_of
from halfknown.features.dates import may_count_days
from halfknown.features.findings import Findings, UnclearColumnError
from halfknown.features.formats import ColumnFormat, ColumnType, DateOrder, Formats
from halfknown.features.inference import MIN_READ_SHARE, InferredType, infer_type, is_code
from halfknown.features.missing_codes import find_codes, without_codes
from halfknown.features.numbers import read_numbers, usual_unit

_HOPELESS = 50  # unreadable cells in a sample, beyond twice the allowed share

Columns = dict[str, pl.Series]


@dataclass(frozen=True)
class Notation:
    """What the user says of 1.234 and 01/02/2024. Whatever is None is inferred."""

    decimal: str | None = None
    date_order: DateOrder | None = None
    missing: tuple[str, ...] = ()  # codes for a missing value

    def given_for(self, kind: ColumnType | None) -> str | None:
        return self.decimal if kind == "number" else self.date_order


class Parsed(NamedTuple):
    columns: list[Columns]  # of each table
    formats: Formats
    issues: list[Issue]


def parse_tables(
    tables: Sequence[Table],
    types: Mapping[str, ColumnType | None],
    notation: Notation,
    trained: Formats | None = None,
    *,
    lenient: bool = False,
) -> Parsed:
    """The columns in `types`, from each table. A type of None is inferred.

    `trained` has a model's formats, if the tables are to be scored. With `lenient`, a column whose
    numbers or dates are unclear becomes text with an issue, where it would be an error.
    """
    codes = {name: _codes(notation, (trained or {}).get(name)) for name in types}
    tables = [_without_codes(table, codes) for table in tables]
    inferred = {name: _common_type(name, tables, given) for name, given in types.items()}
    locales = [_locale([found[j] for found in inferred.values()]) for j in range(len(tables))]
    parsed, formats, issues = {}, {}, []
    for name, found in inferred.items():
        before, given, kind = (trained or {}).get(name), types[name], found[0].type
        if kind in ("number", "date"):
            try:
                parsed[name], formats[name], raised = _parse_figures(
                    tables, name, found, notation, locales, before
                )
                issues += raised
            except UnclearColumnError as error:
                if not lenient or given:
                    raise
                message = f"{error} For now it was read as categories."
                issues.append(Issue("unclear_column", message, name))
                kind = "category"
        if kind == "number":
            usual = before.get("range") if before else None
            for table, own in zip(tables, parsed[name], strict=True):
                more, raised = (
                    find_codes(table, name, own, usual) if usual or not given else ([], [])
                )
                codes[name] += more
                issues += raised
            parsed[name] = [without_codes(own, codes[name]) for own in parsed[name]]
            formats[name] |= _range_of(parsed[name][0])
            if not given:
                issues += _like_days(tables[0], name, parsed[name][0])
        elif kind != "date":
            padded = next((each for each in found if _has_leading_zeros(each.cells)), found[0])
            spelling = before or learn_spelling(padded.cells, exact=given == "category")
            formats[name] = spelling | {"type": "text" if kind == "text" else "category"}
            respelled = [respell(table, name, spelling) for table in tables]
            parsed[name] = [cells for cells, _ in respelled]
            issues += [issue for _, raised in respelled for issue in raised]
    for name in filter(codes.get, formats):
        formats[name]["missing"] = list(dict.fromkeys(codes[name]))
    columns = [
        {name: each[j].alias("") for name, each in parsed.items()} for j in range(len(tables))
    ]
    return Parsed(columns, formats, issues)


def parse_partition(
    table: Table, formats: Formats, notation: Notation, guessed: Container[str] = ()
) -> tuple[Columns, dict[str, Findings]]:
    """`guessed` has the columns whose type nothing but a sample speaks for."""
    columns, findings = {}, {}
    table = _without_codes(table, {name: _codes(notation, form) for name, form in formats.items()})
    for name, form in formats.items():
        if form["type"] in ("number", "date"):
            found = infer_type(name, table.columns[name], form["type"])
            if name in guessed and found.type == "number" and is_code(found):
                raise InputError(
                    f"A few cells in {table.place(name)} have leading zeros or over 15 digits, as "
                    f"codes do; give {arg('type', {name: 'number'})} or "
                    f"{arg('type', {name: 'category'})}."
                )
            values, issues = _values_as_written(table, name, found, form, notation)
            own = Findings.from_column(table, name, found, values)
            values = without_codes(values, form.get("missing", ()))
        else:
            values, issues = respell(table, name, form)
            own = Findings(len(values), values.null_count())
        columns[name], findings[name] = values.alias(""), replace(own, issues=issues)
    return columns, findings


def _codes(notation: Notation, form: ColumnFormat | None) -> list[str]:
    return [*notation.missing, *(form.get("missing", ()) if form else ())]


def _without_codes(table: Table, codes: Mapping[str, Sequence[str]]) -> Table:
    cleared = {name: without_codes(table.columns[name], own) for name, own in codes.items() if own}
    return replace(table, columns=table.columns | cleared)


def _range_of(numbers: pl.Series) -> Any:
    low, high = numbers.min(), numbers.max()
    finite = isinstance(low, float) and isinstance(high, float) and high - low < math.inf
    return {"range": [low, high]} if finite else {}


def _common_type(
    name: str, tables: Sequence[Table], given: ColumnType | None
) -> list[InferredType]:
    """One for each table, all of one type."""
    found = [infer_type(name, table.columns[name], given) for table in tables]
    kinds = {each.type for each in found} - {None}
    kind = next((k for k in ("category", "text", "date", "number") if k in kinds), None)
    if kinds in ({"number", "text"}, {"date", "text"}):
        # A short file with one odd cell looks like text on its own.
        together = pl.concat(text_of(table.columns[name]) for table in tables)
        kind = infer_type(name, together, None).type
    return [
        each if each.type == kind else infer_type(name, table.columns[name], kind)
        for each, table in zip(found, tables, strict=True)
    ]


def _locale(columns: list[InferredType]) -> dict[str | None, str]:
    """By type, the decimal mark and the date order, where a table's columns agree on them."""
    seen: dict[str | None, set[str]] = {}
    for found in columns:
        if found.evident:
            seen.setdefault(found.type, set()).add(found.evident)
    return {kind: ways.pop() for kind, ways in seen.items() if len(ways) == 1}


def _parse_figures(
    tables: Sequence[Table],
    name: str,
    found: list[InferredType],
    notation: Notation,
    locales: list[dict[str | None, str]],
    trained: ColumnFormat | None,
) -> tuple[list[pl.Series], ColumnFormat, list[Issue]]:
    """One column of numbers or dates, from each table."""
    form: ColumnFormat = {"type": "date" if found[0].type == "date" else "number"}
    columns, issues, usual = [], [], trained.get("written") if trained else None
    for table, own, locale in zip(tables, found, locales, strict=True):
        hints = [locale.get(own.type), *(each.evident for each in found)]
        way, raised = _choose_notation(table, name, own, notation.given_for(own.type), hints, usual)
        issues += raised
        if way:
            form.setdefault("written", way)
        columns.append(own.readings[way])
        findings = Findings.from_column(table, name, own, columns[-1])
        if table.row_indices is None:
            issues += findings.all_issues(table, name, training=not trained)
        elif findings.n_unreadable > _HOPELESS + 2 * findings.n_allowed:  # or all rows will tell
            among = f"among {len(table):,} sampled rows"
            issues += findings.all_issues(table, name, training=not trained, among=among)
    if form["type"] == "number":
        unit = None if found[0].plain else usual_unit(found[0].cells)
        if unit:
            form["unit"] = unit
    # A time of day in one file alone would tell the files apart.
    elif (trained or form).get("whole_days") or len(set(map(_has_times, columns))) > 1:
        columns, form["whole_days"] = [moments.dt.truncate("1d") for moments in columns], True
    return columns, form, issues


def _choose_notation(
    table: Table,
    name: str,
    found: InferredType,
    given: str | None,
    hints: list[str | None],
    trained: str | None,
) -> tuple[str, list[Issue]]:
    """The decimal mark or the date order, from the first of these that settles it.

    They are the user's word, the column itself, and the `hints`: the table's other columns, and
    then the same column in another table. Failing those, it is that of training, with an issue.
    """
    enough = MIN_READ_SHARE * found.cells.count()
    if given in found.readings and found.readings[given].count() >= enough:
        return given, []
    hints = [hint for hint in hints if hint in found.fitting]
    row = found.dispute()
    if row is None or found.values.count() < enough:  # nothing mends a column written both ways
        usual = trained if trained in found.fitting else None
        return found.evident or next(filter(None, [*hints, usual]), found.fitting[0]), []
    if hint := next(filter(None, hints), None):
        return hint, []
    cell, setting = found.cells[row], "date_order" if found.type == "date" else "decimal"
    which = f"The {found.type} {cell!r} in {table.place(name, row)}"
    if trained in found.fitting and trained != ".":
        issue = Issue(
            "notation_from_training",
            f"{which} can be read in two ways, and was read as in training, as "
            f"{found.readings[trained][row]}; if this file differs, give {arg(setting)}.",
            name,
        )
        return trained, [issue]
    if found.type == "date":
        orders = " or ".join(arg(setting, order) for order in found.fitting)
        raise UnclearColumnError(f"{which} can be read in more than one order; give {orders}.")
    separator = table.about.get("separator", ",")
    if separator == ";" or ("," in cell and separator != ","):
        marks = f"{arg(setting, 'point')} or {arg(setting, 'comma')}"
        raise UnclearColumnError(f"{which} may have decimals or thousands; give {marks}.")
    if "," in cell or (separator != "," and not found.cells.str.contains(r"\.").all()):
        issue = Issue(
            "notation_guessed",
            f"{which} was read as {found.readings['.'][row]:.15g}; if the data has decimal commas, "
            f"give {arg(setting, 'comma')}.",
            name,
        )
        return ".", [issue]
    return ".", []


def _values_as_written(
    table: Table, name: str, found: InferredType, form: ColumnFormat, notation: Notation
) -> tuple[pl.Series, list[Issue]]:
    way, issues = form.get("written"), list[Issue]()
    if way == "," and found.plain and found.evident:  # one stray 1.5 must not turn each 1.234
        point, comma = read_numbers(found.cells).values()
        return comma if (point != comma).any() else point.fill_null(comma), issues
    if way is None or way not in found.readings:
        way, issues = _choose_notation(table, name, found, notation.given_for(found.type), [], None)
    values = found.readings[way]
    return values.dt.truncate("1d") if form.get("whole_days") else values, issues


def _like_days(table: Table, name: str, numbers: pl.Series) -> Iterator[Issue]:
    if may_count_days(numbers):
        yield Issue(
            "may_be_dates",
            f"The numbers in {table.place(name)} may be a spreadsheet's dates; if so, give "
            f"{arg('type', {name: 'date'})}.",
            name,
        )


def _has_leading_zeros(cells: pl.Series) -> bool:
    return cells.dtype == pl.String and bool(cells.head(1_000).str.contains(r"^0\d+$").any())


def _has_times(moments: pl.Series) -> bool:
    return bool((moments != moments.dt.truncate("1d")).any())
