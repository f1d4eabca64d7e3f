"""Programs build, open and search an index through `Index`."""

from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from testbed.api.planning import plan_run
from testbed.api.ranks import call_on, new_team, on_ranks, share_documents, start_team
from testbed.engine.corpus import field_names
from testbed.errors import UserError, count_noun
from testbed.formats.ids import list_docnos
from testbed.formats.run import Run
from testbed.inputs import PathLike, job
from testbed.keywords import check_keywords, checks_keywords
from testbed.machine.shipping import is_shipping
from testbed.machine.world import world
from testbed.pipeline.context import Context
from testbed.pipeline.option import options_of
from testbed.pipeline.run_options import RunOptions
from testbed.pipeline.settings import FEATURES, check_setting_keywords
from testbed.reader import inspection
from testbed.reader.snapshot import Snapshot, paths_of
from testbed.reader.views import Views
from testbed.storage.manifest import COUNTS, POSITIONS, Manifest
from testbed.text.analysis import Analysis

if TYPE_CHECKING:
    import numpy
    import pandas

    from testbed.api.hits import Results
    from testbed.reader.stored import Document

T = TypeVar("T")


@checks_keywords
class Index:
    """It sees one or more indexes as they were when opened. Under MPI, every rank makes the same calls."""

    def __init__(self, paths: PathLike | Iterable[PathLike], *, ranks: int | None = None) -> None:
        self.paths = paths_of(paths)
        self._identity: list[str] = []  # An unpickled index must find this state when it is first used.
        self._views = Views.open(self.paths)
        self._team = start_team(ranks)
        self.build_seconds: dict[str, float] = {}  # If this process built the index, these are the phases' times.

    def __getstate__(self) -> dict[str, Any]:
        """An index travels as its paths and its identity. Its memory maps mean nothing to another process."""
        if is_shipping.get():  # Our own workers must see the same state, even if it is no longer the latest.
            return {"_views": self._views} | vars(self) | {"_team": None}
        if "_views" not in vars(self):
            return vars(self)
        _, folders, manifests = self._views.state
        return {
            "paths": folders,
            "_identity": [one.identity() for one in manifests],
            "_team": None,
            "build_seconds": {},
        }

    @cached_property
    def _views(self) -> Views:
        """An unpickled index opens here, since an error while unpickling would hang a process pool."""
        views = Views.open(self.paths)
        if [manifest.identity() for manifest in views.state.manifests] != self._identity:
            names = ", ".join(map(str, self.paths))
            raise UserError(f"{names} has changed since this Index was opened in another process. Open it again.")
        return views

    @property
    def snapshot(self) -> Snapshot:
        return self._views.snapshot()

    def close(self) -> None:
        """End the processes that `ranks` started. The index still answers, on one rank."""
        if self._team:
            self._team.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __len__(self) -> int:
        return self.snapshot.documents

    def __repr__(self) -> str:
        return f"<Index {', '.join(map(str, self.paths))}: {count_noun(len(self), 'document')}>"

    def run(self, topics: Any = None, *, profiles: Any = None, **settings: Any) -> Run:
        """Rank documents for a topic file, or for {id: text}. The keywords are the options of `testbed run`.

        >>> index.run({"51": "airbus subsidies"}, model="bm25:k1=0.9,b=0.4", k=100)
        """
        check_setting_keywords(Index.run, settings)
        if self._team and world().size == 1:
            return self._run_on_team(topics, profiles, **settings)
        with job():
            return plan_run(self.snapshot, topics, profiles, settings).collect()

    @on_ranks
    @job()
    def _run_on_team(self, topics: Any, profiles: Any, **settings: Any) -> Run:
        return plan_run(self.snapshot, topics, profiles, settings).collect_for_caller()

    def search(
        self,
        query: str = "",
        k: int = 10,
        *,
        like: Any = (),
        unlike: Any = (),
        topic: Any = None,
        explain: bool = False,
        **settings: Any,
    ) -> "Results":
        """Return the best k for one query in the query language. The keywords are the options of `testbed search`.

        `like` and `unlike` are docnos to feed back as relevant and as not relevant.

        A hit has `rank`, `docno`, `score` and `title`. It has `sentence` if text is stored, `passage` with `passages=`,
        and `explanation` with `explain=True`. The best sentence is the one whose distinct terms have the greatest sum
        of query weight times idf.

        >>> [(hit.docno, hit.title) for hit in index.search('"wind power" NOT coal', k=3)]
        """
        from testbed.api.searching import search

        check_setting_keywords(Index.search, settings)
        return search(self.snapshot, query, settings | {"k": k}, like=like, unlike=unlike, topic=topic, explain=explain)

    @on_ranks
    @job()
    def features(
        self, topics: Any, rerank: Any = None, models: Any = None, qrels: Any = None, **settings: Any
    ) -> "pandas.DataFrame":
        """Return each model's score for each result of the run `rerank`, after its qid, its docno and any label.

        `models` is a list, or a mapping from the columns' names. The keywords are the options of `testbed features`.

        >>> index.features(topics, first_run, ["bm25", "dph", "bm25:position=ip"], qrels="qrels/news.txt")
        """
        from testbed.api.features import FeatureRun

        check_keywords(Index.features, settings, [*FEATURES.settings, "model", "best_grade"])
        return FeatureRun(self.snapshot, topics, rerank, models, qrels, settings).to_frame()

    def analyze(
        self, text: str, *, stop: Any = "auto", numbers: bool = True, case: str | None = None, stem: str | None = None
    ) -> list[str]:
        """Return the terms that a run would search for in a text, in order. With `stop=None`, no word is left out.

        >>> index.analyze("Rising prices")
        ['rise', 'price']
        """
        if not isinstance(text, str):
            raise UserError(f"give one string to analyze, not {text!r:.60}")
        options = RunOptions(stop=stop, numbers=numbers, case=case, stem=stem)
        return list(Context(self.snapshot, options, []).analyze(text))

    def texts(self, docnos: str | int | Iterable[Any]) -> list[str]:
        """Return these documents' texts, each with its title first. The index must store text."""
        from testbed.reader.stored import texts

        return texts(self.snapshot, list_docnos(docnos))

    def show(self, docno: str) -> "Document":
        """Return a document's title and length and, if the index stores text, its fields."""
        from testbed.reader.stored import show

        return show(self.snapshot, str(docno))

    @on_ranks
    def train(
        self, topics: Any, qrels: Any, *, method: str | None = None, optimise: str | None = None, **options: Any
    ) -> Any:
        """Learn routing profiles from this index's documents. The keywords are those of `testbed route train`."""
        from testbed.api.training import train

        check_setting_keywords(Index.train, options)
        return train(self.snapshot, topics, qrels, method, optimise, **options)

    @on_ranks
    def cluster(self, **options: Any) -> Any:
        """Group similar documents. The keywords are those of `testbed cluster`."""
        from testbed.api.clustering import cluster

        return cluster(self.snapshot, **options)

    def stats(self, *terms: str | Iterable[str], case: str | None = None, stem: str | None = None) -> dict[str, Any]:
        """Return the collection's size, and the cf, df and max_tf of each word or phrase given."""
        texts = [text for term in terms for text in ([term] if isinstance(term, str) else term)]
        snapshot, corpus = self.snapshot, self.snapshot.corpus(case, stem)
        records = [record for manifest in snapshot.manifests for record in manifest.partitions]
        content = {manifest.content for manifest in snapshot.manifests}
        return {
            "documents": snapshot.documents,
            "words": snapshot.words,
            "mean_length": corpus.collection.mean_length,
            **corpus.analysis.options(),
            **({} if content == {POSITIONS} else {"content": " and ".join(sorted(content))}),
            "fields": field_names(corpus),
            "values": snapshot.values.counts(),
            "partitions": len(records),
            "deleted": sum(record.stored - record.documents for record in records),
            "bytes": sum(record.seal.bytes + sum(file.seal.bytes for file in record.vectors) for record in records),
            **snapshot.describe_vectors(),
            "terms": inspection.counts_by_term(corpus, texts),
        }

    def postings(self, term: str, *, case: str | None = None, stem: str | None = None) -> inspection.TermPostings:
        """Return the documents that hold a word or phrase, and its count in each."""
        corpus = self.snapshot.corpus(case, stem)
        return inspection.postings(corpus, inspection.term_node(corpus, term))

    def coordinates(self, term: str, *, case: str | None = None, stem: str | None = None) -> inspection.Coordinates:
        """Return the document, field, paragraph, sentence and word of each occurrence of a word or phrase."""
        corpus = self.snapshot.corpus(case, stem)
        return inspection.coordinates(corpus, inspection.term_node(corpus, term))

    def documents(self) -> inspection.Documents:
        """Return every docno, and each document's length."""
        return inspection.documents(self.snapshot.corpus())

    def values(self, name: str, docnos: str | Iterable[Any] | None = None) -> "numpy.ndarray":
        """Return a stored value of these documents, or of all in the order of `documents`. A missing one is NaN."""
        from testbed.reader.stored import values

        listed = list_docnos(self.documents().docnos if docnos is None else docnos)
        return values(self.snapshot, str(name), listed)

    def vocabulary(self, *, case: str | None = None, stem: str | None = None) -> inspection.Vocabulary:
        """Return every term, with its cf, df and max_tf."""
        return inspection.vocabulary(self.snapshot.corpus(case, stem))

    def vector(self, docno: str, *, case: str | None = None, stem: str | None = None) -> inspection.Vector:
        """Return a document's terms and their counts. For many documents, `vectors` costs no more than this does."""
        found = inspection.vectors(self.snapshot.corpus(case, stem), [str(docno)])
        return inspection.Vector(found.terms, found.tf)

    def vectors(
        self, docnos: Iterable[str] | None = None, *, case: str | None = None, stem: str | None = None
    ) -> inspection.Vectors:
        """Return the document-term matrix of these documents, or of all."""
        listed = list_docnos(self.documents().docnos if docnos is None else docnos)
        return inspection.vectors(self.snapshot.corpus(case, stem), listed)

    def add(self, documents: Any, *, replace: bool = False, **reading: Any) -> tuple[int, int]:
        """Add what `build` would read. Return how many documents were read, and how many of them replaced others."""
        from testbed.api import changes, writing

        options = writing.reading_from(reading, Index.add)
        return self._change(changes.add, share_documents(self._team, documents), replace, options)

    def delete(self, docnos: str | int | Iterable[Any]) -> int:
        """Delete these documents, which must all be there. Return their number."""
        from testbed.api import changes

        return self._change(changes.delete, list_docnos(docnos))

    def compact(self, memory: str | int = "1G") -> None:
        """Give back the space of deleted documents, and merge small partitions. No run changes."""
        from testbed.api import changes

        self._change(changes.compact, memory)

    def embed(self, encoder: Any = None, *, vectors: Any = None, docnos: Any = None, **options: Any) -> int:
        """Give a dense vector to each document that has none, and return their number. See `testbed embed`.

        >>> index.embed("sentence-transformers/all-MiniLM-L6-v2")
        >>> index.embed(vectors=array, docnos=docnos)
        """
        from testbed.api.embedding import EmbedOptions, embed
        from testbed.api.writing import Reading, reading_from

        check_keywords(Index.embed, options, [*options_of(EmbedOptions), *Reading._fields])
        reading = reading_from({name: options.pop(name) for name in Reading._fields if name in options}, Index.embed)
        given = {name: value for name, value in options.items() if value is not None}
        return self._change(embed, EmbedOptions(encoder, vectors, docnos, **given), reading)

    def embeddings(self, docnos: str | Iterable[Any] | None = None) -> "numpy.ndarray":
        """Return the stored dense vectors of these documents, or of all in the order of `documents`."""
        from testbed.reader.stored import require_numbers

        listed = list_docnos(self.documents().docnos if docnos is None else docnos)
        return self.snapshot.dense.vectors(require_numbers(self.snapshot.corpus(), listed))

    def _change(self, work: Callable[..., T], *arguments: Any) -> T:
        if len(self.paths) > 1:
            raise UserError("several indexes are open as one; open the one that is to change")
        result = call_on(self._team, work, self.paths[0], *arguments)
        self._views = Views.open(self.paths)
        return result

    def check(self) -> None:
        """Verify everything. Damage raises a UserError that names the file."""
        from testbed.api.checking import check

        self._views = Views.open(self.paths)
        for path, manifest in zip(self.paths, self.snapshot.manifests, strict=True):
            call_on(self._team, check, path, manifest)


@checks_keywords
def open(*paths: PathLike | Iterable[PathLike], ranks: int | None = None) -> Index:
    """Open an index, or several as one collection. With `ranks`, that many processes share the work of long calls.

    The workers sleep between calls, and end with `close`, a `with` block or the program. They are sent the caller's
    functions, modules and environment at each call, but print nothing and import nothing from the current folder. A
    call that needs them to, or that cannot be pickled, runs in the caller alone with a note. So do quick calls such as
    `search`, with no note. Under mpirun, leave `ranks` out.
    """
    return Index([path for given in paths for path in paths_of(given)], ranks=ranks)


def embed(path: PathLike, encoder: Any = None, *, ranks: int | None = None, **options: Any) -> Index:
    """Give the documents of an index dense vectors, as `Index.embed` does, and return it open."""
    index = Index(path)
    with new_team(ranks) as index._team:
        index.embed(encoder, **options)
    return index


def build(
    path: PathLike,
    documents: Any,
    *,
    case: str = "auto",
    stem: str = "auto",
    language: str | None = None,
    fields: str | Iterable[str] | None = None,
    store_text: bool = False,
    positions: bool = True,
    overwrite: bool = False,
    ranks: int | None = None,
    **reading: Any,
) -> Index:
    """Index files and folders, or an iterable of {"docno", "title", "text"}. The keywords are those of `testbed index`.

    A document may be a term vector instead: {"docno": "d1", "vector": {"rain": 2.5}}.
    With `ranks`, that many processes build it, and stay with the `Index` as they do for `open`.
    Under MPI, give every rank the same documents: each takes its share.
    """
    from testbed.api.writing import build_index, reading_from

    analysis = Analysis.from_options("fold" if case == "auto" else case, str(stem).lower(), language)
    blank = Manifest(analysis, store_text, None, [], content=POSITIONS if positions else COUNTS)
    chosen = (case, stem, language) != ("auto", "auto", None)
    options = blank, fields, overwrite, reading_from(reading, build), chosen
    with new_team(ranks) as team:
        seconds = call_on(team, build_index, Path(path), share_documents(team, documents), *options)
        index = Index(path)
    index.build_seconds, index._team = seconds, team
    return index
