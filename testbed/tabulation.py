"""A table is written as text, CSV, LaTeX, Markdown or HTML. Whatever a cell holds, it stays text in each."""

import csv
import html
import io
import re
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import NamedTuple

from testbed.printing import printable


class Number(NamedTuple):
    value: float
    shown: str
    best: bool = False
    significant: bool = False


class Highlighted(NamedTuple):
    """Every second piece of this text stands out, where the format allows that."""

    pieces: list[str]


Cell = str | Number | Highlighted

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}"}
    | {"[": "{[}", "]": "{]}", "*": "{*}"}  # At the start of a row, these would be read as arguments of \\.
)
_HTML_MARK = '<span style="display: inline-block; width: 0">†</span>'  # It has no width, so digits stay in line.


def figure(value: float, form: str = ".4f") -> Number:
    return Number(value, format(value, form))


def _spreadsheet_text(text: str) -> str:
    """Add an apostrophe where a spreadsheet would take the text for a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def html_text(text: str) -> str:
    return html.escape(printable(text))


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    groups: Sequence[str] = ()  # Each column may have a heading above its own, which it shares with its neighbours.

    @property
    def _spans(self) -> list[tuple[str, int]]:
        return [(printable(group), len(list(same))) for group, same in groupby(self.groups)]

    @property
    def _numeric(self) -> list[bool]:
        return [any(isinstance(row[column], Number) for row in self.rows) for column in range(len(self.header))]

    def _format_cells(self, escape: Callable[[str], str], bold: str = "{}", mark: str = "") -> list[list[str]]:
        def format_cell(cell: Cell) -> str:
            if isinstance(cell, str):
                return escape(printable(cell))
            if isinstance(cell, Highlighted):
                pieces = enumerate(map(format_cell, cell.pieces))
                return "".join(bold.format(piece) if number % 2 else piece for number, piece in pieces)
            shown = escape(cell.shown)
            return (bold.format(shown) if cell.best else shown) + mark * cell.significant

        return [list(map(format_cell, row)) for row in (self.header, *self.rows)]

    def text(self) -> str:
        rows = self._format_cells(str, mark="†")
        if marked := {at for row in rows[1:] for at, cell in enumerate(row) if cell.endswith("†")}:
            rows = [[cell + " " * (at in marked and "†" not in cell) for at, cell in enumerate(row)] for row in rows]
        rows = [list(map(printable, self.groups)), *rows] if self.groups else rows
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        layout = "  ".join(f"{{:{'<>'[right]}{width}}}" for right, width in zip(self._numeric, widths, strict=True))
        return "\n".join(layout.format(*row).rstrip() for row in rows)

    def csv(self) -> str:
        """Return CSV in which numbers have all their digits."""
        out = io.StringIO()
        csv.writer(out, lineterminator="\n").writerows(
            [
                cell.value if isinstance(cell, Number) else _spreadsheet_text(text)
                for cell, text in zip(row, texts, strict=True)
            ]
            for row, texts in zip((self.header, *self.rows), self._format_cells(str), strict=True)
        )
        return out.getvalue().removesuffix("\n")

    def latex(self) -> str:
        """Return a tabular that needs no package."""
        cells = self._format_cells(lambda text: text.translate(_LATEX), r"\textbf{{{}}}", r"\rlap{$^\dagger$}")
        header, *rows = (" & ".join(row) + r" \\" for row in cells)
        if self.groups:
            spans = (rf"\multicolumn{{{size}}}{{c}}{{{group.translate(_LATEX)}}}" for group, size in self._spans)
            header = " & ".join(spans) + " \\\\\n" + header
        opening = rf"\begin{{tabular}}{{{''.join('lr'[right] for right in self._numeric)}}}"
        return "\n".join([opening, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}"])

    def markdown(self) -> str:
        if self.groups:  # Markdown has only one row of headings.
            return Table(
                [" ".join(pair).strip() for pair in zip(self.groups, self.header, strict=True)], self.rows
            ).markdown()
        header, *rows = self._format_cells(
            lambda text: re.sub(r"[\\`*\[\]<>|&$~]|\b_|_\b", r"\\\g<0>", text), "**{}**", "†"
        )
        rule = ["---:" if right else "---" for right in self._numeric]
        return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))

    def with_key(self, format: str, key: str) -> str:
        """Return the table as "text", "latex" or "markdown", with a line that explains it."""
        return f"% {key}\n{self.latex()}" if format == "latex" else f"{getattr(self, format)()}\n\n{key}"

    def html(self) -> str:
        cells = self._format_cells(html.escape, "<b>{}</b>", _HTML_MARK)
        styles = [f' style="text-align: {"right" if right else "left"}"' for right in self._numeric]
        lines = [
            "".join(
                f'<th colspan="{size}" style="text-align: center">{html.escape(group)}</th>'
                for group, size in self._spans
            )
        ]
        for number, row in enumerate(cells):
            tag = "td" if number else "th"
            lines.append("".join(f"<{tag}{style}>{cell}</{tag}>" for style, cell in zip(styles, row, strict=True)))
        return "\n".join(["<table>", *(f"<tr>{line}</tr>" for line in lines if line), "</table>"])

    def notebook(self, key: str = "") -> str:
        """Return HTML with lines of text under it. Its classes stop dollar signs from being read as mathematics."""
        lines = "<br>".join(map(html_text, key.split("\n")))
        return f'<div class="tex2jax_ignore mathjax_ignore">{self.html()}{f"<p>{lines}</p>" if key else ""}</div>'
