"""Rescore scores the top results again."""

import inspect
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

from testbed.errors import UserError
from testbed.methods import parse_method
from testbed.pipeline.custom import bind_function, find_function, read_count
from testbed.pipeline.option import METHOD, REQUIRED, Type, either, option, whole_number
from testbed.pipeline.stage import Stage, Step
from testbed.pipeline.stages.retrieve import Retrieve, retrieval_for

if TYPE_CHECKING:
    from testbed.pipeline.batch import TopicBatch
    from testbed.pipeline.context import Context


_DEPTH = 100
_SCORER = either(METHOD, Type(lambda value: isinstance(value, Retrieve), ""), "a model, file.py:function or a function")


def is_model(function: Any) -> bool:
    """A weighting function needs four arguments, and a rescoring function two."""
    if hasattr(function, "parts"):
        return True
    parameters = inspect.signature(function).parameters.values() if inspect.isfunction(function) else ()
    return sum(one.default is one.empty and one.kind is one.POSITIONAL_OR_KEYWORD for one in parameters) == 4


@dataclass(frozen=True)
class Rescore(Stage):
    """Give new scores to each topic's best `depth` results. The others keep their order, after those.

    `scorer` is a model, a Retrieve stage, or a function `f(query, candidates)` that returns a score for each candidate.
    """

    ranks_documents: ClassVar[bool] = True

    scorer: Any = option(
        REQUIRED,
        _SCORER,
        "Score the top results again, with a model or file.py:function.",
        "NAME:depth=100",
        setting="rescore",
    )
    depth: int | None = option(None, whole_number(1), "How many.  [default: 100]", setting="rescore_depth")

    def _find_scorer(self) -> tuple[Retrieve | partial[Any], int]:
        function, values = find_function(self.scorer, "--rescore")
        if self.depth is not None:
            if "depth" in values:
                raise UserError("give the depth either in --rescore or as --rescore-depth, not both")
            values["depth"] = self.depth
        if function and not is_model(function):
            return bind_function(function, values, "depth", _DEPTH)
        depth, model = read_count(values.pop("depth", _DEPTH), "--rescore: depth"), self.scorer
        if isinstance(model, str) and "=" in model:
            model = str(parse_method(model, "--rescore")._replace(values=values))
        return retrieval_for(model), depth

    @property
    def uses_pairs(self) -> bool:
        try:
            return getattr(self._find_scorer()[0], "uses_pairs", True)
        except UserError as error:  # The model is first looked up here.
            raise UserError(str(error).replace("--model:", "--rescore:")) from None

    def depth_needed(self, depth: int) -> int:
        return max(depth, self._find_scorer()[1])

    def prepare(self, context: "Context", depth: int) -> Step:
        from testbed.learning.filters import cut
        from testbed.learning.rescoring import rescore_top
        from testbed.pipeline.views import scores_by_function

        scorer, top = self._find_scorer()
        if isinstance(scorer, Retrieve):
            score, are_logs = context.features(scorer), "addend" in scorer.scoring(context).model.parts
        else:
            score, are_logs = partial(scores_by_function, context, function=scorer), False

        def apply(batch: "TopicBatch") -> "TopicBatch":
            scores = score(batch.with_ranking(cut(batch.ranking, top))).reshape(-1)
            return batch.with_ranking(cut(rescore_top(batch.ranking, top, scores), depth), are_logs)

        return Step(apply, phase="rescore")
