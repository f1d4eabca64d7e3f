"""Another run lists the documents that each topic may rank.

That run may be as large as the one that is being made. So it is read a block at a time, and each rank keeps the
numbers of its own documents in a temporary file until their topic's turn comes.
"""

import tempfile
import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np

from testbed.engine.corpus import Corpus
from testbed.errors import UserError, some_of
from testbed.formats.files import Decoding
from testbed.formats.run_reader import result_blocks
from testbed.machine.world import world
from testbed.query.tree import Listed, Query
from testbed.strings import Strings, offsets_of

_IN_MEMORY = 1 << 22  # A spool of up to this many bytes needs no file.
_ROW = np.dtype([("document", np.int32), ("line", np.int64)])
_MOST_NAMED = 4


class RunDocuments:
    def __init__(self, corpus: Corpus, topics: list[str], source: Any, decoding: Decoding) -> None:
        self._shard, self._source = corpus.shard, source
        self._places = {topic: place for place, topic in enumerate(topics)}
        self._sizes = np.zeros(len(topics), np.int64)
        self._spool = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._spool.close)
        # An extent is a topic's place, and the byte offset and the count of some of its rows in the spool.
        extents = np.concatenate([np.zeros((0, 3), np.int64), *map(self._store, self._blocks(decoding))])
        self._extents = extents[np.argsort(extents[:, 0], kind="stable"), 1:]
        self._first_extents = offsets_of(np.bincount(extents[:, 0], minlength=len(topics)))
        with world().local_section():
            for topic in topics:
                self._check_no_repeat(topic)

    def _blocks(self, decoding: Decoding) -> Iterator[tuple[np.ndarray, Strings, np.ndarray]]:
        """Yield the topics' places, the docnos and the line numbers of the rows whose topics are asked for."""
        blocks, others, shared = result_blocks(self._source, decoding), dict[str, None](), False
        while block := world().on_root(lambda: next(blocks, None)):
            names, sizes, docnos, lines = block
            places = np.array([self._places.get(name, -1) for name in names], np.int64)
            shared = shared or bool((places >= 0).any())
            if not shared:
                others |= dict.fromkeys(names)
            rows = np.flatnonzero((places := np.repeat(places, sizes)) >= 0)
            yield places[rows], docnos.take(rows), lines[rows]
        if self._places and not shared:
            raise UserError(f"--rerank: the run has topics {some_of(others)}, and none of {some_of(self._places)}")

    def _store(self, block: tuple[np.ndarray, Strings, np.ndarray]) -> np.ndarray:
        """Append this rank's rows to the spool, grouped by topic, and return their extents."""
        places, docnos, lines = block
        with world().local_section():
            found = self._shard.find(docnos)
            mine = np.flatnonzero(found >= 0)
            mine = mine[np.argsort(places[mine], kind="stable")]
            rows, start = np.empty(len(mine), _ROW), self._spool.tell()
            rows["document"], rows["line"] = found[mine], lines[mine]
            self._spool.write(rows.tobytes())
        if len(missing := np.flatnonzero(world().maximum(found) < 0)):
            names = ", ".join(dict.fromkeys(docnos.take(missing[:_MOST_NAMED]).decode()))
            raise UserError(f"{self._place(lines[missing[0]])}: the run has documents that the index does not: {names}")
        np.add.at(self._sizes, places, 1)
        held, firsts, counts = np.unique(places[mine], return_index=True, return_counts=True)
        return np.column_stack([held, start + firsts * _ROW.itemsize, counts])

    def _place(self, line: int) -> str:
        return f"--rerank {self._source}:{line}" if line else "--rerank"

    def _rows(self, topic: str) -> np.ndarray:
        place, pieces = self._places[topic], []
        for start, count in self._extents[slice(*self._first_extents[place : place + 2])].tolist():
            self._spool.seek(start)
            pieces.append(self._spool.read(count * _ROW.itemsize))
        return np.frombuffer(b"".join(pieces), _ROW)

    def _check_no_repeat(self, topic: str) -> None:
        rows = self._rows(topic)
        ordered = np.sort(rows["document"])
        if len(repeated := ordered[1:][ordered[1:] == ordered[:-1]]):
            first, second, *_ = rows["line"][rows["document"] == repeated[0]]
            raise UserError(
                f"{self._place(second)}: document {self._shard.docnos.at(repeated[0]).decode()} comes twice for topic "
                f"{topic} (first on line {first}); remove one line"
            )

    def count(self, topic: str) -> int:
        """Return how many documents the topic has on all ranks together."""
        return int(self._sizes[self._places[topic]])

    def restrict(self, topics: list[str], queries: list[Query]) -> list[Query]:
        with world().local_section():
            return [
                query.restrict_to(Listed((), (self._rows(topic)["document"].copy(),), self.count(topic)))
                for topic, query in zip(topics, queries, strict=True)
            ]
