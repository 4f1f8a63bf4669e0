"""Errors, which stop the work, and issues, which the user should know of though the result stands.

Each message names a cause and its cure. Where the cure is an argument, it comes from `arg`, so
that a Python user reads its name, and a user of the command reads its flag.
"""

import sys
import warnings
from collections.abc import Callable, Collection, Iterable
from contextlib import AbstractContextManager
from contextvars import ContextVar
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Self

from halfknown.core.context import set_within

Naming = Callable[[str, object], str]
"""From an argument's name, and a value for it or None, to what the user would type."""
MAX_ALIKE = 3
_PACKAGE = str(Path(__file__).parent.parent)
_collected: ContextVar[list["Issue"] | None] = ContextVar("issues", default=None)


class HalfknownError(Exception):
    """A failure that you can mend. Its message names the cause and the cure.

    Bad input is also a `ValueError`, and training that diverges a `FloatingPointError`.

    Examples
    --------
    >>> from halfknown import HalfknownError, hide_labels
    >>> try:
    ...     hide_labels([1, 0, 0], keep=5)
    ... except HalfknownError as error:
    ...     print(error)
    keep is 5, but a class has only 1 rows; keep fewer.
    """


class InputError(HalfknownError, ValueError):
    """The data or a setting cannot be used as given."""


class DivergenceError(HalfknownError, FloatingPointError):
    """Training ran off to infinity."""


def keyword(name: str, value: object) -> str:
    return f"`{name}`" if value is None else f"`{name}={value!r}`"


def estimator_keyword(name: str, value: object) -> str:
    """For what an estimator says of its columns. It has few of the arguments of `find`."""
    if name == "type":
        return keyword("column_types", value)
    if name == "group":
        return keyword("groups", None)
    if name in ("biased_by", "time_column"):
        return keyword(name, value)
    return f"{keyword(name, value)} (to `find` or `score`)"


current_naming: ContextVar[Naming] = ContextVar("naming", default=keyword)


def arg(name: str, value: object = None) -> str:
    return current_naming.get()(name, value)


def naming_arguments(naming: Naming) -> AbstractContextManager[Naming]:
    return set_within(current_naming, naming)


def listing(values: Iterable[object], most: int = 8) -> str:
    """Values for a message, cut short when there are many."""
    shown = [repr(value) for value in values]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def suggestion(name: object, names: Collection[object]) -> str:
    """The end of a sentence about an unknown name: the nearest known one, or else all of them."""
    folded = {str(known).casefold(): known for known in names}
    nearest = get_close_matches(str(name).casefold(), folded, n=1)
    return f"did you mean {folded[nearest[0]]!r}?" if nearest else f"use one of {listing(names)}."


def check_choice(setting: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"There is no {setting} {value!r}; use one of {listing(choices)}.")


class Issue(str):
    """One reason for care about a result, with its cause and its cure.

    An issue is also a string, namely its message.

    Attributes
    ----------
    code : str
        The kind of issue, such as "label_leak". Codes stay the same in later releases, while
        messages may be reworded, so test for these. The manual lists them all.
    message : str
        What was noticed and what to do about it, in plain words.
    columns : tuple of str
        The columns that it concerns, if any.

    Examples
    --------
    >>> from halfknown import Issue
    >>> issue = Issue("label_leak", "Column 'paid' seems to give the label away.", "paid")
    >>> issue.code, issue.columns
    ('label_leak', ('paid',))
    """

    code: str
    columns: tuple[str, ...]

    def __new__(cls, code: str, message: str, *columns: str) -> Self:
        issue = super().__new__(cls, message)
        issue.code, issue.columns = code, columns
        return issue

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.code, self.message, *self.columns)

    @property
    def message(self) -> str:
        return str(self)


class HalfknownWarning(UserWarning):
    """The result stands, but you should know something about it. `args[0]` is the `Issue`.

    Examples
    --------
    >>> import warnings
    >>> from halfknown import HalfknownWarning, hide_labels
    >>> with warnings.catch_warnings(record=True, action="always") as caught:
    ...     y = hide_labels(["fraud", "honest"], keep=1)
    >>> caught[0].category is HalfknownWarning, caught[0].message.args[0].code
    (True, 'positive_guessed')
    """


def warn(code: str, message: str, *columns: str) -> None:
    warn_of([Issue(code, message, *columns)])


def warn_of(issues: Iterable[Issue]) -> None:
    """Hand each to `collecting_issues`, or else warn at the first caller outside this package."""
    collected = _collected.get()
    for issue in issues:
        if collected is None:
            level, frame = 1, sys._getframe()
            while frame.f_back is not None and frame.f_code.co_filename.startswith(_PACKAGE):
                level, frame = level + 1, frame.f_back
            warnings.warn(issue, HalfknownWarning, stacklevel=level)
        elif issue not in collected:
            collected.append(issue)


def collecting_issues() -> AbstractContextManager[list[Issue]]:
    """Issues go into the list, once each, and no further. Other threads are not affected."""
    return set_within(_collected, [])


def shortened(alike: list[Issue], things: str) -> list[Issue]:
    """The first few of many issues of one kind, of which each concerns one of these things."""
    more = len(alike) - MAX_ALIKE
    if more <= 0:
        return alike
    *firsts, last = alike[:MAX_ALIKE]
    return [*firsts, Issue(last.code, f"{last} The like holds for {more:,} more of the {things}.")]


def issue_fields(issues: list[Issue]) -> dict[str, Any]:
    """As summary.json and audit.json hold them."""
    records = [{"code": i.code, "message": i.message, "columns": list(i.columns)} for i in issues]
    return {"warnings": [issue.message for issue in issues], "issues": records}
