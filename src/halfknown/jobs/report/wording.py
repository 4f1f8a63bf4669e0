"""Numbers and cells as the pages word them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from os.path import commonprefix
from typing import Any

import numpy as np

from halfknown.core.arrays import Ints
from halfknown.core.errors import arg
from halfknown.judging.estimate import Estimate, in_whole_rows, the_rest, written

_BEFORE, _EXCERPT = 16, 40  # characters: those before a difference, and all shown around it


def count(n: float) -> str:
    return f"{round(n):,}"


def plural(n: float) -> str:
    return "" if n == 1 else "s"


def percent(share: float) -> str:
    """Neither 0% nor 100% unless it is."""
    if 0.995 <= share < 1:
        return "over 99%"
    if 0 < share < 1e-5:
        return "under 0.001%"
    return f"{share:.0%}" if share >= 0.095 else f"{100 * share:.2g}%"


def exact_percent(share: float) -> str:
    """For one that the user gave."""
    return f"{written(100 * share, 6)}%"


def cell(value: Any) -> str:
    if not isinstance(value, float):
        return "blank" if value is None else str(value)
    # Widened from 32 bits, 0.1 has become 0.10000000149011612.
    widened = (
        float(written(value)) != value and abs(value) < 1e38 and float(np.float32(value)) == value
    )
    return written(float(str(np.float32(value))) if widened else value)


def shortened(texts: Iterable[str], length: int) -> dict[str, str]:
    """A short form of each text, with … for what is cut. Texts that differ still do.

    It has the first `length` characters, and an excerpt from each place where the text parts from
    others that have read the same so far.
    """
    return dict(_excerpts(set(texts), 0, length))


def _excerpts(texts: Iterable[str], start: int, end: int) -> Iterator[tuple[str, str]]:
    alike = defaultdict(list)
    for text in texts:
        alike[text[start:end]].append(text)
    for excerpt, group in alike.items():
        if len(group) == 1:
            yield group[0], f"{excerpt}…" if len(group[0]) > end else excerpt
            continue
        resume = max(end, len(commonprefix(group)) - _BEFORE)  # noqa: RUF071 (these are no paths)
        if resume > end:  # at the start of a word, if there is one before the difference
            resume = group[0].find(" ", resume, resume + _BEFORE) + 1 or resume
        for text, rest in _excerpts(group, resume, resume + _EXCERPT):
            yield text, f"{excerpt}…{rest}" if resume > end else excerpt + rest


def list_stop(length: int, proba: float, finds: Estimate, hidden: float) -> dict[str, Any]:
    """What the slider says at one place, by the id of the element that shows it."""
    found = in_whole_rows(finds)
    alarms = the_rest(length, found)
    return {
        "text": {
            "rows": count(length),
            "least": percent(proba),
            "finds": count(found.estimate),
            "range": f"{count(found.low)} to {count(found.high)}",
            "alarms": count(alarms.estimate),
            "alarms-range": f"{count(alarms.low)} to {count(alarms.high)}",
            "finds-plural": plural(found.estimate),
            "alarms-plural": plural(alarms.estimate),
            "recall": percent(min(finds.estimate / hidden, 1) if hidden else 0),
            "flag": arg("top", length).strip("`"),
        },
        "fill": round(found.estimate / length, 3),
    }


def class_stop(step: int, counts: Ints) -> dict[str, Any]:
    """The same for classes. `counts` has the rows in each equal step of probability."""
    least, sure, rest = step / len(counts), int(counts[step:].sum()), int(counts[:step].sum())
    text = {"least": f"{least:.0%}", "rows": count(sure), "rest": count(rest)}
    return {"text": text, "fill": round(sure / (sure + rest), 3)}


def tag_stop(least: float, n_pairs: float, n_right: float) -> dict[str, Any]:
    """The same for the missing tags that have at least this probability."""
    text = {"least": exact_percent(least), "rows": count(n_pairs), "finds": count(n_right)}
    alarms = count(n_pairs - round(n_right))
    return {"text": text | {"alarms": alarms}, "fill": round(n_right / n_pairs, 3)}
