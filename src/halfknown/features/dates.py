"""Dates as people write them. The time of day is kept as written, and its zone dropped."""

import re

import numpy as np
import polars as pl

MOMENT = pl.Datetime("us")
_MONTHS = [  # how each begins in English, German, French, Spanish, Italian, Portuguese and Dutch
    "jan|jän|ene|gen",
    "feb|fév|fev",
    "mar|mär|mrz|maa|mrt",
    "apr|avr|abr",
    "may|mai|mag|mei",
    "jun|juin|giu",
    "jul|juil|lug",
    "aug|aoû|ago",
    "sep|set",
    "oct|okt|ott|out",
    "nov",
    "dec|dez|déc|dic",
]
_PATTERN = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?<a>[0-9]{1,4}|\p{L}{3,10})(?:st|nd|rd|th)?(?<mark>[-/.年 ]) ?(?:de |of )?"
    r"(?<b>[0-9]{1,2}|\p{L}{3,10})(?:st|nd|rd|th)?[-/.,月 ]{1,2}(?:de )?(?<c>[0-9]{1,4})[.日]?"
    r"(?:(?:t|,? +(?:at )?)(?<hour>[0-9]{1,2})[:.](?<minute>[0-9]{2})"
    r"(?:[:.](?<second>[0-9]{2})(?:[.,][0-9]+)?)? ?(?<half>[ap])?(?:\.?m\.?)?"
    r" ?(?:z|utc|gmt|[a-z]{1,3}t)? ?(?:[-+][0-9]{2}(?::?[0-9]{2})?)?)?$"
)
_ISO_FORMS = (  # of ISO 8601: by calendar, by week or by the day of the year, with or without marks
    r"^(?<year>(?:19|20)[0-9]{2}|1[0-8][0-9]{2}$)(?:-?(?<month>[01][0-9])-?(?<day>[0-3][0-9])|-(?<whole>[01][0-9])"
    r"|-?w(?<week>[0-5][0-9])(?:-?(?<weekday>[1-7]))?|-?(?<ordinal>[0-3][0-9]{2}))?"
    r"(?:[t ](?<hour>[0-9]{2})(?::?(?<minute>[0-9]{2})(?::?(?<second>[0-9]{2}))?)?(?:[.,][0-9]+)?"
    r"(?:z|[-+][0-9]{2}(?::?[0-9]{2})?)?(?:\[[^\]]+\])?)?(?:/[0-9]{4}-[-0-9:.+tz]+)?$"
)
_ISO = {10: "%Y-%m-%d", 19: "%Y-%m-%d %H:%M:%S"}  # by length
_LAST_SHORT_YEAR = 49  # 49 is 2049 and 50 is 1950
_SERIAL_OF_1970, _SERIALS = 25_569, (61, 100_000)


def read_dates(text: pl.Series) -> dict[str, pl.Series]:
    """The dates under each order of day, month and year; null where a cell is none under it."""
    first = text.drop_nulls().head(1)
    if first.str.contains(r"^\d{4}-").any():
        spelling = _ISO.get(len(first[0]), _ISO[10]).replace(" ", first[0][10:11].strip("%"))
        if not (text.str.len_bytes() != len(first[0])).any():
            moments = text.str.to_datetime(spelling, time_unit="us", strict=False)
            if moments.count() == text.count():
                return {"ymd": moments}
    distinct = text.unique().drop_nulls()
    plain = _from_iso(distinct.str.normalize("NFKC").str.to_lowercase())
    parts = plain.str.extract_groups(_PATTERN)
    readings = parts.struct.unnest().select(
        dmy=_moment("a", "b", "c"), mdy=_moment("b", "a", "c"), ymd=_moment("c", "b", "a")
    )
    if readings["ymd"].equals(readings["dmy"]) and readings["ymd"].equals(readings["mdy"]):
        readings = readings.select("ymd")
    indices = text.replace_strict(distinct, pl.int_range(len(distinct), eager=True), default=None)
    return {cells.name: cells.gather(indices.cast(pl.UInt32)) for cells in readings}


def _from_iso(text: pl.Series) -> pl.Series:
    """Any form of ISO 8601 in the usual one. A month, or the like, stands for its first day."""
    if not text.str.contains(r"^[12][0-9]{3}").any() or all(map(_is_season, text)):
        return text
    year, col = pl.col("year"), pl.col
    spellings = {
        "%Y%m%d": [year, pl.coalesce("month", "whole"), col("day").fill_null("01")],
        "%G%V%u": [year, col("week"), col("weekday").fill_null("1")],
        "%Y%j": [
            year,
            pl.when(pl.coalesce("month", "whole", "week").is_null()).then(
                col("ordinal").fill_null("001")
            ),
        ],
    }
    day = pl.coalesce(
        pl.concat_str(parts).str.to_datetime(spelling, time_unit="us", strict=False)
        for spelling, parts in spellings.items()
    )
    clock = {f"{n}s": col(n).cast(pl.Int64).fill_null(0) for n in ("hour", "minute", "second")}
    valid = (clock["hours"] <= 24) & (clock["minutes"] < 60) & (clock["seconds"] <= 60)
    moment = pl.when(valid).then(day + pl.duration(**clock)).dt.to_string("%F %T")  # type: ignore[arg-type]
    fields = text.str.extract_groups(_ISO_FORMS).struct.unnest()
    return fields.select(moment).to_series().fill_null(text)


def _is_season(cell: str) -> bool:
    """2007-08 is a school year, among others of its kind."""
    years = re.fullmatch(r"[0-9]{2}([0-9]{2})-([0-9]{2})", cell)
    return years is not None and (int(years[1]) + 1) % 100 == int(years[2])


def likely_orders(text: pl.Series, readings: dict[str, pl.Series]) -> list[str]:
    """Leaves out the orders that would fit, but that nobody writes dates like these in."""
    orders = list(readings)
    if len(orders) > 1:
        # The year comes first in 24-01-31 only if that brings the dates closer together.
        spans = {order: cells.dt.year().n_unique() for order, cells in readings.items()}
        margin = 3 if text.head(100).str.contains(r"^\d+\W\p{L}").any() else 1  # 31-Jan-24
        if margin * spans["ymd"] >= max(spans["dmy"], spans["mdy"]) or not readings["ymd"].count():
            orders.remove("ymd")
        dotted = text.str.contains(r"^\d\d?\.").all()
        if dotted and readings["dmy"].count() >= readings["mdy"].count():
            orders.remove("mdy")
    return orders


def from_numbers(numbers: pl.Series) -> pl.Series:
    """20240131, or a spreadsheet's count of days."""
    number = pl.col("number")
    counted = ((number - _SERIAL_OF_1970) * 86_400).round() * 1e6
    packed = number.cast(pl.Int64, strict=False).cast(pl.String)
    moment = (
        pl.when(number.is_between(*_SERIALS))
        .then(counted.cast(pl.Int64, strict=False).cast(MOMENT))
        .when(number.is_between(19_00_01_01, 21_00_01_01) & (number == number.floor()))
        .then(packed.str.to_datetime("%Y%m%d", time_unit="us", strict=False))
    )
    return numbers.to_frame("number").select(moment).to_series()


def may_count_days(numbers: pl.Series) -> bool:
    """Whether they are many, whole, and all as a spreadsheet numbers the days of 2000 to 2035."""
    top = numbers.head(1_000).drop_nulls().to_numpy()
    recent = (top >= 36_526) & (top <= 49_674) & (top == np.floor(top))
    return bool(recent.all()) and len(np.unique(top)) >= 20


def _moment(day_at: str, month_at: str, year_at: str) -> pl.Expr:
    """A year of four digits, or a month's name, puts a cell in order whatever the column's is."""
    a, b, c = pl.col("a"), pl.col("b"), pl.col("c")
    year_first, name_first = a.str.contains(r"^\d{4}$"), a.str.contains(r"^\D")
    day_first = b.str.contains(r"^\D") & (pl.lit(year_at == "c") | (c.str.len_chars() == 4))

    def part(if_year_first: pl.Expr, if_name: pl.Expr, if_day: pl.Expr, at: str) -> pl.Expr:
        choice = pl.when(year_first).then(if_year_first).when(name_first).then(if_name)
        return choice.when(day_first).then(if_day).otherwise(pl.col(at))

    day, month, year = part(c, b, a, day_at), part(b, a, b, month_at), part(a, c, c, year_at)
    named = (pl.when(month.str.contains(f"^(?:{m})")).then(n + 1) for n, m in enumerate(_MONTHS))
    month = pl.coalesce(month.cast(pl.Int32, strict=False), *named)
    number = year.cast(pl.Int32, strict=False)
    # 1.2.10 is a version
    version = (pl.col("mark") == ".") & ((a + b).str.len_chars() < 4)
    full_year = (
        pl.when(year.str.len_chars() == 4)
        .then(number)
        .when((year.str.len_chars() == 2) & ~version)
        .then(number + pl.when(number > _LAST_SHORT_YEAR).then(1900).otherwise(2000))
    )
    hour = pl.col("hour").cast(pl.Int32).fill_null(0)
    afternoon = (pl.col("half") == "p").cast(pl.Int32)
    hour = (hour % 12 + 12 * afternoon).fill_null(hour)
    rest = (pl.col(name).fill_null("0") for name in ("minute", "second"))
    spelled = pl.concat_str(full_year, month, day, hour, *rest, separator=" ")
    return spelled.str.to_datetime("%Y %m %d %H %M %S", time_unit="us", strict=False)
