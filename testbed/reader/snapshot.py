"""One state of one or more indexes, opened as a single collection. Later changes to them do not affect it."""

import os
import resource
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from testbed.engine.corpus import Corpus
from testbed.engine.match.boundaries import Layout
from testbed.engine.recent import Recent
from testbed.errors import DamagedIndexError, UserError
from testbed.formats.files import PathLike
from testbed.machine.world import world
from testbed.reader.analyses import check_stemmers, shared_analysis
from testbed.storage.manifest import Manifest, PartitionRecord, read_manifest
from testbed.storage.partition import Partition
from testbed.storage.shard import Shard, first_shared_docno

_MOST_ANALYSES = 3


def _allow_open_files(count: int) -> None:
    """Each memory map holds a descriptor."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < count + 256:
        resource.setrlimit(resource.RLIMIT_NOFILE, (count + 256 if hard < 0 else min(count + 256, hard), hard))


def paths_of(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    listed = [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]
    if not listed:
        raise UserError("name at least one index")
    return listed


class Snapshot:
    def __init__(self, paths: list[Path]) -> None:
        self.paths = paths
        self.manifests: list[Manifest] = []
        while True:
            tried, self.manifests = self.manifests, world().on_root(lambda: [read_manifest(path) for path in paths])
            try:
                self._open()
                break
            except DamagedIndexError:
                # A writer may have replaced the manifest, and removed the old files, since we read it.
                if self.manifests == tried:
                    raise
        self._corpora = Recent(_MOST_ANALYSES)

    def _open(self) -> None:
        self.analysis = shared_analysis(self.paths, self.manifests)
        owned = self._records(range(len(self.paths)))
        self.documents = sum(record.documents for _, record in owned)
        self.words = sum(record.words for _, record in owned)
        ranks = world()
        with ranks.local_section():
            _allow_open_files(4 * len(owned))
            self.shard = Shard.of_rank(owned, ranks.rank, ranks.size)
            if len(self.paths) > 1:
                self._check_docnos_differ()
        self.layout = Layout(self.shard)
        check_stemmers(self.paths, self.manifests, self.shard)

    def _check_docnos_differ(self) -> None:
        """Each rank looks for its own documents in the later indexes."""
        for number in range(1, len(self.paths)):
            earlier = {path / record.seal.file for path, record in self._records(range(number))}
            mine = [segment for segment in self.shard.segments if segment.partition.container.path in earlier]
            others = [Partition(*record) for record in self._records([number])] if mine else []
            for segment in mine:
                if docno := first_shared_docno(segment, others):
                    raise UserError(
                        f"the docno {docno} is in both {segment.partition.container.path.parent} and "
                        f"{self.paths[number]}. Delete it from one of them."
                    )

    def _records(self, indexes: Iterable[int]) -> list[tuple[Path, PartitionRecord]]:
        return [(self.paths[number], record) for number in indexes for record in self.manifests[number].partitions]

    def corpus(self, case: str | None = None, stem: str | None = None) -> Corpus:
        analysis = self.analysis.coarsened(case, stem)
        totals = self.documents, self.words
        return self._corpora(analysis, lambda: Corpus(self.shard, self.layout, totals, self.analysis, analysis))

    @cached_property
    def description(self) -> dict[str, Any]:
        return {
            "paths": [str(path) for path in self.paths],
            "identity": [manifest.identity() for manifest in self.manifests],
            "documents": self.documents,
            "words": self.words,
            **self.analysis.options(),
        }
