"""Smooth mixes the scores of similar results."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from testbed.pipeline.option import BUILT_IN_METHOD, Type, either, option
from testbed.pipeline.stage import Stage, Step

if TYPE_CHECKING:
    from testbed.pipeline.context import Context


_MEASURE = either(BUILT_IN_METHOD, Type(lambda value: value is True, ""), "True, False or the name of a measure")


@dataclass(frozen=True)
class Smooth(Stage):
    """Mix the score of each top result with those of the top results that resemble it most."""

    ranks_documents: ClassVar[bool] = True

    measure: Any = option(
        "cosine",
        _MEASURE,
        "Mix each top score with those of similar results, by cosine, dice, jaccard or none.",
        "[NAME:KEY=VALUE]",
        setting="smooth",
        bare="cosine",
    )

    def depth_needed(self, depth: int) -> int:
        from testbed.learning.smoothing import find_smoothing

        return max(depth, find_smoothing(self.measure).docs)

    def prepare(self, context: "Context", depth: int) -> Step:
        from testbed.learning.smoothing import find_smoothing, smooth

        corpus, smoothing, stop = context.corpus, find_smoothing(self.measure), context.analyzer.stop
        return Step(
            lambda batch: batch.with_ranking(smooth(corpus, batch.ranking, smoothing, stop, depth)), phase="smooth"
        )
