"""Threshold keeps the results that score highly enough."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from testbed.pipeline.option import NUMBER, REQUIRED, Type, either, option
from testbed.pipeline.stage import Stage, Step

if TYPE_CHECKING:
    from testbed.pipeline.batch import TopicBatch
    from testbed.pipeline.context import Context


_BY_TOPIC = Type(lambda value: isinstance(value, Mapping) and all(map(NUMBER.accepts, value.values())), "")


@dataclass(frozen=True)
class Threshold(Stage):
    """Keep the results that score more than `score`. If that is {topic: score}, a topic that it lacks keeps none."""

    ranks_documents: ClassVar[bool] = True

    score: Any = option(REQUIRED, either(NUMBER, _BY_TOPIC, "a number, or a mapping from each topic to one"))

    def prepare(self, context: "Context", depth: int) -> Step:
        import numpy as np

        from testbed.formats.ids import topic_id
        from testbed.learning.filters import apply_thresholds

        by_topic, usual = (self.score, np.inf) if isinstance(self.score, Mapping) else ({}, self.score)
        by_topic = {topic_id(topic): score for topic, score in by_topic.items()}

        def apply(batch: "TopicBatch") -> "TopicBatch":
            thresholds = np.array([by_topic.get(topic_id(topic), usual) for topic in batch.topics], np.float64)
            return batch.with_ranking(apply_thresholds(batch.ranking, thresholds))

        return Step(apply)
