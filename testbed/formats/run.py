"""A run: for each topic, documents in rank order."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from testbed.formats.files import PathLike
from testbed.formats.topics import topic_id
from testbed.formats.wording import counted

if TYPE_CHECKING:
    import pandas


class Run(Mapping[str, list[tuple[str, float]]]):
    """Results as arrays: topic i has rows `offsets[i]:offsets[i + 1]` of `scores` and `docnos`.

    `run["51"]` gives that topic's (docno, score) pairs, best first; so do `run[51]` and `run["051"]`.
    """

    def __init__(
        self,
        topics: list[str],
        offsets: np.ndarray,
        scores: np.ndarray,
        make_docnos: Callable[[], np.ndarray],
        tag: str = "testbed",
        record: dict[str, Any] | None = None,
    ) -> None:
        self.topics = topics
        self.offsets = offsets
        self.scores = scores
        self.tag = tag
        self.record = record or {}  # settings, index identity, version and timings
        self._make_docnos = make_docnos

    @cached_property
    def docnos(self) -> np.ndarray:
        """UTF-8, as a NumPy bytes array."""
        return self._make_docnos()

    @cached_property
    def _rows(self) -> dict[str | int, slice]:
        return dict(zip(self.topics, map(slice, self.offsets[:-1].tolist(), self.offsets[1:].tolist()), strict=True))

    def __getitem__(self, topic: str | int) -> list[tuple[str, float]]:
        rows = self._rows[topic if topic in self._rows else topic_id(topic)]
        return list(zip(map(bytes.decode, self.docnos[rows].tolist()), self.scores[rows].tolist(), strict=True))

    def __iter__(self) -> Iterator[str]:
        return iter(self.topics)

    def __len__(self) -> int:
        return len(self.topics)

    def __repr__(self) -> str:
        return f"<Run {self.tag}: {counted(len(self.topics), 'topic')}, {counted(len(self.scores), 'result')}>"

    def write(self, path: PathLike) -> None:
        """Write a six-column TREC run and, beside it, its record as PATH.json. Under MPI all ranks call this."""
        from testbed.formats.run_writer import write_run

        write_run(path, self)

    @staticmethod
    def from_frame(frame: "pandas.DataFrame", tag: str = "run") -> "Run":
        """From columns qid, docno and score. The order of the rows and any ranks are ignored."""
        from testbed.formats.run_reader import read_run

        run = read_run(frame)
        run.tag = tag
        return run

    def to_frame(self) -> "pandas.DataFrame":
        """Columns qid, docno, rank (from 1) and score."""
        import pandas

        counts = np.diff(self.offsets)
        return pandas.DataFrame(
            {
                "qid": np.repeat(np.array(self.topics, dtype=object), counts),
                "docno": [docno.decode() for docno in self.docnos.tolist()],
                "rank": np.arange(len(self.scores)) - np.repeat(self.offsets[:-1], counts) + 1,
                "score": self.scores,
            }
        )
