"""A notebook shows a Plot by itself. It does not use pyplot, so it needs no screen and changes no global state."""

import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

_STYLE: Any = {
    "text.parse_math": False,  # A $ in a name is a dollar sign.
    "svg.fonttype": "none",
    "svg.hashsalt": "testbed",  # The same plot is then the same bytes.
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "#e6e6e6",
    "axes.axisbelow": True,
    "legend.frameon": False,
}
_UNDATED: dict[str, Any] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


@contextmanager
def _our_style(format: str = "") -> Iterator[None]:
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        if format == "svg":  # The reader's own fonts draw its text.
            warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


class Plot(Figure):
    """This is an ordinary Matplotlib figure, so a user may change it or save it."""

    @classmethod
    def of(cls, draw: Callable[[Any], None], inches: tuple[float, float]) -> "Plot":
        with _our_style():
            plot = cls(inches, layout="constrained")
            draw(plot.subplots())
        return plot

    def image(self, format: str, dpi: int = 150) -> bytes:
        with _our_style(format):
            self.savefig(image := io.BytesIO(), format=format, dpi=dpi, metadata=_UNDATED[format])
        return image.getvalue()

    def _repr_png_(self) -> bytes:
        return self.image("png", 100)
