"""A process has its own share of one state of an index for each job that it takes part in.

With `ranks=2`, the caller has the whole index when it works alone, and half of it when it works with the other rank.
"""

import os
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from testbed.machine.collectives import World
from testbed.machine.world import alone, world
from testbed.reader.snapshot import Snapshot, State

_known: "WeakValueDictionary[bytes, Views]" = WeakValueDictionary()  # A worker finds here what it has open already.


class Views:
    def __init__(self, state: State, token: bytes) -> None:
        """The token names this opening of the index on all ranks."""
        self.state, self._token = state, token
        self._snapshots: dict[World, Snapshot] = {}
        _known.setdefault(token, self)

    @staticmethod
    def open(paths: list[Path]) -> "Views":
        snapshot = Snapshot(paths)
        views = Views(snapshot.state, world().on_root(lambda: os.urandom(16)))
        views._keep(snapshot)
        return views

    def __reduce__(self) -> tuple[Any, ...]:
        return _find, (self.state, self._token)

    def snapshot(self) -> Snapshot:
        """Return this rank's share in the present job. All its ranks call this together."""
        ranks = world()
        found = self._snapshots.get(ranks) if ranks.kept is None else ranks.kept.get(self)
        if found is None:
            return self._keep(Snapshot(self.state))
        if ranks.size == 1:  # One of several ranks could not raise without the others.
            found.check_files()
        return found

    def _keep(self, snapshot: Snapshot) -> Snapshot:
        ranks = world()
        if ranks.kept is None:
            return self._snapshots.setdefault(ranks, snapshot)
        with ranks.local_section(), alone():
            snapshot.whole = self.snapshot()
        return ranks.kept.setdefault(self, snapshot)


def _find(state: State, token: bytes) -> Views:
    return _known.get(token) or Views(state, token)


def prepare_ranks(views: Views | None) -> None:
    """Before a call on all of a team's ranks, open this index and close any other."""
    kept = world().kept
    assert kept is not None
    for other in kept.keys() - {views}:
        del kept[other]
    if views:
        # The caller may give one object twice, where a worker gets two copies. No rank may then skip a collective.
        views.snapshot().forget_prepared()
