"""ThesaurusExpansion adds related terms to queries."""

from dataclasses import dataclass
from functools import cache, reduce
from typing import TYPE_CHECKING, Any

from testbed.pipeline.option import FILE, REQUIRED, option
from testbed.pipeline.stage import Stage, Step

if TYPE_CHECKING:
    from testbed.pipeline.batch import TopicBatch
    from testbed.pipeline.context import Context


@dataclass(frozen=True)
class ThesaurusExpansion(Stage):
    """Add the terms that a thesaurus relates to the topic's words. `file` is FILE, or FILE:key=value,key=value."""

    file: Any = option(REQUIRED, FILE, "Add related terms from a thesaurus.", "FILE[:KEY=VALUE]", setting="thesaurus")

    def prepare(self, context: "Context", depth: int) -> Step:
        from testbed.machine.world import world
        from testbed.query.expansion import Expansion
        from testbed.query.thesaurus_file import open_thesaurus
        from testbed.query.tree import Query

        analyzer, syntax = context.analyzer, context.options.syntax
        open_once = cache(lambda: open_thesaurus(self.file, context.options.decoding, analyzer))

        def apply(batch: "TopicBatch") -> "TopicBatch":
            # The documents that a query is restricted to are each rank's own, so they do not travel.
            parts = [query.split_listed() for query in batch.queries]

            def expand() -> list[Any]:
                expansions = (Expansion(*open_once(), analyzer, text, syntax) for text in batch.texts)
                return [expansion.apply(query) for expansion, (query, _) in zip(expansions, parts, strict=True)]

            pairs = zip(world().on_root(expand), parts, strict=True)
            return batch.with_queries([reduce(Query.restrict_to, lists, query) for query, (_, lists) in pairs])

        return Step(apply, phase="analyse")
