"""Numbers as people write them."""

import polars as pl

_CURRENCY = (
    r"(?:[A-Z]{0,2}\p{Sc}|EUR|USD|GBP|CHF|JPY|CNY|CAD|AUD|INR|BRL|SEK|NOK|DKK|PLN|CZK|HUF|RUB"
    r"|kr\.?|Fr\.|Rs\.?|zł|Kč|Ft|円|元)"
)
_GROUPED = r"[1-9]\d{0,2}(?:(?:G\d{3})+|(?:G\d\d)+G\d{3})"  # or in lakhs, as 12,34,567
_UNIT = r"\d( [\p{L}°][\p{L}/²³]{0,7})$"  # dropped only where the whole column has the same one
_SECONDS = {"days": 86_400, "hours": 3_600, "minutes": 60, "seconds": 1}
_CLOCK = (
    r"^(?:(?<days>-?[0-9]+) days?,? \+?)?(?<sign>-)?(?<hours>[0-9]{1,5}):(?<minutes>[0-5][0-9])"
    r"(?::(?<seconds>[0-5][0-9](?:\.[0-9]+)?))?$"
)
_ISO_DURATION = (
    r"^(?<sign>-)?P(?:(?<days>[0-9]+)D)?"
    r"(?:T(?:(?<hours>[0-9]+)H)?(?:(?<minutes>[0-9]+)M)?(?:(?<seconds>[0-9]+(?:\.[0-9]+)?)S)?)?$"
)
_SIGNS = {"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-", "\N{RIGHT SINGLE QUOTATION MARK}": "'"}


def read_numbers(text: pl.Series) -> dict[str, pl.Series]:
    """The numbers under each decimal mark, null where a cell is none under that mark."""
    units = text.str.extract(_UNIT).drop_nulls().unique()
    if len(units) == 1:
        text = text.str.strip_suffix(units[0])
    cell = pl.col("text").str.normalize("NFKC").str.replace_many(_SIGNS).str.strip_prefix("'")
    bare = (
        cell.str.replace(rf"^([-+(]?) *{_CURRENCY} *", "${1}")
        .str.replace(rf" *(?:{_CURRENCY}|%)(\)?)$", "${1}")
        .str.replace(r"^\( *([^-+]+?) *\)$|^([^-+]*[0-9])-$", "-${1}${2}")
        .str.replace(r"^- +", "-")
        .str.replace(r"^(?i)true$", "1")
        .str.replace(r"^(?i)false$", "0")
    )
    cells = text.to_frame("text").select(bare=bare, percent=cell.str.contains(r"%\)?$"))
    readings = cells.select(point=_under(".", ","), comma=_under(",", "."))
    if text.str.contains(r"\d:\d\d|^-?P[T\d]").any():
        readings = readings.select(pl.all().fill_null(pl.lit(_seconds(text))))
    return {".": readings["point"], ",": readings["comma"]}


def _seconds(text: pl.Series) -> pl.Series:
    """Of durations and times of day: 36:05:00, 9:30, 1 days 12:05:00, or P1DT12H5M."""

    def total(pattern: str) -> pl.Series:
        parts = [pl.col(name).cast(pl.Float64) * size for name, size in _SECONDS.items()]
        seconds = pl.when(pl.coalesce(*_SECONDS).is_not_null()).then(pl.sum_horizontal(parts))
        signed = pl.when(pl.col("sign") == "-").then(-seconds).otherwise(seconds)
        return text.str.extract_groups(pattern).struct.unnest().select(signed).to_series()

    if text.str.contains(r":\d\d:").any():  # beside which 45:10 may well be minutes
        text = text.set(text.str.contains(r"^-?\d+:\d\d$").fill_null(False), None)
    return total(_CLOCK).fill_null(total(_ISO_DURATION))


def unit_examples(text: pl.Series) -> dict[str, str]:
    """The first cell in each unit. Numbers cannot be compared across $5 and €5, or 5% and 5."""
    units = text.str.extract(f"({_CURRENCY}|%)|{_UNIT}", 0).str.replace(r"^\d ", "")
    if (units == "%").any():
        units = units.fill_null("").set(text.is_in(["0"]).fill_null(True), None)
    firsts = units.is_first_distinct() & units.is_not_null()
    return dict(zip(units.filter(firsts).head(2), text.filter(firsts), strict=False))


def usual_unit(text: pl.Series) -> str | None:
    """What stands beside the digits in most of the first cells, such as % or kg."""
    written = text.head(1_000).drop_nulls()
    marks = written.filter(written.str.contains(r"^[^:P]*\d[^:]*$")).str.extract(
        r"([\p{L}°]{2,}|\p{Sc}|%)"
    )
    return marks.drop_nulls().mode().sort()[0] if marks.count() > len(marks) / 2 else None


def _under(mark: str, other: str) -> pl.Expr:
    grouped = _GROUPED.replace("G", f"[{other}' ]")
    pattern = rf"^[-+]?(?:(?:{grouped}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?$"
    bare = pl.col("bare")
    plain = bare.str.replace_all(f"[{other}' ]", "").str.replace(mark, ".", literal=True)
    plain = pl.when("percent").then(plain + "e-2").otherwise(plain)
    valid = bare.str.contains(pattern + r"|^[-+]?(?i)inf(inity)?$")
    return pl.when(valid).then(plain.cast(pl.Float64, strict=False))
