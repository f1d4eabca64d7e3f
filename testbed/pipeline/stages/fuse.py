"""Fuse combines several rankings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar

from testbed.pipeline.option import METHOD, REQUIRED, TEXT, Type, option, whole_number
from testbed.pipeline.spelling import as_list, make_stage
from testbed.pipeline.stage import USUAL_DEPTH, Stage, Step, check_order, plan_depths, prepare_steps

if TYPE_CHECKING:
    from testbed.pipeline.batch import TopicBatch
    from testbed.pipeline.context import Context


_BRANCHES = Type(
    lambda value: isinstance(value, list | tuple) and len(value) > 0, "a list of stages, or of lists of them"
)


@dataclass(frozen=True)
class Fuse(Stage):
    """Fuse the rankings of several branches. A branch is a stage or a list of them, and an empty one changes nothing.

    A lone branch is fused with the ranking so far. Each ranking gives its best `depth` results.
    The other options are those of `testbed.fuse`.
    """

    ranks_documents: ClassVar[bool] = True

    branches: Any = option(REQUIRED, _BRANCHES)
    method: Any = option("rrf", METHOD)
    weights: Any = None
    norm: str | None = option(None, TEXT)
    depth: int = option(USUAL_DEPTH, whole_number(1))

    def __post_init__(self) -> None:
        super().__post_init__()
        branches = [()] * (len(self.branches) == 1) + [tuple(map(make_stage, as_list(one))) for one in self.branches]
        object.__setattr__(self, "branches", tuple(branches))
        for branch in self.branches:
            check_order(branch, has_ranking=True)

    @property
    def needs_ranking(self) -> bool:
        return self.depth_needed(1) > 0

    @property
    def uses_pairs(self) -> bool:
        return any(stage.uses_pairs for branch in self.branches for stage in branch)

    @property
    def uses_vectors(self) -> bool:
        return any(stage.uses_vectors for branch in self.branches for stage in branch)

    def depth_needed(self, depth: int) -> int:
        return max(plan_depths(branch, self.depth)[0] for branch in self.branches)

    def with_branches(self, change: Callable[[Sequence[Stage]], Sequence[Stage]]) -> Stage:
        return replace(self, branches=list(map(change, self.branches)))

    def prepare(self, context: "Context", depth: int) -> Step:
        import numpy as np

        from testbed.engine.ranking import Ranking
        from testbed.formats.ranked_lists import RankedLists
        from testbed.fusion.combination import Fusion
        from testbed.learning.filters import cut
        from testbed.machine.world import world
        from testbed.pipeline.batch import flow_whole
        from testbed.strings import join_strings

        branches = [prepare_steps(branch, context, self.depth) for branch in self.branches]
        fusion = Fusion(len(branches), self.method, self.norm, self.weights)

        def apply(batch: "TopicBatch") -> "TopicBatch":
            rankings = [cut(flow_whole(steps, batch).ranking, self.depth) for steps in branches]
            lists = [RankedLists(batch.topics, one.offsets, one.scores, one.docnos()) for one in rankings]
            offsets, scores, rows = world().on_root(lambda: fusion(lists, depth))
            documents = np.concatenate([ranking.documents for ranking in rankings])[rows]
            docnos = join_strings([one.docnos for one in lists]).take(rows)
            return batch.with_ranking(Ranking(offsets, scores, documents, lambda: docnos), False)

        return Step(apply, lambda batch: len(branches) * self.depth, "fuse")
