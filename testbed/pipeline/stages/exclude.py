"""Exclude drops named documents from the results."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from testbed.pipeline.option import Type, option
from testbed.pipeline.stage import Stage, Step

if TYPE_CHECKING:
    from testbed.pipeline.batch import TopicBatch
    from testbed.pipeline.context import Context


def _is_docnos_by_topic(value: Any) -> bool:
    return isinstance(value, Mapping) and all(
        isinstance(own, Collection) and not isinstance(own, str) for own in value.values()
    )


@dataclass(frozen=True)
class Exclude(Stage):
    """Drop each topic's `docnos`, given as {topic: docnos}, or by default the document that has the topic's id."""

    ranks_documents: ClassVar[bool] = True

    docnos: Any = option(None, Type(_is_docnos_by_topic, "a mapping from each topic to a list of docnos"))

    def depth_needed(self, depth: int) -> int:
        return depth + (1 if self.docnos is None else max(map(len, self.docnos.values()), default=0))

    def prepare(self, context: "Context", depth: int) -> Step:
        import numpy as np

        from testbed.engine.docnos import numbers_of
        from testbed.formats.ids import topic_id
        from testbed.learning.filters import cut, exclude_documents, keep_rows, pair_keys, result_keys
        from testbed.pipeline.topics import own_documents

        corpus = context.corpus
        if self.docnos is None:
            return Step(
                lambda batch: batch.with_ranking(exclude_documents(batch.ranking, own_documents(corpus, batch), depth))
            )
        # A run lists (docno, score) pairs.
        by_topic = {
            topic_id(topic): [str(one[0] if isinstance(one, tuple | list) else one) for one in own]
            for topic, own in self.docnos.items()
        }

        def apply(batch: "TopicBatch") -> "TopicBatch":
            ranking, lists = batch.ranking, [by_topic.get(topic, []) for topic in batch.topics]
            numbers = numbers_of(corpus, [docno for own in lists for docno in own])
            kept = ~np.isin(result_keys(ranking), pair_keys(list(map(len, lists)), numbers))
            return batch.with_ranking(cut(keep_rows(ranking, kept), depth))

        return Step(apply)
