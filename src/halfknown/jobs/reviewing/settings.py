"""Which data a folder's review is of, and how to read it: `find`'s keywords, and the goal."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from halfknown.checking.goals import goal_named
from halfknown.checking.history import Event
from halfknown.checking.state import Goal
from halfknown.core.errors import InputError, arg, warn
from halfknown.jobs.result import SUMMARY, read_json, why_incomplete

_PATHS = "data", "unlabeled", "positives", "positive_ids"


@dataclass(frozen=True)
class Settings:
    arguments: dict[str, Any]
    goal: Goal

    @classmethod
    def settle(
        cls, folder: Path, last: Event | None, given: dict[str, Any], *, afresh: bool
    ) -> Self:
        """What is `given` now, over what the latest `find` or review in the folder was given.

        With `afresh`, the given keywords of `find` stand alone.
        """
        then, given = last.content if last else {}, dict(given)
        goal = goal_named(
            given.pop("goal", then.get("goal", "find")),
            given.pop("recall", then.get("recall", 0.95)),
        )
        fault = why_incomplete(folder)
        if fault:
            if not (last or afresh):
                raise InputError(f"{fault}; run `find` again.")
            warn(
                "results_incomplete",
                f"{fault}. The review has all its answers, and goes on with its own table; run "
                f"`find` again, or write the results anew with {arg('update')}.",
            )
        found = arguments_of_find(folder)
        if afresh:
            earlier = {}
        elif found and found != then.get("arguments_of_find"):
            earlier = found
        else:
            earlier = _with_paths(then.get("arguments", {}), lambda name: _beside(name, folder))
        if (
            "data" in given
            and "data" not in earlier
            and earlier.keys() & {"positives", "unlabeled"}
        ):
            given["unlabeled"] = given.pop("data")
        arguments = {name: value for name, value in earlier.items() if name != "method"} | given
        _check_data(arguments, folder, given)
        return cls(arguments, goal)

    def as_event(self, folder: Path, arguments: dict[str, Any]) -> dict[str, Any]:
        """`arguments` are its own, as JSON. Paths lead from the folder, so both can be moved."""
        return {
            "arguments": _with_paths(arguments, lambda name: _relative(name, folder.resolve())),
            "arguments_of_find": arguments_of_find(folder),
            "goal": self.goal.name,
            "recall": self.goal.recall,
        }


def check_same_question(then: dict[str, Any], now: dict[str, Any], folder: Path) -> None:
    """Answers about one kind of positive say nothing of another."""
    for name in {"label", "positive"} & then.keys() & now.keys():
        if str(then[name]).casefold() != str(now[name]).casefold():
            raise InputError(
                f"The answers in {folder} are for {arg(name, then[name])}, and not for "
                f"{arg(name, now[name])}; give the former to go on, or review in another folder."
            )
    before, after = (
        [Path(str(each.get(name, ""))).name.casefold() for name in ("positives", "positive_ids")]
        for each in (then, now)
    )
    if before != after:
        warn(
            "data_changed",
            f"The known positives now come from another file than when the answers in {folder} "
            "were given. If they are of another kind, review in another folder.",
        )


def arguments_of_find(folder: Path) -> dict[str, Any] | None:
    if not (folder / SUMMARY).is_file():
        return None
    summary = read_json(folder / SUMMARY)
    if summary.keys() & {"classes", "tags"}:
        raise InputError(
            f"{folder} holds the results of `{'tag' if 'tags' in summary else 'classify'}`; a "
            "review takes one class of positives, so give it the folder of `find`, or a new one."
        )
    return summary.get("arguments")


def _with_paths(arguments: dict[str, Any], change: Callable[[str], str]) -> dict[str, Any]:
    paths = {n: change(arguments[n]) for n in _PATHS if isinstance(arguments.get(n), str)}
    sheets = {"checked": list(map(change, arguments["checked"]))} if "checked" in arguments else {}
    return arguments | paths | sheets


def _beside(name: str, folder: Path) -> str:
    return _relative(folder.resolve() / name, Path.cwd())


def _relative(path: str | Path, start: Path) -> str:
    with suppress(ValueError):  # on Windows, from one drive to another
        return Path(os.path.relpath(Path(path).resolve(), start)).as_posix()
    return str(Path(path).resolve())


def _check_data(arguments: dict[str, Any], folder: Path, given: dict[str, Any]) -> None:
    name = "data" if "data" in arguments else "unlabeled"
    if name not in arguments:
        what = "does not say which file its results are from" if folder.is_dir() else "is no folder"
        raise InputError(
            f"{folder} {what}; to start a review, give the table, the flags of `find` such as "
            f"{arg('label')}, and a folder as {arg('out')}."
        )
    if "-" in [str(arguments.get(each)) for each in _PATHS]:
        raise InputError(
            f"A review reads its table again each time, so save it as a file, and give that as "
            f"{arg('data')}."
        )
    if name not in given and not Path(arguments[name]).exists():
        raise InputError(
            f"The review is of {arguments[name]}, which is not there; run this where `find` ran, "
            f"or say where it is now with {arg('data')}."
        )
