"""Every stage declares what it needs and gives, and that decides how stages may follow one another."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from testbed.errors import UserError
from testbed.pipeline.option import Declared

if TYPE_CHECKING:
    from testbed.pipeline.batch import TopicBatch
    from testbed.pipeline.context import Context

EVERY = 1 << 40  # This depth asks for every result.
USUAL_DEPTH = 1000
BUILT_IN: dict[str, type["Stage"]] = {}


class Step(NamedTuple):
    """A step is a stage that has been prepared for one snapshot. It changes neither itself nor the batch it is given.

    `costs` gives the memory that each topic will take, or that all take alike, measured in results.
    """

    apply: Callable[["TopicBatch"], "TopicBatch"]
    costs: Callable[["TopicBatch"], int | list[int]] | None = None
    phase: str | None = None  # The run's record charges the step's time to this phase.


@dataclass(frozen=True)
class Stage(Declared):
    """A stage's fields are its options. Equal stages that are asked for equal depths do the same work."""

    ranks_documents: ClassVar[bool] = False  # Otherwise the stage changes the queries, and passes any ranking on.
    _file: ClassVar[str | None] = None  # A user's stage was loaded from here.

    def __init_subclass__(cls) -> None:
        if cls.__module__.startswith(f"{__package__}.stages."):
            BUILT_IN[stage_name(cls.__name__)] = cls

    @property
    def needs_ranking(self) -> bool:
        return self.ranks_documents

    @property
    def uses_pairs(self) -> bool:
        """Return whether the stage reads a query's adjacent words, which take time to find."""
        return False

    @property
    def uses_vectors(self) -> bool:
        """Return whether the stage reads the topics' dense vectors."""
        return False

    def depth_needed(self, depth: int) -> int:
        """Return how many results must reach this stage, if so many must leave it."""
        return depth

    def for_feedback(self) -> "Stage":
        """Return the stage as it runs before pseudo feedback, which reads only the first few results."""
        return self

    def with_branches(self, change: Callable[[Sequence["Stage"]], Sequence["Stage"]]) -> "Stage":
        """Return the stage with a change made to each list of stages within it."""
        return self

    def prepare(self, context: "Context", depth: int) -> Step:
        """Do what does not depend on the batch. Later stages look at `depth` results. All ranks call this."""
        raise UserError(f"{type(self).__name__} must be derived from QueryStage or RankingStage")


def stage_name(written: Any) -> str:
    """Return the one spelling of a stage's name: `cluster-search` is ClusterSearch."""
    return re.sub("[-_]", "", type(written).__name__ if isinstance(written, Stage) else written).lower()


def check_order(stages: Sequence[Stage], has_ranking: bool = False) -> None:
    """Refuse a list in which a stage lacks its input, or which gives no ranking for its last queries."""
    for stage in stages:
        if stage.needs_ranking and not has_ranking:
            raise UserError(f"{type(stage).__name__} works on results, so a Retrieve stage must come before it")
        has_ranking |= stage.ranks_documents
    if not has_ranking or (stages and not stages[-1].ranks_documents):
        last = f"after {type(stages[-1]).__name__}" if stages else "to the list"
        raise UserError(f"the stages must end with results; add a Retrieve stage {last}")


def plan_depths(stages: Sequence[Stage], depth: int = EVERY) -> list[int]:
    """Work back from the end, so that no stage finds more results than are looked at.

    Return how many must reach the first stage, and then how many must leave each one.
    """
    depths = [depth]
    for stage in reversed(stages):
        if stage.ranks_documents and not depths[0]:
            raise UserError(
                f"nothing uses the results of {type(stage).__name__} before the next Retrieve replaces them; "
                "use Rescore to score them again, or Fuse to combine the two"
            )
        depths.insert(0, min(stage.depth_needed(depths[0]), EVERY))
    return depths


def prepare_steps(stages: Sequence[Stage], context: "Context", depth: int = EVERY) -> list[Step]:
    return [stage.prepare(context, asked) for stage, asked in zip(stages, plan_depths(stages, depth)[1:], strict=True)]
