"""Results and documents are laid out for a person to read."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from testbed.errors import count_noun, notes
from testbed.printing import harmless
from testbed.tabulation import Cell, Table, figure

if TYPE_CHECKING:
    from testbed.api.hits import Results
    from testbed.engine.explanation import Part

_FACTORS = ("query_weight", "occurrences", "tf", "df", "cf", "length", "weight", "norm")


def _factor(value: float | None) -> Cell:
    return "" if value is None else figure(value, "" if isinstance(value, int) else ".6g")


def _explanation(parts: "list[Part]") -> list[str]:
    are_counts = all(part.occurrences in (part.tf, None) for part in parts)
    shown = [factor for factor in _FACTORS if factor != "occurrences" or not are_counts]
    rows = []
    for part in parts:
        name = harmless(part.term if part.kind == "term" else f"{part.term} ({part.kind})".strip())
        rows.append([figure(part.value, ".6f"), name, *(_factor(getattr(part, factor)) for factor in shown)])
    return Table(["value", "term", *shown], rows).text().split("\n")


def note_run(out: str | None, topics: int, results: int) -> None:
    """Tell the user what went into a run's file. A run that was printed needs no note."""
    if out:
        notes.info(f"Wrote {count_noun(results, 'result')} for {count_noun(topics, 'topic')} to {out}.")


def result_lines(results: "Results", colour: bool) -> Iterator[str]:
    marks = click.style("|", fg="yellow", bold=True).split("|") if colour else ["**", "**"]
    ranks, docnos = len(str(len(results))), max((len(hit.docno) for hit in results), default=0)
    scores, indent = max((len(f"{hit.score:.6f}") for hit in results), default=0), " " * (ranks + 4)
    for hit in results:
        yield harmless(f"{hit.rank:>{ranks}}  {hit.docno:<{docnos}}  {hit.score:>{scores}.6f}  {hit.title}".rstrip())
        excerpt = hit.passage.excerpt if hit.passage else hit.sentence
        text = excerpt._replace(text=harmless(excerpt.text)).marked(*marks) if excerpt else ""
        if hit.passage or text:
            yield indent + (f"[best passage: {hit.passage}] {text}".rstrip() if hit.passage else text)
        if hit.explanation:
            yield from (indent + line for line in _explanation(hit.explanation))
    yield f"Found {results.matches} matching document{'s' * (results.matches != 1)}."
