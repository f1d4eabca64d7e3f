"""All plots share these helpers. Matplotlib is slow to import, so it is loaded only when one is drawn."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from testbed.errors import UserError
from testbed.formats.outputs import Output
from testbed.inputs import PathLike
from testbed.printing import printable

if TYPE_CHECKING:
    from testbed.experiments.plot import Plot

# These are Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#444444", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7f3c8d")
MARKERS = "os^Dv<>P"
_LONGEST_LABEL = 48


class Drawing(NamedTuple):
    draw: Callable[[Any], None]  # It is given the axes.
    inches: tuple[float, float]

    def plot(self) -> "Plot":
        from testbed.experiments.plot import Plot

        return Plot.of(self.draw, self.inches)

    def image(self, format: str) -> bytes:
        return self.plot().image(format)

    def show_or_write(self, path: PathLike | None) -> "Plot | None":
        """Write the image, or with no path return the figure, which a notebook shows."""
        if path is None:
            return self.plot()
        format = image_format(path)
        Output(path).write(lambda: self.image(format))
        return None


def image_format(path: PathLike) -> str:
    if (format := Path(path).suffix.lower()[1:]) not in ("png", "svg", "pdf"):
        raise UserError(f"{path}: a plot's name must end in .png, .svg or .pdf")
    return format


def label(text: str) -> str:
    """Shorten a user's text for a plot."""
    half = _LONGEST_LABEL // 2
    text = printable(text if len(text) <= _LONGEST_LABEL else f"{text[:half]}…{text[-half:]}")
    return f" {text}" if text.startswith("_") else text  # A leading underscore would keep it out of a legend.
