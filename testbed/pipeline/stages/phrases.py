"""Phrases adds pairs of adjacent words as terms."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from testbed.pipeline.option import SWITCH, either, number, option
from testbed.pipeline.stage import Stage, Step

if TYPE_CHECKING:
    from testbed.pipeline.context import Context


_WEIGHT = either(SWITCH, number(-1e12, 1e12, ""), "True, False or a weight")


@dataclass(frozen=True)
class Phrases(Stage):
    """Add each pair of adjacent words in the topic to its query, as a phrase of this weight."""

    weight: float = option(1.0, _WEIGHT, "Add each pair of adjacent query words as a phrase.", setting="phrases")

    @property
    def uses_pairs(self) -> bool:
        return True

    def prepare(self, context: "Context", depth: int) -> Step:
        from testbed.query.tree import Phrase, Query

        context.corpus.shard.require_positions("--phrases")

        def add_phrases(query: Query) -> Query:
            terms = dict(query.terms)
            for phrase in map(Phrase, query.pairs):
                terms[phrase] = terms.get(phrase, 0.0) + float(self.weight)
            return Query(terms, *query[1:])

        return Step(lambda batch: batch.with_queries(list(map(add_phrases, batch.queries))), phase="analyse")
