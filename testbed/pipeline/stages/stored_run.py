"""StoredRun gives the results of another run, with their scores."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from testbed.errors import UserError, some_of
from testbed.inputs import is_path
from testbed.pipeline.option import DATA, REQUIRED, option
from testbed.pipeline.stage import EVERY, Stage, Step

if TYPE_CHECKING:
    from testbed.pipeline.batch import TopicBatch
    from testbed.pipeline.context import Context


@dataclass(frozen=True)
class StoredRun(Stage):
    """Take each topic's results from a run, in the place of a search. The index must have the run's documents."""

    ranks_documents: ClassVar[bool] = True

    run: Any = option(REQUIRED, DATA, setting="rerank")

    @property
    def needs_ranking(self) -> bool:
        return False

    def depth_needed(self, depth: int) -> int:
        return 0

    def prepare(self, context: "Context", depth: int) -> Step:
        import numpy as np

        from testbed.engine.docnos import find_numbers
        from testbed.engine.ranking import Ranking
        from testbed.formats.ids import topic_id
        from testbed.formats.ranked_lists import select_topics
        from testbed.formats.run_reader import load_run
        from testbed.learning.filters import cut
        from testbed.machine.world import world
        from testbed.pipeline.run_values import keep_allowed

        name = self.run if is_path(self.run) else "the run"
        lists = world().on_root(lambda: load_run(self.run, context.options.decoding).lists)
        places, sizes = {topic_id(topic): at for at, topic in enumerate(lists.topics)}, np.diff(lists.offsets).tolist()
        if (topics := context.topics()) and places.keys().isdisjoint(topics):
            raise UserError(f"{name} has topics {some_of(places)}, and none of {some_of(topics)}")
        where = context.where
        read = depth if where is None else EVERY

        def apply(batch: "TopicBatch") -> "TopicBatch":
            own = np.array([places.get(topic, -1) for topic in batch.topics], np.int64)
            _, offsets, scores, docnos = select_topics(lists, own, read)
            documents = find_numbers(context.corpus, docnos)
            if len(missing := np.flatnonzero(documents < 0)):
                raise UserError(
                    f"{name} has documents that the index does not: {some_of(docnos.take(missing).decode(), 4)}"
                )
            ranking = keep_allowed(context.corpus, where, Ranking(offsets, scores, documents, lambda: docnos))
            return batch.with_ranking(cut(ranking, depth), False)

        def costs(batch: "TopicBatch") -> list[int]:
            return [min(sizes[places[topic]], read) if topic in places else 0 for topic in batch.topics]

        return Step(apply, costs, "read")
