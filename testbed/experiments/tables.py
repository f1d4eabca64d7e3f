"""A table as text, CSV, LaTeX, Markdown or HTML. Whatever a cell holds, it stays text in each of them."""

import csv
import html
import io
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from testbed.printing import printable


class Number(NamedTuple):
    value: float
    shown: str
    best: bool = False
    significant: bool = False


Cell = str | Number

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}"}
    | {"[": "{[}", "]": "{]}", "*": "{*}"}  # at the start of a row, they would be read as arguments of \\
)


def figure(value: float, form: str = ".4f") -> Number:
    return Number(value, format(value, form))


def _spreadsheet_text(text: str) -> str:
    """An apostrophe stops a spreadsheet from taking it for a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]

    @property
    def _numeric(self) -> list[bool]:
        return [any(isinstance(row[column], Number) for row in self.rows) for column in range(len(self.header))]

    def _written(self, escape: Callable[[str], str], bold: str = "{}", mark: str = "") -> list[list[str]]:
        def written(cell: Cell) -> str:
            if isinstance(cell, str):
                return escape(printable(cell))
            shown = escape(cell.shown)
            return (bold.format(shown) if cell.best else shown) + mark * cell.significant

        return [list(map(written, row)) for row in (self.header, *self.rows)]

    def text(self) -> str:
        rows = self._written(str)
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        layout = "  ".join(f"{{:{'<>'[right]}{width}}}" for right, width in zip(self._numeric, widths, strict=True))
        return "\n".join(layout.format(*row).rstrip() for row in rows)

    def csv(self) -> str:
        """Numbers have all their digits."""
        out = io.StringIO()
        csv.writer(out, lineterminator="\n").writerows(
            [_spreadsheet_text(printable(cell)) if isinstance(cell, str) else cell.value for cell in row]
            for row in (self.header, *self.rows)
        )
        return out.getvalue().removesuffix("\n")

    def latex(self) -> str:
        """A tabular that needs no package."""
        cells = self._written(lambda text: text.translate(_LATEX), r"\textbf{{{}}}", r"\rlap{$^\dagger$}")
        header, *rows = (" & ".join(row) + r" \\" for row in cells)
        opening = rf"\begin{{tabular}}{{{''.join('lr'[right] for right in self._numeric)}}}"
        return "\n".join([opening, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}"])

    def markdown(self) -> str:
        header, *rows = self._written(lambda text: re.sub(r"[\\`*\[\]<>|&$~]|\b_|_\b", r"\\\g<0>", text), "**{}**", "†")
        rule = ["---:" if right else "---" for right in self._numeric]
        return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))

    def html(self) -> str:
        classes = [' class="number"' * right for right in self._numeric]

        def line(tag: str, row: list[str]) -> str:
            return "<tr>" + "".join(f"<{tag}{kind}>{cell}</{tag}>" for kind, cell in zip(classes, row, strict=True))

        header, *rows = self._written(html.escape, "<b>{}</b>", '<span class="mark">†</span>')
        return "\n".join(["<table>", line("th", header), *(line("td", row) for row in rows), "</table>"])
