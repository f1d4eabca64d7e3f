"""The `clusters` setting: each query ranks only the members of its best clusters."""

import os
from itertools import chain
from typing import Any

import numpy as np

from testbed.api.file_settings import file_and_pairs
from testbed.api.setting_types import whole_number
from testbed.engine.corpus import Corpus
from testbed.engine.docnos import numbers_of
from testbed.errors import UserError, notes, some_of
from testbed.formats.files import Decoding
from testbed.formats.wording import counted
from testbed.learning.clusters.choosing import Representatives
from testbed.learning.clusters.file import Clusters, read_members
from testbed.machine.world import world
from testbed.methods import parse_pairs, typed_values
from testbed.query.tree import Query

_TOP = 5


def _members_and_top(source: Any, decoding: Decoding) -> tuple[list[list[str]], int]:
    top = _TOP
    if isinstance(source, tuple | list) and len(source) == 2:  # A record stores the pair as a list.
        source, top = source
    elif isinstance(source, str):
        source, pairs = file_and_pairs(source)
        top = typed_values(parse_pairs(pairs, "--clusters"), {"top": _TOP}, "--clusters").get("top", _TOP)
    if not whole_number(1).accepts(top):
        raise UserError(f"--clusters: top must be a whole number from 1 up, not {top!r:.80}")
    if isinstance(source, Clusters):
        return [cluster.docnos for cluster in source], int(top)
    if not isinstance(source, str | os.PathLike):
        raise UserError("clusters is a file, the result of Index.cluster, or a pair of either and a number")
    return read_members(source, decoding), int(top)


class ClusterSearch:
    def __init__(self, corpus: Corpus, source: Any, decoding: Decoding) -> None:
        listed, self._top = world().on_root(lambda: _members_and_top(source, decoding))
        docnos = list(chain.from_iterable(listed))
        numbers = numbers_of(corpus, docnos)
        held = np.count_nonzero(np.bincount(numbers[numbers >= 0]))
        if not held:
            raise UserError(f"--clusters: the index has none of their documents ({some_of(docnos, 3)})")
        if held < corpus.collection.size and world().rank == 0:
            strays = counted(int(corpus.collection.size - held), "document is", "documents are")
            notes.warning(f"{strays} in no cluster, and so cannot be found.")
        members = np.split(numbers, np.cumsum(list(map(len, listed)))[:-1])
        self._representatives = Representatives(corpus, [part[part >= 0] for part in members])

    def restrict(self, queries: list[Query]) -> list[Query]:
        return list(map(Query.restricted_to, queries, self._representatives.best_members(queries, self._top)))
