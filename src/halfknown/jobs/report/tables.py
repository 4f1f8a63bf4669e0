"""A small table and the notes under it, as plain text, Markdown or LaTeX. Text stays text."""

import re

Rows = list[list[str]]  # the first is the header

_MARKDOWN = {sign: f"\\{sign}" for sign in "\\`*_[]|"} | {s: f"&#{ord(s)};" for s in "&<>$~"}
_LATEX = {sign: f"\\{sign}" for sign in "{}$&#_%"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    # At the start of a row, these would be taken for options of the line break before it.
    "[": "{[}",
    "*": "{*}",
}


def as_text(rows: Rows, notes: list[str]) -> str:
    lines = ["  ".join(row).rstrip() for row in _padded(rows, {})]
    return "\n".join([*lines, "", *(_escaped(note, {}) for note in notes)])


def as_markdown(rows: Rows, notes: list[str]) -> str:
    header, *body = _padded(rows, _MARKDOWN)
    rule = ["-" * len(cell) for cell in header]
    table = "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *body))
    return "\n\n".join([table, *(_escaped(note, _MARKDOWN) for note in notes)]) + "\n"


def as_latex(rows: Rows, notes: list[str]) -> str:
    """A `tabular` that needs no package. The notes are comments, to take a caption from."""
    header, *body = (
        " & ".join(row).replace("--", "-{}-") + r" \\" for row in _padded(rows, _LATEX)
    )
    start, rule = rf"\begin{{tabular}}{{l{'r' * (len(rows[0]) - 1)}}}", r"\hline"
    comments = [f"% {_escaped(note, _LATEX)}" for note in notes]
    return "\n".join([start, rule, header, rule, *body, rule, r"\end{tabular}", *comments, ""])


def _padded(rows: Rows, escapes: dict[str, str]) -> Rows:
    rows = [[_escaped(cell, escapes) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [[cell.ljust(width) for cell, width in zip(row, widths, strict=True)] for row in rows]


def _escaped(text: str, escapes: dict[str, str]) -> str:
    """On one line, and without control characters."""
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", text).translate(str.maketrans(escapes))
