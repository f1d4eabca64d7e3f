"""Topics become dense vectors, which are read from a file or made by the index's encoder."""

from typing import TYPE_CHECKING

import numpy as np

from testbed.errors import UserError
from testbed.formats.vector_arrays import to_unit_length
from testbed.learning.encoders import Encoder
from testbed.machine.progress import progress
from testbed.machine.world import world
from testbed.pipeline.batch import TopicBatch

if TYPE_CHECKING:
    from testbed.pipeline.context import Context


def with_vectors(context: "Context", batch: TopicBatch) -> TopicBatch:
    """Give the batch its topics' vectors, if it has none. The ranks share out the encoding."""
    ranks, embedding, vectors = world(), context.snapshot.dense.embedding, batch.vectors
    if vectors is None:
        if not embedding.encoder:
            raise UserError(
                "the index's vectors were imported with `embed --from`, so it has no encoder for the topics. Give "
                "their vectors with --topic-vectors, or replace the index's with `embed --encoder NAME --overwrite`."
            )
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
