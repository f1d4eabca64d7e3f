"""A run has each topic's documents in rank order."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from testbed.errors import count_noun
from testbed.formats.ids import topic_id
from testbed.formats.ranked_lists import RankedLists, select_topics
from testbed.formats.run_objects import lists_from_frame
from testbed.inputs import PathLike, job_inputs
from testbed.keywords import checks_keywords
from testbed.strings import Strings
from testbed.tabulation import Cell, Table, figure

if TYPE_CHECKING:
    import pandas

_SHOWN = 4


@checks_keywords
class Run(Mapping[str, list[tuple[str, float]]]):
    """A run holds its results as arrays: topic i has rows `offsets[i]:offsets[i + 1]` of `scores` and `docnos`.

    `run["51"]` gives that topic's (docno, score) pairs, best first; so do `run[51]` and `run["051"]`.
    """

    def __init__(
        self,
        topics: list[str],
        offsets: np.ndarray,
        scores: np.ndarray,
        docnos: Strings | Callable[[], Strings],
        tag: str = "testbed",
        record: dict[str, Any] | Callable[[], dict[str, Any]] | None = None,
    ) -> None:
        self.topics = topics
        self.offsets = offsets
        self.scores = scores
        self.tag = tag
        self._record = record
        self.inputs = job_inputs()  # The run was made from these files, so it is never written over one.
        self._docnos = docnos  # A search gives a function, because many callers never look at the docnos.

    @cached_property
    def record(self) -> dict[str, Any]:
        """Return the settings, the index's identity, the version and the timings. A search makes them on demand."""
        return self._record() if callable(self._record) else self._record or {}

    @property
    def lists(self) -> RankedLists:
        """Return the results with their docnos end to end, which is how the test-bed itself reads them."""
        docnos = self._docnos
        if not isinstance(docnos, Strings):
            docnos = self._docnos = docnos()
        return RankedLists(self.topics, self.offsets, self.scores, docnos)

    @cached_property
    def docnos(self) -> np.ndarray:
        """Return the docnos in UTF-8, as a bytes array, or as an array of `bytes` objects if a few are very long."""
        return self.lists.docnos.to_array(bytes)

    def __reduce__(self) -> tuple[Any, ...]:
        return Run, (*self.lists, self.tag, self.record), {"inputs": self.inputs}

    @cached_property
    def _rows(self) -> dict[str | int, slice]:
        return dict(zip(self.topics, map(slice, self.offsets[:-1].tolist(), self.offsets[1:].tolist()), strict=True))

    def __getitem__(self, topic: str | int) -> list[tuple[str, float]]:
        rows = self._rows[topic if topic in self._rows else topic_id(topic)]
        docnos = self.lists.docnos.between(rows.start, rows.stop)
        return list(zip(docnos.decode(), self.scores[rows].tolist(), strict=True))

    def __iter__(self) -> Iterator[str]:
        return iter(self.topics)

    def __len__(self) -> int:
        return len(self.topics)

    def __repr__(self) -> str:
        return f"<Run {self.tag}: {count_noun(len(self.topics), 'topic')}, {count_noun(len(self.scores), 'result')}>"

    def _repr_html_(self) -> str:
        """Show the first few results of the first few topics."""
        shown = Run(*select_topics(self.lists, np.arange(min(len(self), _SHOWN)), _SHOWN))
        rows: list[list[Cell]] = [
            [topic, figure(rank, "d"), docno, figure(score, ".6g")]
            for topic, results in shown.items()
            for rank, (docno, score) in enumerate(results, 1)
        ]
        return Table(["qid", "rank", "docno", "score"], rows).notebook(repr(self)[1:-1])

    def lines(self) -> Iterator[memoryview]:
        """Yield the six columns in pieces, of which each is valid until the next is asked for."""
        from testbed.formats.run_writer import run_lines

        return run_lines(self.lists, self.tag)

    def write(self, path: PathLike) -> None:
        """Write a six-column TREC run and, beside it, its record as PATH.json. Under MPI all ranks call this."""
        from testbed.formats.outputs.runs import RunOutput

        with RunOutput(path, self.inputs).stream(lambda: self.record) as append:
            append(self.lines)

    @staticmethod
    def from_frame(frame: "pandas.DataFrame", tag: str = "run") -> "Run":
        """Make a run from columns qid, docno and score. The order of the rows and any ranks are ignored."""
        return Run(*lists_from_frame(frame), tag)

    def to_frame(self) -> "pandas.DataFrame":
        """Return a frame with columns qid, docno, rank (from 1) and score."""
        import pandas

        counts = np.diff(self.offsets)
        return pandas.DataFrame(
            {
                "qid": np.repeat(np.array(self.topics, dtype=object), counts),
                "docno": self.lists.docnos.decode(),
                "rank": np.arange(len(self.scores)) - np.repeat(self.offsets[:-1], counts) + 1,
                "score": self.scores,
            }
        )
