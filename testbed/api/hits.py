"""A search gives a person hits, each with its title, its best sentence and its explanation."""

from collections.abc import Sequence
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

from testbed.engine.excerpts import Excerpt
from testbed.engine.explanation import Part
from testbed.tabulation import Cell, Highlighted, Table, figure

if TYPE_CHECKING:
    import pandas


class Hit(NamedTuple):
    rank: int  # It counts from 1.
    docno: str
    score: float
    title: str
    sentence: Excerpt | None  # This needs stored text.
    explanation: list[Part] | None

    def to_dict(self) -> dict[str, Any]:
        plain = {name: getattr(self, name) for name in ("rank", "docno", "score", "title")}
        if self.sentence:
            plain |= {"sentence": self.sentence.text, "marks": self.sentence.marks}
        if self.explanation is not None:
            plain["explanation"] = [part._asdict() for part in self.explanation]
        return plain

    def cells(self) -> list[Cell]:
        text, marks = self.sentence or ("", [])
        pieces = [text[start:end] for start, end in pairwise([0, *chain(*marks), len(text)])]
        return [figure(self.rank, "d"), self.docno, figure(self.score), self.title, Highlighted(pieces)]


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
        header = ["rank", "docno", "score", "title", *["sentence"] * any(hit.sentence for hit in self)]
        rows = [hit.cells()[: len(header)] for hit in self]
        return Table(header, rows).notebook(repr(self)[1:-1])

    def to_dict(self) -> dict[str, Any]:
        return {"query": self.query, "matches": self.matches, "results": [hit.to_dict() for hit in self.hits]}

    def to_frame(self) -> "pandas.DataFrame":
        """Return a frame with the columns rank, docno, score and title."""
        import pandas

        return pandas.DataFrame([hit[:4] for hit in self.hits], columns=list(Hit._fields[:4]))
