"""A rank indexes the documents that have arrived in its own memory, and searches them with the profiles.

Most profiles need only each document's terms in order, and then no postings are encoded.
"""

from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from testbed.engine.corpus import Corpus
from testbed.engine.dense.mixed import Scored, add_products
from testbed.engine.match.block_postings import split_text
from testbed.engine.match.list_reader import DocRange
from testbed.engine.standing_queries import StandingQueries
from testbed.errors import UserError, locate_errors, some_of
from testbed.formats.documents.batch import DocumentBatch
from testbed.formats.vector_arrays import to_unit_length
from testbed.learning.encoders import Encoder
from testbed.learning.routing import applying
from testbed.learning.routing.deliveries import NO_DELIVERIES, Deliveries, join_deliveries
from testbed.learning.routing.profiles import Profiles
from testbed.learning.routing.vectors import stack_vectors
from testbed.machine.stopwatch import Stopwatch
from testbed.machine.world import alone, world
from testbed.pipeline.arrival_values import ArrivalValues
from testbed.pipeline.prepared import Prepared
from testbed.pipeline.profile_queries import settle_profiles
from testbed.pipeline.scoring import make_scoring
from testbed.pipeline.settings import Pipeline
from testbed.pipeline.stages.retrieve import Retrieve
from testbed.query.tree import InField, Query, walk
from testbed.reader.snapshot import Snapshot, State
from testbed.storage.buffer import DocumentBuffer
from testbed.storage.inversion import TermSlots
from testbed.storage.manifest import WEIGHTS, Embedding, Manifest, PartitionRecord
from testbed.storage.strings import gather
from testbed.storage.texts import fields_of, join_fields, records_of
from testbed.storage.vector_buffer import VectorBuffer
from testbed.strings import strings_of


class Routed(NamedTuple):
    """These are some documents in the order of their arrival, and their deliveries by document and topic."""

    docnos: list[bytes]
    places: np.ndarray
    deliveries: Deliveries


def join_routed(parts: list[Routed]) -> Routed:
    if len(parts) == 1:
        return parts[0]
    places = np.concatenate([NO_DELIVERIES.places, *(part.places for part in parts)])
    docnos = [docno for part in parts for docno in part.docnos]
    return Routed(docnos, places, join_deliveries([part.deliveries for part in parts]))


class _ArrivalEncoder:
    """A document is encoded alone and on one thread, since the others of a batch would change its last bits."""

    def __init__(self, profiles: Profiles, embedding: Embedding) -> None:
        try:
            self._encoder = Encoder(embedding)
        except UserError as error:
            raise UserError(
                f'{profiles.origin}: set "encoder" to where that of training is, or to null to use the terms alone. '
                f"The fault is: {error}"
            ) from None
        self._embedding, self._documents = embedding, list[np.ndarray]()
        self._topics = stack_vectors([profile.vector for profile in profiles.values()], embedding.dimensions)

    def add(self, batch: DocumentBatch) -> None:
        for record in records_of(batch, whole=True).tolist():
            vector = self._encoder.encode_documents([join_fields(fields_of(record[:-1]))], 1, 1)
            self._documents.append(to_unit_length(vector) if self._embedding.similarity == "cosine" else vector)

    def add_products(self, by_terms: Scored, order: np.ndarray, allowed: np.ndarray) -> Scored:
        """Score the documents that were added, which the index has in this order, and forget them."""
        vectors, self._documents = np.concatenate(self._documents)[order], []
        return add_products(by_terms, self._topics, vectors.__getitem__, allowed)


class Router:
    """All ranks make it and finish it. Between those, each adds documents and routes them by itself."""

    def __init__(self, profiles: Profiles, pipeline: Pipeline, budget: int, stopwatch: Stopwatch) -> None:
        self._profiles, self._stopwatch, self._buffer = profiles, stopwatch, DocumentBuffer(budget)
        self._nothing = self._open([])
        self.prepared = Prepared(self._nothing, pipeline, list(profiles), start=len(pipeline.stages))
        context, retrieve = self.prepared.context, pipeline.last(Retrieve)
        with locate_errors(f"applying {profiles.origin}"):
            scoring = make_scoring(retrieve, context.model(retrieve.model), context.corpus)
        profiles = settle_profiles(profiles, context.corpus.analysis, scoring)
        statistics = applying.training_statistics(profiles, scoring, scoring.passages, set())
        # What the profiles lack is taken from the documents, so all of those must be scored together.
        self.needs_all = bool(applying.missing_statistics(profiles, scoring, scoring.passages))
        self._scoring = scoring._replace(statistics=statistics)
        context.scorings[id(retrieve)] = retrieve, self._scoring
        thresholds = np.array([profile.threshold for profile in profiles.values()], np.float64)
        silent = np.isnan(thresholds).tolist()
        queries = [
            Query({} if is_silent else one.terms) for one, is_silent in zip(profiles.values(), silent, strict=True)
        ]
        self._thresholds = np.nan_to_num(thresholds, nan=np.inf)
        # With a vector, a score may pass the threshold however little the terms give.
        floors = np.where([bool(profile.vector) for profile in profiles.values()], -np.inf, self._thresholds)
        self._queries = StandingQueries(queries, floors, statistics)
        self._needs_index = self.needs_all or self._queries.needs_index(self._scoring)
        self._asked = {part.field for node in self._queries.nodes for part in walk(node) if isinstance(part, InField)}
        with world().local_section():
            self.encoder = _ArrivalEncoder(profiles, profiles.embedding) if profiles.embedding else None
        self._values, self._fields = ArrivalValues(pipeline.options), set(profiles.fields)
        self._partitions: list[tuple[PartitionRecord, np.ndarray]] = []  # Each has its documents' places in `_docnos`.
        self._docnos, self._places, self._indexed = list[bytes](), list[np.ndarray](), 0
        self._texts: list[TermSlots] = []  # Each partition has one, if they are not inverted.
        self.words = 0

    def _open(self, partitions: list[PartitionRecord]) -> Snapshot:
        manifest = Manifest(self._profiles.analysis, False, self._profiles.only_fields, partitions)
        manifest = manifest._replace(content=WEIGHTS) if isinstance(self._buffer, VectorBuffer) else manifest
        return Snapshot(State([Path("the new documents")], [Path()], [manifest]))

    def _write_partition(self) -> None:
        if self._needs_index or isinstance(self._buffer, VectorBuffer):
            record, order = self._buffer.write(None, self._profiles.analysis)
        else:
            record, order, text = self._buffer.write_uninverted(self._profiles.analysis)
            self._texts.append(text)
        self._partitions.append((record, order + self._indexed))
        self._indexed, self.words = len(self._docnos), self.words + record.words
        self._stopwatch.lap("invert")

    def add(self, batch: DocumentBatch) -> None:
        self._stopwatch.lap("read")
        if batch.vectors and not isinstance(self._buffer, VectorBuffer):
            self._buffer = VectorBuffer(self._buffer.budget)
        self._buffer.add(batch, self._profiles.analysis, False)
        if self.encoder:
            self.encoder.add(batch)
        self._docnos += batch.docnos
        self._places.append(batch.places)
        self._stopwatch.lap("scan")
        if self._buffer.cost >= self._buffer.budget:
            self._write_partition()

    def _corpus(self, snapshot: Snapshot) -> Corpus:
        corpus = snapshot.corpus()
        if self._texts:
            first_slots, segments = snapshot.layout.field_spans.first_slots, pairwise(snapshot.shard.starts.tolist())
            texts = zip(self._texts, segments, strict=True)
            corpus.uninverted = [split_text(*text, first_slots, DocRange(*segment)) for text, segment in texts]
        return corpus

    def _search(self, snapshot: Snapshot, order: np.ndarray) -> Scored:
        values, where = self._values.of(snapshot)
        fields, allowed = snapshot.layout.field_names, where.allowed if where else snapshot.shard.live
        self._fields.update(fields)
        weights = {name: weight for name, weight in self._scoring.field_weights.items() if name in fields}
        scoring = self._scoring._replace(values=values, where=where, field_weights=weights)
        found = NO_DELIVERIES.topics, NO_DELIVERIES.places, NO_DELIVERIES.scores
        if snapshot.words and self._profiles and allowed.any():
            found = self._queries.search(self._corpus(snapshot), scoring)
        if not self.encoder:
            return found
        topics, documents, scores = self.encoder.add_products(found, order, allowed)
        above = scores > self._thresholds[topics]
        return topics[above], documents[above], scores[above]

    def route(self) -> Routed:
        """Return the deliveries of the documents that have been added, and forget them."""
        if self._buffer.docnos:
            self._write_partition()
        if not self._partitions:
            return join_routed([])
        records, orders = zip(*self._partitions, strict=True)
        with alone():
            topics, documents, scores = self._search(self._open(list(records)), order := np.concatenate(orders))
        docnos, places, arrived = self._docnos, np.concatenate(self._places), order[documents].astype(np.int64)
        self._partitions, self._texts, self._docnos, self._places, self._indexed = [], [], [], [], 0
        self._stopwatch.lap("score")
        rows = np.argsort(arrived * len(self._profiles) + topics)
        arrived = arrived[rows]
        found = Deliveries(places[arrived], topics[rows], scores[rows], gather(strings_of(docnos), arrived))
        return Routed(docnos, places, found)

    def finish(self) -> None:
        """Refuse a field or a value that neither training nor any of the documents had."""
        fields = world().union(self._fields)
        if unknown := sorted(self._asked.union(self._scoring.field_weights) - fields):
            origin = self._profiles.origin
            raise UserError(
                f"{origin}: the documents have no field {unknown[0]!r}; they have {some_of(sorted(fields))}"
            )
        self._values.finish()
