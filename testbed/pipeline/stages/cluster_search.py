"""ClusterSearch restricts queries to their best clusters."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from testbed.errors import UserError
from testbed.methods import convert_values, file_and_pairs, parse_pairs
from testbed.pipeline.option import DATA, REQUIRED, option, whole_number
from testbed.pipeline.stage import Stage, Step

if TYPE_CHECKING:
    from testbed.pipeline.batch import TopicBatch
    from testbed.pipeline.context import Context


_TOP = 5
_CLUSTERS = DATA._replace(description="a file, the result of Index.cluster, or either with a number")


@dataclass(frozen=True)
class ClusterSearch(Stage):
    """Make each query rank only the members of its best clusters.

    `clusters` is FILE, FILE:top=N, the result of `Index.cluster`, or a pair of either and the number to search.
    """

    clusters: Any = option(REQUIRED, _CLUSTERS, "Rank only the documents of the best clusters.", "FILE[:top=N]")

    def _source_and_top(self) -> tuple[Any, int]:
        source, top = self.clusters, _TOP
        if isinstance(source, tuple | list) and len(source) == 2:  # A record stores the pair as a list.
            source, top = source
        elif isinstance(source, str):
            source, pairs = file_and_pairs(source)
            top = convert_values(parse_pairs(pairs, "--clusters"), {"top": _TOP}, "--clusters").get("top", _TOP)
        if not whole_number(1).accepts(top):
            raise UserError(f"--clusters: top must be a whole number from 1 up, not {top!r:.80}")
        return source, int(top)

    def prepare(self, context: "Context", depth: int) -> Step:
        from testbed.learning.clusters.choosing import Representatives
        from testbed.learning.clusters.members import find_members
        from testbed.query.tree import Query

        source, top = self._source_and_top()
        clusters = Representatives(context.corpus, find_members(context.corpus, source, context.options.decoding))

        def apply(batch: "TopicBatch") -> "TopicBatch":
            members = clusters.best_members(batch.queries, top)
            return batch.with_queries(list(map(Query.restrict_to, batch.queries, members)))

        return Step(apply, phase="analyse")
