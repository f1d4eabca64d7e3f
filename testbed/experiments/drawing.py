"""What all plots share. They are drawn without pyplot, so they need no screen and leave a notebook's state alone."""

import io
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from testbed.errors import UserError
from testbed.formats.files import PathLike
from testbed.printing import printable

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#444444", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7f3c8d")
MARKERS = "os^Dv<>P"
_LONGEST_LABEL = 48
_STYLE: Any = {
    "text.parse_math": False,  # a $ in a name is a dollar sign
    "svg.fonttype": "none",
    "svg.hashsalt": "testbed",  # the same plot is the same bytes
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "#e6e6e6",
    "axes.axisbelow": True,
    "legend.frameon": False,
}
_UNDATED: dict[str, Any] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


def image_format(path: PathLike) -> str:
    if (format := Path(path).suffix.lower()[1:]) not in _UNDATED:
        raise UserError(f"{path}: a plot's name must end in .png, .svg or .pdf")
    return format


def label(text: str) -> str:
    half = _LONGEST_LABEL // 2
    text = printable(text if len(text) <= _LONGEST_LABEL else f"{text[:half]}…{text[-half:]}")
    return f" {text}" if text.startswith("_") else text  # which would keep it out of a legend


def drawn(draw: Callable[[Any], None], inches: tuple[float, float], format: str) -> bytes:
    """The image that `draw(axes)` makes."""
    import matplotlib.style
    from matplotlib.figure import Figure

    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        if format == "svg":  # the reader's own fonts draw its text
            warnings.filterwarnings("ignore", "Glyph .* missing")
        figure, image = Figure(inches, layout="constrained"), io.BytesIO()
        draw(figure.subplots())
        figure.savefig(image, format=format, dpi=150, metadata=_UNDATED[format])
    return image.getvalue()
