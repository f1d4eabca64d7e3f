"""Writes each table into a page, between `<!-- table: NAME -->` and `<!-- end -->`."""

import re
from collections import Counter

from scripts.bench.publish.figures import Figure
from scripts.bench.publish.lines import CORPORA, TABLES, Line

MARKS = "†‡§"


def fill(page: str, published: list[Figure]) -> str:
    def replace(found: re.Match) -> str:
        return f"<!-- table: {found[1]} -->\n{_make_table(TABLES[found[1]], published)}\n<!-- end -->"

    return re.sub(r"(?s)<!-- table: (\w+) -->.*?<!-- end -->", replace, page)


def mark_machines(cells: list[list[Figure]]) -> tuple[dict[str, str], str]:
    """Return a mark for each machine, which is empty for the commonest, and a sentence that explains them."""
    usual, *others = dict(Counter(cell[0].machine for cell in cells if cell).most_common())
    marks = dict(zip(others, MARKS, strict=False))
    exceptions = "".join(f", and those marked {mark} from the {name}" for name, mark in marks.items())
    return {usual: ""} | marks, f"These figures are from the {usual} machine{exceptions}."


def _make_table(lines: list[Line], published: list[Figure]) -> str:
    headings = ["Measured"] if lines[0].corpus else CORPORA.values()
    cells = {
        line: [line.select(published, name) for name in ([line.corpus] if line.corpus else CORPORA)] for line in lines
    }
    marks, sentence = mark_machines([cell for row in cells.values() for cell in row])
    rows = [
        [line.label, *(line.describe(cell) + marks[cell[0].machine] if cell else "" for cell in row)]
        for line, row in cells.items()
        if any(row)
    ]
    heading, *body = (f"| {' | '.join(row)} |" for row in [["Work", *headings], *rows])
    return "\n".join([heading, "|---" * (1 + len(headings)) + "|", *body, "", sentence])
