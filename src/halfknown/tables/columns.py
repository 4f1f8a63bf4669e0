"""A table's columns, sorted into those with a role, the features, and those set aside."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from halfknown.core.arrays import Matrix
from halfknown.core.errors import InputError, Issue, listing, warn
from halfknown.features.cells import Table
from halfknown.features.column_filters import select_columns, set_aside_issues
from halfknown.features.findings import Findings
from halfknown.features.formats import SPARSE, ColumnFormat, Formats
from halfknown.features.names import Names
from halfknown.features.parsing import Columns, Notation, parse_partition, parse_tables
from halfknown.judging.diagnostics.input_drift import input_drift
from halfknown.tables.formats.options import FileOptions
from halfknown.tables.media import embed_again, embed_columns, embeddings_in
from halfknown.tables.roles import ColumnRoles, RoleNames


@dataclass(frozen=True)
class TableFeatures:
    """The rows of one table that are held in memory."""

    cells: Table
    roles: ColumnRoles
    features: pl.DataFrame | Matrix
    formats: Formats
    uses: dict[str, dict[str, Any]]  # what became of each column, as summary.json has it
    identifiers: Columns = field(default_factory=dict)  # set aside, but they tell rows apart
    issues: list[Issue] = field(default_factory=list)  # of all tables that were read together


def learn_features(
    tables: list[Table], names: RoleNames, options: FileOptions, tops: Sequence[Table] = ()
) -> list[TableFeatures]:
    """Of tables that are learnt from together. They come out with the first one's names and types.

    If the tables are samples, `tops` has the first rows of each.
    """
    tables = [_renamed(table, list(tables[0].columns)) for table in tables]
    tops = [_renamed(table, list(tables[0].columns)) for table in tops]
    everything = {name: cells for table in tables for name, cells in table.columns.items()}
    roles = ColumnRoles.from_table(replace(tables[0], columns=everything), names, options)
    own = [ColumnRoles.from_table(table, names, options, strict=False) for table in tables]
    uses: dict[str, dict[str, Any]] = {name: {"use": role} for role, name in roles.named.items()}
    if contents := [table.content for table in tables if table.content]:
        formats = max(contents, key=lambda content: content.features.shape[1]).formats
        for name, record in embeddings_in(formats).items():
            uses[name] = {"use": "feature", **formats[name], "type": record.medium, "n_missing": 0}
        return [
            TableFeatures(table, role, _ready_made(table, formats), formats, uses)
            for table, role in zip(tables, own, strict=True)
        ]

    free = [name for name in everything if name not in (*roles.named.values(), *roles.ignore)]
    if len(tables) > 1 and not any(all(n in table.columns for table in tables) for n in free):
        raise InputError(
            f"The two files have no column in common ({listing(tables[1].columns, 3)} against "
            f"{listing(tables[0].columns, 3)}); give both the same header line."
        )
    chosen = select_columns(tables, {n: roles.types.get(n) for n in free}, _notation(options), tops)
    formats, aside = chosen.formats, chosen.set_aside
    if not formats:
        example = next((f", as column {name!r} {why}" for name, why in aside.items()), "")
        raise InputError(
            f"{tables[0].source} has no column to learn from{example}; add columns that describe "
            "each row."
        )
    issues = [*chosen.issues, *set_aside_issues(aside, chosen.identifiers)]
    issues += [i for table, role in zip(tables, own, strict=True) for i in role.rounded_ids(table)]
    to_embed = [name for name in roles.embed if name in formats]
    dimensions, embeddings = embed_columns(chosen.columns, to_embed, options.embedding_model)
    for name, embedding in embeddings.items():
        formats[name]["embedding"] = embedding.to_json()
    uses |= {name: _use(form, chosen.columns[0][name]) for name, form in formats.items()}
    uses |= {name: {"use": "ignored"} for name in roles.ignore if name not in uses}
    uses |= {name: {"use": "set aside", "reason": why} for name, why in aside.items()}
    results = []
    for table, role, columns, extra in zip(tables, own, chosen.columns, dimensions, strict=True):
        identifiers = {n: columns[n] for n in chosen.identifiers if columns[n].dtype == pl.String}
        frame = _frame(columns, formats, extra)
        results.append(TableFeatures(table, role, frame, formats, uses, identifiers, issues))
    return results


def read_features_like(
    table: Table, trained: Formats, roles: ColumnRoles, options: FileOptions
) -> TableFeatures:
    """Of a new table: the columns that a model knows, under its names and of its types."""
    if table.content or SPARSE in trained:
        return TableFeatures(table, roles, _ready_made(table, trained), trained, {})
    alike = with_columns(table, trained)
    types = {name: form["type"] for name, form in trained.items()}
    [columns], formats, issues = parse_tables([alike], types, _notation(options), trained)
    for name, form in formats.items():
        issues += input_drift(alike, name, columns[name], form, trained[name])
    issues += roles.rounded_ids(table)
    dimensions = embed_again(columns, trained, options.embedding_model)
    return TableFeatures(
        table, roles, _frame(columns, formats, dimensions), formats, {}, {}, issues
    )


def read_partition(
    table: Table, formats: Formats, options: FileOptions, guessed: Container[str] = ()
) -> tuple[pl.DataFrame, dict[str, Findings]]:
    """Further rows of a table, read as a sample of it was."""
    alike = with_columns(table, formats)
    columns, findings = parse_partition(alike, formats, _notation(options), guessed)
    return _frame(columns, formats), findings


def text_columns(formats: Formats) -> list[str]:
    """Those that a reader must not take for plain numbers."""
    return [
        n for n, form in formats.items() if form["type"] != "number" or form.get("written") == ","
    ]


def with_columns(table: Table, formats: Formats) -> Table:
    """Under the names that a model knows."""
    alike = _renamed(table, list(formats))
    if missing := [name for name in formats if name not in alike.columns]:
        raise InputError(
            f"{table.source} lacks {listing(missing)}; give it every column that the model "
            "learnt from, even if its cells are blank or null."
        )
    return alike


def _renamed(table: Table, names: list[str]) -> Table:
    """With `names` in place of those that differ from them only in case or spacing."""
    own = Names(table.columns)
    matches = {own.get(name): name for name in names if name not in table.columns}
    matches = {old: new for old, new in matches.items() if old not in names}
    return replace(table, columns={matches.get(n, n): c for n, c in table.columns.items()})


def _ready_made(table: Table, formats: Formats) -> pl.DataFrame | Matrix:
    if table.content is None:
        raise InputError(
            f"{table.source} is not svmlight, but the data that it goes with is; save both in one "
            "format."
        )
    features: Any = table.content.features
    if SPARSE in formats:
        width = formats[SPARSE]["width"]
        if features[:, width:].nnz:
            warn(
                "unknown_sparse_features",
                f"{table.source} has features above number {width - 1}, which the model does not "
                "know and ignores; check that it numbers them as the training data did.",
            )
        features.resize((len(table), width))
    elif SPARSE in table.content.formats:
        with_columns(table, formats)  # which names the columns that it lacks
    return features


def _notation(options: FileOptions) -> Notation:
    return Notation(options.decimal, options.date_order, tuple(options.missing))


def _frame(columns: Columns, formats: Formats, more: Sequence[pl.DataFrame] = ()) -> pl.DataFrame:
    parsed = [columns[name].alias(name) for name in formats]
    return pl.DataFrame([*parsed, *(cells for frame in more for cells in frame)])


def _use(form: ColumnFormat, cells: pl.Series) -> dict[str, Any]:
    """Without the values, which are the user's data."""
    usual = {"written": "."} if form["type"] == "number" else {}
    shown = {key: part for key, part in form.items() if key not in ("values", "closed", "range")}
    return {"use": "feature", **usual, **shown, "n_missing": cells.null_count()}
