"""Where results may go, and scores as CSV, Parquet or Excel in which no cell runs as a formula."""

import io
import os
import sys
from codecs import BOM_UTF8
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import IO, Any

import polars as pl

from halfknown.core.errors import InputError, arg, listing
from halfknown.core.writing import new_file
from halfknown.features.cells import text_of
from halfknown.tables.formats.parts import parts_in
from halfknown.tables.formats.source import STANDARD_INPUT

_SUFFIXES = (".csv", ".parquet", ".xlsx")
_SIGN = r"[=+\-@\uFF1D\uFF0B\uFF0D\uFF20]"
_FORMULA = rf"\s*{_SIGN}|[\t\r]"  # at the start of a cell
# A spreadsheet that splits on ; or tab takes our quotes for text, as they stand in the middle of
# its cells. So for it a new cell starts at each of these, whether it is quoted or not.
_BREAK = r"[;\t\r\n]"
_INNER_FORMULA = rf'[\s"--{_BREAK}]*{_SIGN}'
_NEEDS_QUOTES = rf'[,"]|{_BREAK}|^$'
_NUMBER = r"^[-+]?[0-9]*[.,]?[0-9]+([eE][-+]?[0-9]+)?$|^-$"
_EXCEL_ROWS, _EXCEL_COLUMNS, _EXCEL_CELL, _EXCEL_EXACT = 1_048_575, 16_384, 32_767, 10**15


def check_folder(
    folder: Path, names: Iterable[str], sources: Sequence[Path], setting: str = "out"
) -> None:
    """Find out before the work, not after it, that the results have nowhere to go."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file; give {arg(setting)} a folder.")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"The folder {nearest} cannot be written to; give {arg(setting)} another.")
    for source in sources:
        if parts_in(source) and folder.resolve().is_relative_to(source.resolve()):
            raise InputError(
                f"In {source}, the scores would be taken for one of its parts; give {arg(setting)} "
                "another place."
            )
    for target in (folder / name for name in names):
        if target.is_dir():
            raise InputError(
                f"{target} is a folder; move it, or give {arg(setting)} another folder."
            )
        if target.exists() and any(_is_same(target, path) for path in sources):
            raise InputError(
                f"The results would overwrite {target}; give {arg(setting)} another place."
            )


def _is_same(target: Path, source: Path) -> bool:
    try:
        status = os.fstat(sys.stdin.fileno()) if source == STANDARD_INPUT else source.stat()
    except (OSError, ValueError):
        return False
    return os.path.samestat(target.stat(), status)


def check_score_file(path: Path, sources: Sequence[Path]) -> None:
    """For use before the work."""
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(
            f"The format of {path} is unclear; give {arg('out')} a name that ends in one of "
            f"{listing(_SUFFIXES)}."
        )
    check_folder(path.parent, [path.name], sources)


def write_scores(chunks: Iterable[pl.DataFrame], path: Path) -> None:
    """One chunk of rows after another, in the format that the file's name calls for."""
    suffix = path.suffix.lower()
    if suffix == ".csv":
        with path.open("wb") as file:
            for number, chunk in enumerate(chunks):
                _write_csv(chunk, file, header=number == 0)
    elif suffix == ".parquet":  # polars appends to no file, but streams from several
        parts: list[Path] = []
        for chunk in chunks:
            parts.append(new_file(path.parent, ".arrow"))
            chunk.write_ipc(parts[-1])
        pl.scan_ipc(parts, glob=False).sink_parquet(path)
    else:
        path.write_bytes(encode_scores(pl.concat(chunks), path.name))


def encode_scores(scores: pl.DataFrame, name: str) -> bytes:
    """As CSV or as a workbook, whichever the file's name calls for."""
    write = _write_csv if name.endswith(".csv") else _write_excel
    content = io.BytesIO()
    write(scores, content)
    return content.getvalue()


def encode_sheet(rows: pl.DataFrame, name: str) -> bytes:
    """The same, for people. Without a byte order mark, Excel reads UTF-8 as a local code page."""
    content = encode_scores(rows, name)
    return BOM_UTF8 + content if name.endswith(".csv") and not content.isascii() else content


def check_fits_excel(n_rows: int, n_columns: int = 1) -> None:
    if n_rows > _EXCEL_ROWS or n_columns > _EXCEL_COLUMNS:
        raise InputError(
            f"A sheet cannot hold {n_rows:,} rows by {n_columns:,} columns; write the scores as "
            "CSV or Parquet."
        )


def disarmed(text: pl.Series) -> pl.Series:
    """With an apostrophe wherever a formula could start. A plain number such as -5 needs none."""
    text = text.str.replace_all(f"({_BREAK})({_INNER_FORMULA})", "${1}'${2}")
    return ("'" + text).zip_with(_would_run(text), text)


def restored(text: pl.Series) -> pl.Series:
    """Undo `disarmed`. Text that came with such an apostrophe loses it too."""
    text = text.str.replace_all(f"({_BREAK})'({_INNER_FORMULA})", "${1}${2}")
    bare = text.str.strip_prefix("'")
    return bare.zip_with(_would_run(bare), text)


def _would_run(text: pl.Series) -> pl.Series:
    return (text.str.contains(f"^({_FORMULA})") & ~text.str.contains(_NUMBER)).fill_null(False)


def _write_csv(scores: pl.DataFrame, content: IO[bytes], *, header: bool = True) -> None:
    if header:
        names = pl.DataFrame([[name] for name in scores.columns])
        _write_csv(names, content, header=False)
    cells = {str(j): _for_csv(column.alias("")) for j, column in enumerate(scores)}
    pl.DataFrame(cells).write_csv(content, include_header=False, quote_style="never")


def _for_csv(cells: pl.Series) -> pl.Series:
    """polars would not quote a ; or a tab, at which a spreadsheet may split as well."""
    if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
        return cells
    text = disarmed(cells if cells.dtype == pl.String else text_of(cells))
    needy = text.str.contains(_NEEDS_QUOTES).fill_null(False)
    if not needy.any():
        return text
    return ('"' + text.str.replace_all('"', '""', literal=True) + '"').zip_with(needy, text)


def _write_excel(scores: pl.DataFrame, content: io.BytesIO) -> None:
    from xlsxwriter import Workbook

    check_fits_excel(*scores.shape)
    with Workbook(content, {"in_memory": True, "default_date_format": "yyyy-mm-dd"}) as book:
        sheet = book.add_worksheet("scores")
        sheet.add_write_handler(str, _write_text)
        sheet.write_row(0, 0, scores.columns, book.add_format({"bold": True}))
        sheet.freeze_panes(1, 0)
        for j, cells in enumerate(scores):
            sheet.write_column(1, j, _for_excel(cells))
            sheet.set_column(j, j, max(12, min(len(cells.name) + 2, 40)))


def _write_text(sheet: Any, row: int, column: int, text: str, *style: Any) -> Any:
    """xlsxwriter would make formulas and links of some text. 3.2 copies <r>...</r> in as XML."""
    if text.startswith("<r>") and text.endswith("</r>"):
        return sheet.write_rich_string(
            row, column, text[0], text[1], text[2:], *filter(None, style)
        )
    return sheet.write_string(row, column, text, *style)


def _for_excel(column: pl.Series) -> pl.Series:
    cells = column.alias("")
    if cells.dtype.is_numeric() and (cells.cast(pl.Float64).abs() < _EXCEL_EXACT).all():
        return cells
    if cells.dtype in (pl.Boolean, pl.Date):
        return cells
    text = cells if cells.dtype == pl.String else text_of(cells)
    if (text.str.len_chars() > _EXCEL_CELL).any():
        raise InputError(
            f"Column {column.name!r} has a cell of over {_EXCEL_CELL:,} characters, which a sheet "
            "cannot hold; write the scores as CSV or Parquet."
        )
    return text
