"""The public face of an index."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from testbed.api import inspection
from testbed.api.retrieval import Retrieval
from testbed.api.settings import settings_from
from testbed.api.snapshot import Snapshot, paths_of
from testbed.engine.corpus import field_names
from testbed.formats.files import PathLike
from testbed.formats.run import Run
from testbed.text.analysis import Analysis


class Index:
    """One or more indexes as they were when opened. Under MPI, every rank makes the same calls and gets the answer."""

    def __init__(self, paths: PathLike | Iterable[PathLike]) -> None:
        self.paths = paths_of(paths)
        self.snapshot = Snapshot(self.paths)
        self.build_seconds: dict[str, float] = {}  # by phase, if this process built it

    def __len__(self) -> int:
        return self.snapshot.documents

    def __repr__(self) -> str:
        return f"<Index {', '.join(map(str, self.paths))}: {len(self):,} documents>"

    def run(self, topics: Any, **settings: Any) -> Run:
        """Rank documents for a topic file, or for {id: text}. The keywords are the options of `testbed run`.

        >>> index.run({"51": "airbus subsidies"}, model="bm25:k1=0.9,b=0.4", k=100)
        """
        return Retrieval(self.snapshot, settings_from(settings)).run(topics)

    def stats(self, *terms: str | Iterable[str], case: str | None = None, stem: str | None = None) -> dict[str, Any]:
        """The collection's size, and the cf, df and max_tf of each word or phrase given."""
        texts = [text for term in terms for text in ([term] if isinstance(term, str) else term)]
        snapshot, corpus = self.snapshot, self.snapshot.corpus(case, stem)
        records = [record for manifest in snapshot.manifests for record in manifest.partitions]
        return {
            "documents": snapshot.documents,
            "words": snapshot.words,
            "mean_length": corpus.collection.mean_length,
            **corpus.analysis._asdict(),
            "fields": field_names(corpus),
            "partitions": len(records),
            "deleted": sum(record.stored - record.documents for record in records),
            "bytes": sum(record.seal.bytes for record in records),
            "terms": inspection.counts_by_term(corpus, texts),
        }

    def postings(self, term: str, *, case: str | None = None, stem: str | None = None) -> inspection.TermPostings:
        """The documents that hold a word or phrase, and its count in each."""
        corpus = self.snapshot.corpus(case, stem)
        return inspection.postings(corpus, inspection.term_node(corpus, term))

    def coordinates(self, term: str, *, case: str | None = None, stem: str | None = None) -> inspection.Coordinates:
        """The document, field, paragraph, sentence and word of each occurrence of a word or phrase."""
        corpus = self.snapshot.corpus(case, stem)
        return inspection.coordinates(corpus, inspection.term_node(corpus, term))


def open(*paths: PathLike | Iterable[PathLike]) -> Index:
    """Open an index, or several as one collection."""
    return Index([path for given in paths for path in paths_of(given)])


def build(
    path: PathLike,
    documents: Any,
    *,
    case: str = "fold",
    stem: str = "english",
    fields: str | Iterable[str] | None = None,
    store_text: bool = False,
    overwrite: bool = False,
    **reading: Any,
) -> Index:
    """Index files and folders, or an iterable of {"docno", "title", "text"}. The keywords are those of `testbed index`.

    Under MPI, give every rank the same documents: each takes its share.
    """
    from testbed.api.writing import Reading, build_index

    seconds = build_index(
        Path(path), documents, Analysis(case, stem), fields, store_text, overwrite, Reading(**reading)
    )
    index = Index(path)
    index.build_seconds = seconds
    return index
