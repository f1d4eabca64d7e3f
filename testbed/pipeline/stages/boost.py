"""Boost rewards the top results for where they have the query's words."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

from testbed.pipeline.option import SWITCH, number, option, whole_number
from testbed.pipeline.stage import Stage, Step

if TYPE_CHECKING:
    from testbed.pipeline.batch import TopicBatch
    from testbed.pipeline.context import Context

_FOR_FEEDBACK = 50
_WEIGHT = number(0, 1000, "a weight from 0 to 1,000")


@dataclass(frozen=True)
class Boost(Stage):
    """Add to each top result's score for the query words that come early in it, and for the topic's adjacent words.

    Only plain words count: those next to another in the topic, and the ten heaviest of the rest. A pair takes the
    lesser of its words' query weights. Its df is estimated as the rarer word's df, times the share of the top results
    with that word that have the pair. The idf is BM25's, so the gains suit models whose scores are of that size.

    Before pseudo feedback only the top 50 are boosted. --field-weights, --threshold and --idf-from have no effect here.
    """

    ranks_documents: ClassVar[bool] = True

    boost: bool = option(True, SWITCH, "Reward the top results for early query words and for phrases.")
    docs: int = option(
        200, whole_number(1, 10_000), "How many results to boost.  [default: 200]", "N", setting="boost_docs"
    )
    lead: float = option(1.0, _WEIGHT, "The boost for early words.  [default: 1]", "W", setting="boost_lead")
    phrases: float = option(0.2, _WEIGHT, "The boost for phrases.  [default: 0.2]", "W", setting="boost_phrases")

    @property
    def uses_pairs(self) -> bool:
        return True

    def depth_needed(self, depth: int) -> int:
        return max(depth, self.docs)

    def for_feedback(self) -> "Boost":
        return replace(self, docs=min(self.docs, _FOR_FEEDBACK))

    def prepare(self, context: "Context", depth: int) -> Step:
        from testbed.learning.boosting import boost
        from testbed.learning.filters import cut
        from testbed.learning.rescoring import reorder_top

        corpus = context.corpus
        if not self.boost:
            return Step(lambda batch: batch.with_ranking(cut(batch.ranking, depth)))
        corpus.shard.require_positions("--boost")

        def apply(batch: "TopicBatch") -> "TopicBatch":
            scores = boost(corpus, batch.queries, cut(batch.ranking, self.docs), self.lead, self.phrases)
            return batch.with_ranking(cut(reorder_top(batch.ranking, self.docs, scores), depth))

        return Step(apply, phase="boost")
