"""Results get scores from their dense vectors or from a cross-encoder."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from testbed.errors import UserError
from testbed.learning.encoders import CrossEncoder
from testbed.learning.filters import for_each_row
from testbed.machine.progress import progress
from testbed.machine.world import world
from testbed.pipeline.batch import TopicBatch
from testbed.pipeline.dense import query_vectors
from testbed.reader.stored import read_texts, require_text

if TYPE_CHECKING:
    from testbed.pipeline.context import Context

_PAIRS = 32  # A rank scores this many pairs in a round.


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
