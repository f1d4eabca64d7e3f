"""ModelTerms gives queries the terms that a model's `query_terms` hook chooses, as that of `sdm` does."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from testbed.pipeline.option import METHOD, REQUIRED, option
from testbed.pipeline.stage import Stage, Step

if TYPE_CHECKING:
    from testbed.pipeline.context import Context


@dataclass(frozen=True)
class ModelTerms(Stage):
    """The pipeline puts this after Parse, so that phrases and feedback add to the first model's own terms."""

    model: Any = option(REQUIRED, METHOD)

    @property
    def uses_pairs(self) -> bool:
        return True

    def prepare(self, context: "Context", depth: int) -> Step:
        from testbed.pipeline.query_rewriting import with_terms_of

        model = context.model(self.model)
        return Step(lambda batch: with_terms_of(model, context.corpus, batch), phase="analyse")
