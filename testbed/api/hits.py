"""A search gives a person hits, each with its title, its best sentence or passage, and its explanation."""

from collections.abc import Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

from testbed.engine.excerpts import Excerpt
from testbed.engine.explanation import Part
from testbed.tabulation import Cell, Highlighted, Table, figure

if TYPE_CHECKING:
    import pandas


class Passage(NamedTuple):
    """This passage gave a document its score. Its words are counted from 1 through the document."""

    first_word: int
    last_word: int
    excerpt: Excerpt | None  # This needs stored text.

    def __str__(self) -> str:
        return f"words {self.first_word}-{self.last_word}"

    def to_dict(self) -> dict[str, Any]:
        words = {"first_word": self.first_word, "last_word": self.last_word}
        return words | self.excerpt._asdict() if self.excerpt else words


class Hit(NamedTuple):
    rank: int  # It counts from 1.
    docno: str
    score: float
    title: str
    sentence: Excerpt | None  # This needs stored text.
    explanation: list[Part] | None
    passage: Passage | None = None  # This needs the option `passages`.

    def to_dict(self) -> dict[str, Any]:
        plain = {name: getattr(self, name) for name in ("rank", "docno", "score", "title")}
        if self.sentence:
            plain |= {"sentence": self.sentence.text, "marks": self.sentence.marks}
        if self.passage:
            plain["passage"] = self.passage.to_dict()
        if self.explanation is not None:
            plain["explanation"] = [part._asdict() for part in self.explanation]
        return plain

    def cells(self) -> dict[str, Cell]:
        cells: dict[str, Cell] = {"rank": figure(self.rank, "d"), "docno": self.docno}
        cells |= {"score": figure(self.score), "title": self.title}
        if self.passage:
            cells["place"] = str(self.passage)
        if excerpt := self.passage.excerpt if self.passage else self.sentence:
            cells["passage" if self.passage else "sentence"] = Highlighted(excerpt.split())
        return cells


class Results(Sequence[Hit]):
    """These are the best hits. `matches` counts all the documents that match, and `query` is what was finally asked."""

    def __init__(self, hits: list[Hit], matches: int, query: str) -> None:
        self.hits, self.matches, self.query = hits, matches, query

    def __getitem__(self, index: Any) -> Any:
        return self.hits[index]

    def __len__(self) -> int:
        return len(self.hits)

    def __repr__(self) -> str:
        return f"<Results: {len(self):,} of {self.matches:,} for {self.query}>"

    def _repr_html_(self) -> str:
        rows = [hit.cells() for hit in self]
        header = list(dict.fromkeys(chain(Hit._fields[:4], *rows)))
        return Table(header, [[row.get(name, "") for name in header] for row in rows]).notebook(repr(self)[1:-1])

    def to_dict(self) -> dict[str, Any]:
        return {"query": self.query, "matches": self.matches, "results": [hit.to_dict() for hit in self.hits]}

    def to_frame(self) -> "pandas.DataFrame":
        """Return a frame with the columns rank, docno, score and title."""
        import pandas

        return pandas.DataFrame([hit[:4] for hit in self.hits], columns=list(Hit._fields[:4]))
