"""Retrieve makes a ranking from queries."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from testbed.methods import parse_method
from testbed.pipeline.option import BUILT_IN_METHOD, INDEX, MAPPING, METHOD, NUMBER, SWITCH, TEXT, either, option
from testbed.pipeline.spelling import make_stage
from testbed.pipeline.stage import EVERY, Stage, Step

if TYPE_CHECKING:
    from testbed.engine.options import Scoring
    from testbed.pipeline.batch import TopicBatch
    from testbed.pipeline.context import Context

_WITH_MODEL = ("position", "proximity", "passages", "doc_length", "field_weights", "threshold")
_WEIGHTS = either(TEXT._replace(spelling="list"), MAPPING, "title=2 or a mapping like it")


@dataclass(frozen=True)
class Retrieve(Stage):
    """Rank the collection under a weighting model, as deeply as the later stages need."""

    ranks_documents: ClassVar[bool] = True

    model: Any = option("bm25", METHOD, "A built-in model or file.py:function.", "NAME:KEY=VALUE")
    position: Any = option(None, METHOD, "Weigh occurrences by paragraph: ip, log, decay or lead.", "NAME")
    proximity: str | None = option(
        None,
        BUILT_IN_METHOD._replace(description="sentence or paragraph"),
        "Reward query words that share a sentence or a paragraph.",
        "UNIT",
    )
    passages: str | None = option(
        None,
        BUILT_IN_METHOD._replace(description="sentence, paragraph or window"),
        "Give a document the score of its best sentence, paragraph or window:size=150,step=75.",
        "UNIT",
    )
    doc_length: bool = option(False, SWITCH, "Divide each score by the square root of the document's length.")
    field_weights: Any = option(
        None, _WEIGHTS, "The weight of an occurrence in each field; 0 ignores the field.", "title=2"
    )
    threshold: float | None = option(None, NUMBER, "Drop query terms whose count times idf is below W.", "W")
    idf_from: Any = option(None, INDEX, "Take the terms' statistics from this training index.", "INDEX")

    @property
    def needs_ranking(self) -> bool:
        return False

    @property
    def uses_pairs(self) -> bool:
        """A user's file is not run just to find out."""
        from testbed.models.registry import find_model

        return (isinstance(self.model, str) and ".py" in self.model) or "query_terms" in find_model(self.model).parts

    def depth_needed(self, depth: int) -> int:
        return 0

    def scoring(self, context: "Context") -> "Scoring":
        from testbed.pipeline.scoring import make_scoring

        if id(self) not in context.scorings:
            scoring = make_scoring(self, context.model(self.model), context.corpus)
            context.scorings[id(self)] = self, scoring._replace(values=context.values, where=context.where)
        return context.scorings[id(self)][1]

    def prepare(self, context: "Context", depth: int) -> Step:
        from testbed.engine.searcher import Searcher
        from testbed.pipeline.query_rewriting import with_terms_of
        from testbed.pipeline.search_costs import most_results, search_costs

        corpus, scoring = context.corpus, self.scoring(context)
        search, context.last_scoring = Searcher(corpus, scoring).search, scoring
        model = scoring.model
        chooses_terms, has_log_scores = "query_terms" in model.parts, "addend" in model.parts

        def apply(batch: "TopicBatch") -> "TopicBatch":
            if chooses_terms or batch.rewritten_by:
                batch = with_terms_of(model, corpus, batch)
            k = depth if depth < EVERY else most_results(corpus, batch.queries, depth)
            return batch.with_ranking(search(batch.queries, k, batch.stopwatch), has_log_scores)

        return Step(apply, lambda batch: search_costs(corpus, batch.queries, depth))


def retrieval_for(model: Any) -> Retrieve:
    """Return the stage that scores as a model does. A built-in one may name options of that stage: bm25:position=ip."""
    if isinstance(model, str) and "=" in model and not (method := parse_method(model, "--model")).file:
        own = {key: method.values.pop(key) for key in list(method.values) if key.replace("-", "_") in _WITH_MODEL}
        model = make_stage({"stage": "retrieve", "model": str(method), **own})
    return model if isinstance(model, Retrieve) else Retrieve(model)
