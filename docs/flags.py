"""An MkDocs hook that lists the commands' flags as `--help` does, so that the two cannot differ."""

import html
from itertools import chain

import typer

from halfknown.cli.app import app

PLACE = "<!-- docs/flags.py puts the commands here -->"


def on_page_markdown(markdown, **_):
    return markdown.replace(PLACE, commands()) if PLACE in markdown else markdown


def commands():
    each = typer.main.get_command(app).commands.items()
    return "\n".join(chain.from_iterable(_section(name, command) for name, command in each))


def _section(name, command):
    context = typer.Context(command, info_name=name)
    usage = " ".join(["halfknown", name, *command.collect_usage_pieces(context)])
    yield f"## {name}\n\n{command.help}\n\n    {usage}\n"
    panels = {}
    for parameter in command.params:
        if record := parameter.get_help_record(context):
            panels.setdefault(parameter.rich_help_panel or "Options", []).append(record)
    for title, records in panels.items():
        yield f"| {title} | |\n|---|---|"
        for flag, meaning in records:
            yield f"| <code>{_cell(flag.strip())}</code> | {_cell(meaning)} |"
        yield ""


def _cell(text):
    """Markdown would take these signs for the end of a cell, or for emphasis."""
    return html.escape(text, quote=False).replace("|", "&#124;").replace("*", "&#42;")
