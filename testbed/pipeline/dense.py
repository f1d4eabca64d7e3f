"""Topics become dense vectors, and results get scores from those or from a cross-encoder."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from testbed.errors import UserError
from testbed.formats.vector_arrays import to_unit_length
from testbed.learning.encoders import CrossEncoder, Encoder
from testbed.learning.filters import for_each_row
from testbed.machine.progress import progress
from testbed.machine.world import world
from testbed.pipeline.batch import TopicBatch
from testbed.reader.stored import read_texts, require_text

if TYPE_CHECKING:
    from testbed.pipeline.context import Context

_PAIRS = 32  # A rank scores this many pairs in a round.


def with_vectors(context: "Context", batch: TopicBatch) -> TopicBatch:
    """Give the batch its topics' vectors, if it has none. The ranks share out the encoding."""
    ranks, embedding, vectors = world(), context.snapshot.dense.embedding, batch.vectors
    if vectors is None:
        if not embedding.encoder:
            raise UserError("the index's vectors came from an array, so give the topics' too, with --topic-vectors")
        if batch.weights and any(batch.weights):
            raise UserError("an encoder needs a topic's text, not weighted terms; or give --topic-vectors")
        vectors = np.full((len(batch.texts), embedding.dimensions), -np.inf, np.float32)
        with ranks.local_section(), progress("Encoding", " topics") as show:
            encoder = Encoder(embedding) if ranks.rank < len(vectors) else None
            for at in range(ranks.rank, len(vectors), ranks.size):
                vectors[at] = encoder.encode_query(batch.texts[at])  # type: ignore[union-attr]
                show(at + 1, len(vectors))
        batch = batch._replace(vectors=ranks.maximum(vectors))
    return batch


def query_vectors(context: "Context", batch: TopicBatch) -> np.ndarray:
    """Return each topic's vector, as a search takes it."""
    embedding, vectors = context.snapshot.dense.embedding, with_vectors(context, batch).vectors
    assert vectors is not None
    if vectors.shape[1] != embedding.dimensions:
        raise UserError(f"--topic-vectors has {vectors.shape[1]:,} dimensions, and the index has {embedding}")
    return to_unit_length(vectors) if embedding.similarity == "cosine" else vectors


def neural_scorer(context: "Context", name: str) -> Callable[[TopicBatch], np.ndarray]:
    """Return a function that gives each result a cross-encoder's score or, for "dense", that of a dense search."""
    if name != "dense":
        return _cross_encoder_scorer(context, name)
    index = context.snapshot.dense
    return lambda batch: index.scores(query_vectors(context, batch), batch.ranking)


def _cross_encoder_scorer(context: "Context", name: str) -> Callable[[TopicBatch], np.ndarray]:
    """Return a function that scores each result's text beside its topic's. The ranks take the results in turn."""
    require_text(context.snapshot)
    with world().local_section():
        model = CrossEncoder(name)
    shard, context.is_for_one_run = context.corpus.shard, True  # Its folder may change before the next.

    def score(batch: TopicBatch) -> np.ndarray:
        if batch.weights and any(batch.weights):
            raise UserError("a cross-encoder needs a topic's text, not weighted terms")
        ranks, documents = world(), batch.ranking.documents - shard.first
        topics = for_each_row(batch.ranking, np.arange(len(batch.topics))).tolist()
        scores, step = np.full(len(documents), -np.inf, np.float32), _PAIRS * ranks.size
        with progress("Rescoring", " results") as show:
            for start in range(0, len(documents), step):
                some = documents[start : start + step]
                held = start + np.flatnonzero((some >= 0) & (some < shard.size))
                held = held[np.argsort(documents[held])]
                with ranks.local_section():
                    texts = list(zip(held.tolist(), read_texts(shard, documents[held].tolist()), strict=True))
                parcels = [[one for one in texts if one[0] % ranks.size == rank] for rank in range(ranks.size)]
                own = dict(one for parcel in ranks.exchange(parcels) for one in parcel)
                with ranks.local_section():
                    if own:
                        scores[list(own)] = model.score([(batch.texts[topics[row]], text) for row, text in own.items()])
                show(start + len(some), len(documents))
        return ranks.maximum(scores)

    return score
