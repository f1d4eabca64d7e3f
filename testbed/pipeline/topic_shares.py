"""Ranks that can each see the whole collection, as those of one host can, divide a large batch's topics among them.

If the documents are divided, every rank parses every topic and fills a top k of its own, which for short queries is
much of the work. If the topics are divided, nothing is done twice, nothing is merged, and a quicker core takes more.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from testbed.engine.ranking import Ranking
from testbed.machine.socket_world import SocketWorld
from testbed.machine.world import alone
from testbed.models.compiler import value_names
from testbed.pipeline.batch import TopicBatch, flow
from testbed.pipeline.prepared import Prepared
from testbed.pipeline.stage import prepare_steps
from testbed.pipeline.stages.cut import Cut
from testbed.pipeline.stages.model_terms import ModelTerms
from testbed.pipeline.stages.parse import Parse
from testbed.pipeline.stages.phrases import Phrases
from testbed.pipeline.stages.retrieve import Retrieve
from testbed.pipeline.stages.threshold import Threshold
from testbed.storage.shard import Shard
from testbed.storage.strings import gather

# The other stages scan the collection once for a batch, or read files, so they are better divided by documents.
_BY_TOPICS = Parse, ModelTerms, Phrases, Retrieve, Threshold, Cut
_FEWEST_TOPICS = 64  # A smaller share would gain little from reading a list once for several queries.


def are_topics_divisible(prepared: Prepared, topics: int, ranks: int) -> bool:
    """Another index's statistics take every rank to count, and a rank has only its shard's values and filter."""
    scorings = (scoring for _, scoring in prepared.context.scorings.values())
    return (
        topics >= _FEWEST_TOPICS * ranks
        and prepared.options.save_queries is None
        and all(type(stage) in _BY_TOPICS for stage in prepared.pipeline.stages)
        and not any(one.statistics or one.where or value_names(one.model, one.values.names) for one in scorings)
    )


def _shrinking_shares(topics: int, ranks: int) -> list[slice]:
    """The first shares are large, to be efficient, and the last are small, so that all ranks end together."""
    cuts = [0]
    while cuts[-1] < topics:
        cuts.append(cuts[-1] + max((topics - cuts[-1]) * 2 // (3 * ranks), _FEWEST_TOPICS))
    return [slice(start, end) for start, end in pairwise(cuts)]


def _receive(ranks: SocketWorld, sender: int, offsets: np.ndarray, whole: Shard) -> Ranking:
    scores = ranks.receive_array(sender, np.empty(offsets[-1], np.float32))
    documents = ranks.receive_array(sender, np.empty(offsets[-1], np.int32))
    return Ranking(offsets, scores, documents, lambda: gather(*whole.docno_table(documents)))


def rank_in_shares(
    ranks: SocketWorld, prepared: Prepared, batch: TopicBatch, show: Callable[[int, int], object]
) -> list[Ranking]:
    """Each rank takes the next share whenever it is free. Only the first gets all the rankings, in order."""
    total, done = len(batch.topics), 0
    shares, own = _shrinking_shares(total, ranks.size), list[tuple[int, Ranking]]()

    def keep(ranked: TopicBatch) -> None:
        nonlocal done
        own.append((turn, ranked.ranking))
        show(min((done := done + len(ranked.topics)) * ranks.size, total), total)
        ranks.stop_if_another_failed()

    turns = ranks.offer_turns(len(shares))
    with ranks.local_section(), alone():
        steps = prepare_steps(prepared.pipeline.stages, whole := prepared.context.whole)
        for turn in turns:
            flow(steps, batch.part(shares[turn]), keep)
    listed = ranks.gather([(turn, ranking.offsets) for turn, ranking in own])
    for _, (_, scores, documents, _) in own if ranks.rank else ():
        ranks.send_array(0, scores)
        ranks.send_array(0, documents.astype(np.int32))
    for sender, theirs in enumerate(listed[1:], 1):
        own += [(turn, _receive(ranks, sender, offsets, whole.corpus.shard)) for turn, offsets in theirs]
    batch.stopwatch.lap("reduce")
    return [ranking for _, ranking in sorted(own, key=lambda part: part[0])]
