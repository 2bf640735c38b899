"""Fonts and colours."""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text
from noto_cjk_sans_otc import FONT_PATH

INK = "#1f2933"
MUTED = "#616e7c"
FAINT = "#e4e7eb"
# Okabe and Ito's colours for models and Paul Tol's for all else, so that neither is taken for the other.
MODEL_COLOURS = (
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#cc79a7",
    "#e69f00",
    "#56b4e9",
    "#332288",
    "#882255",
    "#999933",
)
_OTHER_COLOURS = (
    "#4477aa",
    "#ee7733",
    "#228833",
    "#aa3377",
    "#ccbb44",
    "#66ccee",
    "#332288",
    "#ee6677",
    "#777777",
)
MOST_COLOURS = len(_OTHER_COLOURS)
_MARKERS = "os^Dv"
DASHES = ("-", "--", "-.", (0, (1, 1)), (0, (4, 1, 1, 1, 1, 1)))

_STYLE: dict[Any, Any] = {
    "font.family": ["DejaVu Sans", "Noto Sans CJK SC", "sans-serif"],
    "font.size": 8.5,
    "text.parse_math": False,
    "text.color": INK,
    "svg.fonttype": "none",
    "svg.hashsalt": "foldwise",
    "savefig.dpi": 200,
    "axes.edgecolor": "#9aa5b1",
    "axes.labelcolor": INK,
    "axes.titlesize": 8.5,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.formatter.useoffset": False,
    "grid.color": FAINT,
    "grid.linewidth": 0.6,
    "lines.linewidth": 1.5,
    "lines.markersize": 3.5,
    "legend.frameon": False,
    "legend.fontsize": 8,
    **{
        f"{axis}tick.{name}": colour
        for axis in "xy"
        for name, colour in (("color", "#9aa5b1"), ("labelcolor", INK))
    },
    **{f"{axis}tick.labelsize": 8 for axis in "xy"},
}


@cache
def _add_font() -> None:
    font_manager.fontManager.addfont(str(FONT_PATH))


def use_style() -> AbstractContextManager[None]:
    _add_font()
    return matplotlib.rc_context(_STYLE)


def embed_fonts(figure: Figure) -> AbstractContextManager[None]:
    """Have a PDF embed TrueType, since publishers refuse Type 3. The CJK font is no TrueType, and needs Type 3."""
    covered = font_manager.get_font(font_manager.findfont(_STYLE["font.family"][0])).get_charmap()
    used = {
        ord(character) for text in figure.findobj(Text) for character in text.get_text() if character != "\n"
    }
    return matplotlib.rc_context({"pdf.fonttype": 42 if used <= covered.keys() else 3})


def pick_colour(code: int) -> str:
    """Give the colour of a class, or of a parameter's value."""
    return _OTHER_COLOURS[code % len(_OTHER_COLOURS)]


def size_points(count: int) -> float:
    """Give the width of each of so many points."""
    return float(np.interp(count, (30, 200, 1000), (6, 4.4, 3)))


def pick_marker(code: int) -> str:
    return _MARKERS[code % len(_MARKERS)]
