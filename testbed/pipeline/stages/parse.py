"""Parse makes queries from topics."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from testbed.pipeline.option import number, option
from testbed.pipeline.stage import Stage, Step

if TYPE_CHECKING:
    from testbed.pipeline.batch import TopicBatch
    from testbed.pipeline.context import Context

_WORTH_SHARING = 1 << 13  # The ranks share out the analysis of more characters than this.


@dataclass(frozen=True)
class Parse(Stage):
    """Make each topic's query from its text, or from its weighted terms. Every list of stages starts with this."""

    phrase_budget: float | None = option(
        None,
        number(0, math.inf, "a number of documents"),
        "Keep a query's rarest word pairs, until the dfs of their rarer words add up to DF.",
        "DF",
    )
    pairs: bool = False  # The pipeline sets this if a later stage reads the adjacent words.

    def prepare(self, context: "Context", depth: int) -> Step:
        from testbed.engine.match.checks import check_queries
        from testbed.learning.query_pruning import limit_pairs
        from testbed.machine.parcels import own_slice
        from testbed.machine.world import world
        from testbed.pipeline.batch import QUERY_COST
        from testbed.pipeline.topics import weighted_queries
        from testbed.query.parser import parse_queries
        from testbed.query.tree import Query

        corpus, analyzer, pairs, syntax = context.corpus, context.analyzer, self.pairs, context.options.syntax

        def parse_alone(topics: list[str], texts: list[Any]) -> list[Any]:
            if syntax:
                return parse_queries(dict(zip(topics, texts, strict=True)), analyzer, pairs)
            return analyzer.queries(texts, pairs)

        def parse_in_shares(topics: list[str], texts: list[Any]) -> list[Any]:
            ranks, own = world(), own_slice(len(texts))
            with ranks.local_section():
                queries = list(map(tuple, parse_alone(topics[own], texts[own])))  # Plain tuples travel faster.
            return [Query(*query) for share in ranks.allgather(queries) for query in share]

        def parse(topics: list[str], texts: list[Any]) -> list[Any]:
            is_shared = len(texts) > 1 and world().size > 1 and sum(map(len, texts)) > _WORTH_SHARING
            queries = (parse_in_shares if is_shared else parse_alone)(topics, texts)
            # A later step may split the batch, and must not print a part of it and then fail.
            if syntax and len(queries) > 1:
                check_queries(corpus, queries)
            return queries

        def apply(batch: "TopicBatch") -> "TopicBatch":
            if not batch.weights:
                queries = parse(batch.topics, batch.texts)
            else:
                texts = [text if terms is None else "" for text, terms in zip(batch.texts, batch.weights, strict=True)]
                queries = weighted_queries(corpus, parse(batch.topics, texts), batch.weights)
            if pairs and self.phrase_budget is not None:
                queries = limit_pairs(corpus, queries, self.phrase_budget)
            return batch.with_queries(queries)

        return Step(apply, lambda batch: QUERY_COST, "analyse")
