"""A job's function is called as its options' class is, and is described by that class."""

import inspect
import re
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from halfknown.core.errors import suggestion

Keywords = ParamSpec("Keywords")
Options = TypeVar("Options")
Outcome = TypeVar("Outcome")

_ENTRY = re.compile(r"^(\w[\w, ]*) : .*(?:\n {4}.*)+", re.MULTILINE)  # of a numpydoc section


def called_as(
    options: Callable[Keywords, Options],
) -> Callable[[Callable[[Options], Outcome]], Callable[Keywords, Outcome]]:
    """Turn `find(options)` into `find(data, *, label=...)`, which builds those options.

    Type checkers and editors follow the `ParamSpec` to the fields. `help` shows the same, and their
    descriptions.
    """
    descriptions, parameters = _descriptions(options), parameters_of(options)

    def decorate(function: Callable[[Options], Outcome]) -> Callable[Keywords, Outcome]:
        @wraps(function)
        def call(*args: Keywords.args, **keywords: Keywords.kwargs) -> Outcome:
            for name in keywords.keys() - parameters.keys():
                hint = suggestion(name, parameters)
                raise TypeError(f"{function.__name__}() has no argument {name!r}; {hint}")
            return function(options(*args, **keywords))

        signature = inspect.signature(function).replace(parameters=[*parameters.values()])
        call.__signature__ = signature  # type: ignore[attr-defined]
        section = "\n".join(["", "Parameters", "----------", *descriptions, "", "Returns", ""])
        call.__doc__ = str(inspect.getdoc(function)).replace("\nReturns\n", section, 1)
        return call

    return decorate


def parameters_of(options: Any) -> dict[str, inspect.Parameter]:
    """The class's own come first, whereas a dataclass starts with those of its last base."""
    parameters = inspect.signature(options).parameters
    names = [name for group in options.__mro__ for name in inspect.get_annotations(group)]
    ordered = sorted(parameters.values(), key=lambda each: (each.kind, names.index(each.name)))
    return {each.name: each for each in ordered}


def _descriptions(options: Any) -> list[str]:
    """A class may describe an option of its base in its own words."""
    taken, entries = inspect.signature(options).parameters, dict[str, str]()
    for group in options.__mro__:
        for entry in _ENTRY.finditer(inspect.cleandoc(group.__doc__ or "")):
            entries.setdefault(entry[1].split(",")[0], entry[0])
    return [entry for name, entry in entries.items() if name in taken]
