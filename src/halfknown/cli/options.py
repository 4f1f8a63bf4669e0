"""From a job's options to a command's flags.

Typer reads flags from a function's parameters alone, so a command is given one for each field.
"""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import wraps
from typing import Annotated, Any

import typer

from halfknown.cli.console import refusing
from halfknown.jobs.options.keywords import parameters_of

Command = Callable[..., None]


def option(
    metavar: str | None, text: str, panel: str | None = None, *names: str, **more: Any
) -> Any:
    """A `panel` is a heading in the help."""
    return typer.Option(*names, metavar=metavar, help=text, rich_help_panel=panel, **more)


@dataclass(frozen=True)
class Flag:
    """How an option is typed. Its name and its default are those of its field."""

    metavar: str | None
    help: str
    kind: Any = None  # its type, where the field takes more than can be typed
    parse: Callable[[Any], Any] | None = None  # from that type to the field's
    required: bool = False


Panels = Mapping[str, Mapping[str, Flag]]  # under each heading of the help, flags by their field


def from_options(options: type, *panels: Panels) -> Callable[[Command], Command]:
    """The command's parameter `options` is built from one flag for each field of this class.

    A field's flag is the first that the `panels` have for it, and the help is in their order.
    """
    fields, flags, parameters = parameters_of(options), dict[str, Flag](), []
    for heading, listed in (panel for each in panels for panel in each.items()):
        for name, flag in listed.items():
            if name in fields and name not in flags:
                flags[name] = flag
                parameters.append(_parameter(fields[name], flag, heading))
    assert flags.keys() == fields.keys(), f"{fields.keys() - flags.keys()} have no flag"

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**typed: Any) -> None:
            with refusing():
                values = {name: _parsed(flag, typed.pop(name)) for name, flag in flags.items()}
            command(options=options(**values), **typed)

        own = [p for p in inspect.signature(command).parameters.values() if p.name != "options"]
        run.__signature__ = inspect.Signature([*own, *parameters])  # type: ignore[attr-defined]
        run.__annotations__ = {p.name: p.annotation for p in [*own, *parameters]}
        return run

    return decorate


def _parameter(field: inspect.Parameter, flag: Flag, heading: str) -> inspect.Parameter:
    if field.kind is field.KEYWORD_ONLY:
        # By its name, or a switch would get a twin that starts with no-.
        info = option(flag.metavar, flag.help, heading, f"--{field.name.replace('_', '-')}")
    else:
        info = typer.Argument(metavar=flag.metavar, help=flag.help)
    return field.replace(
        kind=field.KEYWORD_ONLY,
        annotation=Annotated[flag.kind or field.annotation, info],
        default=field.empty if flag.required else field.default,
    )


def _parsed(flag: Flag, typed: Any) -> Any:
    return typed if flag.parse is None or typed is None else flag.parse(typed)
