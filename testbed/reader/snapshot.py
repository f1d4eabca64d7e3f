"""A snapshot opens one state of one or more indexes as a single collection. Later changes do not affect it."""

import os
from bisect import bisect
from collections.abc import Iterable
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Any, NamedTuple

from testbed.engine.corpus import Corpus
from testbed.engine.match.boundaries import Layout
from testbed.engine.recent import Recent
from testbed.errors import DamagedIndexError, UserError
from testbed.inputs import PathLike
from testbed.machine.launcher import allow_open_files
from testbed.machine.world import world
from testbed.reader.analyses import shared_analysis
from testbed.reader.stemmers import check_stemmers
from testbed.reader.values import StoredValues
from testbed.storage.manifest import Embedding, Manifest, read_manifest, total_length
from testbed.storage.partition import Partition
from testbed.storage.shard import Shard

if TYPE_CHECKING:
    from testbed.reader.dense import DenseIndex

_MOST_ANALYSES, _MOST_DERIVED = 3, 8
_CHECK_SECONDS = 1.0  # The files are checked no more often, so that a quick call stays quick.


def paths_of(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    listed = [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]
    if not listed:
        raise UserError("name at least one index")
    return listed


class State(NamedTuple):
    """This is enough to open a snapshot again, as long as no writer has removed its files."""

    paths: list[Path]  # These are as the user gave them.
    folders: list[Path]  # These are absolute.
    manifests: list[Manifest]


class Snapshot:
    """It holds this rank's share of the documents."""

    def __init__(self, source: list[Path] | State) -> None:
        self.pipelines: dict[Any, Any] = {}  # These have been prepared, and are kept under their settings.
        self.whole: Snapshot | None = None  # A rank on the caller's own host also has all the documents, here.
        self._corpora = Recent(_MOST_ANALYSES)
        self.derived_values = Recent(_MOST_DERIVED)  # These are runs' attached values, defaults and filters.
        if isinstance(source, State):
            self.paths, self._folders, self.manifests = self.state = source
            self._open()
            return
        self.paths = self._folders = source
        self._open_latest()
        if len(source) > 1:
            self._check_docnos_differ()
        check_stemmers(self.paths, self.manifests, self.shard)
        self.state = State(source, [path.absolute() for path in source], self.manifests)

    def _open_latest(self) -> None:
        self.manifests = []
        while True:
            tried, self.manifests = self.manifests, world().on_root(lambda: list(map(read_manifest, self.paths)))
            try:
                return self._open()
            except DamagedIndexError:
                # A writer may have replaced the manifest, and removed the old files, since we read it.
                if self.manifests == tried:
                    raise

    def _open(self) -> None:
        self.analysis = shared_analysis(self.paths, self.manifests)
        indexes = zip(self._folders, self.manifests, strict=True)
        owned = [(folder, record) for folder, one in indexes for record in one.partitions]
        self.documents = sum(record.documents for _, record in owned)
        self.words = total_length(record for _, record in owned)
        ranks = world()
        with ranks.local_section():
            allow_open_files(sum(8 + 4 * len(one.vectors) for _, one in owned))  # Each map holds a descriptor.
            self.shard = Shard.of_rank(owned, ranks.rank, ranks.size)
        self.layout, self.partitions = Layout(self.shard), owned
        self._others: dict[int, Partition] = {}
        self._checked_at = monotonic()

    def partition(self, number: int) -> Partition:
        """Return any partition of the collection, whichever rank it belongs to. It is opened on first use."""
        if number not in self._others:
            folder, record = self.partitions[number]
            own = (part for part, _, _ in self.shard.segments if part.record is record)
            self._others[number] = next(own, None) or Partition(folder, record)
        return self._others[number]

    def check_files(self) -> None:
        """Raise if a file has been taken away since the last call, as may happen on NFS to an index that is idle."""
        if monotonic() - self._checked_at > _CHECK_SECONDS:
            for segment in self.shard.segments:
                segment.partition.check_files()
            self._checked_at = monotonic()

    def _check_docnos_differ(self) -> None:
        from testbed.storage.docno_directory import DocnoDirectory

        if repeat := DocnoDirectory.of_shard(self.shard, self.shard.first).first_repeat():
            ends = list(accumulate(sum(record.stored for record in one.partitions) for one in self.manifests))
            one, other = (self.paths[bisect(ends, document)] for document in repeat[1:])
            if world().on_root(lambda: one.samefile(other)):
                raise UserError(f"the index {other} is named twice. Name it once.")
            raise UserError(f"the docno {repeat[0]} is in both {one} and {other}. Delete it from one of them.")

    def corpus(self, case: str | None = None, stem: str | None = None) -> Corpus:
        analysis = self.analysis.coarsen(case, stem)
        totals = self.documents, self.words
        return self._corpora(analysis, lambda: Corpus(self.shard, self.layout, totals, self.analysis, analysis))

    def forget_prepared(self) -> None:
        for corpus in self._corpora.values():
            corpus.prepared.clear()

    @cached_property
    def values(self) -> StoredValues:
        """All ranks ask for these together."""
        return StoredValues(self.shard)

    @property
    def embedding(self) -> Embedding | None:
        """This says how the dense vectors were made, if every index has some."""
        return self.manifests[0].embedding if all(manifest.embedding for manifest in self.manifests) else None

    def describe_vectors(self) -> dict[str, Any]:
        """Return how many documents have a dense vector and how those were made, if any were."""
        if not self.embedding:
            return {}
        from testbed.reader.dense import count_lacking

        return {"embedded": self.documents - count_lacking(self.shard)[0], "embedding": self.embedding._asdict()}

    @cached_property
    def dense(self) -> "DenseIndex":
        """All ranks ask for this together. It is an error if a document has no vector."""
        from testbed.reader.dense import DenseIndex

        return DenseIndex(self.paths, self.manifests, self.shard)

    @cached_property
    def description(self) -> dict[str, Any]:
        return {
            "paths": [str(path) for path in self.paths],
            "identity": [manifest.identity() for manifest in self.manifests],
            "documents": self.documents,
            "words": self.words,
            **self.analysis.options(),
            **({"embedding": self.embedding._asdict()} if self.embedding else {}),
        }
