"""Rescore scores the top results again."""

import inspect
import os
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from testbed.errors import UserError
from testbed.inputs import is_path
from testbed.methods import file_and_pairs, parse_method, parse_pairs
from testbed.pipeline.function_options import bind_function, find_function, read_count
from testbed.pipeline.option import METHOD, REQUIRED, Type, either, option, whole_number
from testbed.pipeline.stage import Stage, Step
from testbed.pipeline.stages.retrieve import Retrieve, retrieval_for

if TYPE_CHECKING:
    from testbed.pipeline.batch import TopicBatch
    from testbed.pipeline.context import Context


_DEPTH = 100
_SCORER = either(
    METHOD, Type(lambda value: isinstance(value, Retrieve | os.PathLike), ""), "a model, file.py:function or a function"
)


def is_model(function: Any) -> bool:
    """Tell a weighting function, which takes four arguments, from a rescoring function, which takes two."""
    if hasattr(function, "parts"):
        return True
    parameters = inspect.signature(function).parameters.values() if inspect.isfunction(function) else ()
    return sum(one.default is one.empty and one.kind is one.POSITIONAL_OR_KEYWORD for one in parameters) == 4


def is_neural(scorer: Any) -> bool:
    """Return whether this names the dense vectors, or a cross-encoder on the hub or in a folder."""
    if not is_path(scorer) or ".py:" in (name := os.fspath(scorer)) or name.endswith(".py"):
        return False
    from testbed.models.registry import model_names

    name = name.partition(":")[0]
    return name == "dense" or "/" in name or (Path(name).is_dir() and name.lower() not in ("", *model_names()))


@dataclass(frozen=True)
class Rescore(Stage):
    """Give new scores to each topic's best `depth` results. The others keep their order, after those.

    `scorer` is a model, a Retrieve stage, "dense", a cross-encoder's name or folder, or a function
    `f(query, candidates)` that returns a score for each candidate.
    """

    ranks_documents: ClassVar[bool] = True

    scorer: Any = option(
        REQUIRED,
        _SCORER,
        "Score the top results again, with a model, dense, a cross-encoder or file.py:function.",
        "NAME:depth=100",
        setting="rescore",
    )
    depth: int | None = option(
        None, whole_number(1), "How many results to rescore.  [default: 100]", setting="rescore_depth"
    )

    def _find_scorer(self) -> tuple[Retrieve | partial[Any] | str, int]:
        name, pairs = file_and_pairs(os.fspath(self.scorer)) if is_neural(self.scorer) else ("", "")
        function, values = find_function(None if name else self.scorer, "--rescore")
        values |= parse_pairs(pairs, "--rescore")
        if self.depth is not None:
            if "depth" in values:
                raise UserError("give the depth either in --rescore or as --rescore-depth, not both")
            values["depth"] = self.depth
        if function and not is_model(function):
            return bind_function(function, values, "depth", _DEPTH)
        depth, model = read_count(values.pop("depth", _DEPTH), "--rescore: depth"), self.scorer
        if name and values:
            raise UserError(f"--rescore: {name} has no parameter {next(iter(values))!r}; it has depth")
        if name:
            return name, depth
        if isinstance(model, str) and "=" in model:
            model = str(parse_method(model, "--rescore")._replace(values=values))
        return retrieval_for(model), depth

    @property
    def retrieval(self) -> Retrieve | None:
        """This stage scores as the scorer does, if that is a model."""
        return scorer if isinstance(scorer := self._find_scorer()[0], Retrieve) else None

    @property
    def uses_pairs(self) -> bool:
        try:
            return not is_neural(self.scorer) and getattr(self._find_scorer()[0], "uses_pairs", True)
        except UserError as error:  # The model is first looked up here.
            raise UserError(str(error).replace("--model:", "--rescore:")) from None

    @property
    def uses_vectors(self) -> bool:
        scorer = self._find_scorer()[0]
        return scorer == "dense" or isinstance(scorer, partial)  # A function may ask for any model's scores.

    def depth_needed(self, depth: int) -> int:
        return max(depth, self._find_scorer()[1])

    def prepare(self, context: "Context", depth: int) -> Step:
        from testbed.learning.filters import cut
        from testbed.learning.rescoring import rescore_top
        from testbed.pipeline.user_functions import scores_by_function

        scorer, top = self._find_scorer()
        if isinstance(scorer, Retrieve):
            score, are_logs = context.features(scorer), "addend" in scorer.scoring(context).model.parts
        elif isinstance(scorer, str):
            score, are_logs = context.features(scorer), False
        else:
            score, are_logs = partial(scores_by_function, context, function=scorer), False

        def apply(batch: "TopicBatch") -> "TopicBatch":
            scores = score(batch.with_ranking(cut(batch.ranking, top))).reshape(-1)
            return batch.with_ranking(cut(rescore_top(batch.ranking, top, scores), depth), are_logs)

        return Step(apply, phase="rescore")
