"""Ranks that can each see the whole collection, as those of one host can, divide a batch's queries among them.

If the documents are divided, every rank fills a top k of its own for every query. For short queries and a large k that
is most of the work, so more ranks gain little. If the queries are divided, nothing is done twice and nothing is merged.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from testbed.engine.ranking import Ranking
from testbed.machine.world import alone, world
from testbed.query.tree import Listed, Query, walk
from testbed.storage.shard import Shard
from testbed.storage.strings import gather
from testbed.strings import offsets_of

_TERMS_A_QUERY = 4  # What a query costs whatever its length is about the cost of so many terms.


def are_divisible(queries: list[Query]) -> bool:
    """A query that lists documents has only this rank's, so it needs every rank."""
    selections = (query.select for query in queries if query.select is not None)
    return not any(isinstance(part, Listed) for selection in selections for part in walk(selection))


def search_in_shares(queries: list[Query], search: Callable[[list[Query]], list[Ranking]], whole: Shard) -> Ranking:
    """Each rank searches some consecutive queries by itself, and all get the results of all."""
    ranks = world()
    costs = offsets_of(np.array([len(query.terms) + _TERMS_A_QUERY for query in queries], np.int64))
    cuts = np.searchsorted(costs, np.arange(ranks.size + 1) * costs[-1] / ranks.size).tolist()
    with ranks.local_section(), alone():
        parts = search(queries[cuts[ranks.rank] : cuts[ranks.rank + 1]])
    offsets = offsets_of(np.concatenate(ranks.allgather(np.concatenate([np.diff(part.offsets) for part in parts]))))
    rows = [slice(start, end) for start, end in pairwise(offsets[cuts].tolist())]

    def share(own: list[np.ndarray], kind: type) -> np.ndarray:
        column: np.ndarray = np.empty(offsets[-1], kind)
        np.concatenate(own, out=column[rows[ranks.rank]])
        for partner in range(ranks.size):
            if partner != ranks.rank:
                ranks.swap(partner, column[rows[ranks.rank]], column[rows[partner]])
        return column

    scores = share([part.scores for part in parts], np.float32)
    documents = share([part.documents for part in parts], np.int64)
    return Ranking(offsets, scores, documents, lambda: gather(*whole.docno_table(documents)))
