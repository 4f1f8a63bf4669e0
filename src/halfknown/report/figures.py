"""Figures that need no screen, and leave pyplot and its settings alone."""

import io
from collections.abc import Callable
from typing import Any

from matplotlib import style
from matplotlib.figure import Figure

_SIZE = 4.8, 3.2  # inches: small, so that the lettering stays legible on a phone
_MARGINS = {"left": 0.18, "right": 0.96, "bottom": 0.16, "top": 0.97}


class Plot(Figure):
    """A notebook shows it even if pyplot was never imported."""

    def _repr_svg_(self) -> str:
        return _as_svg(self)


def new_plot() -> Plot:
    return Plot(_SIZE, layout="constrained")


def svg(draw: Callable[..., None], *facts: Any) -> str:
    """For a page: the same bytes for the same facts, whatever the user's own style."""
    with style.context(["default", {"svg.fonttype": "none", "svg.hashsalt": draw.__name__}]):
        figure = Figure(_SIZE)
        draw(figure.subplots(gridspec_kw=_MARGINS), *facts)
        return _as_svg(figure)


def _as_svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(
        text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
    )
    return text.getvalue()[text.getvalue().index("<svg") :]
