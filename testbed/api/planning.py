"""The arguments of `Index.run` become a run that is ready to start."""

from collections.abc import Mapping
from typing import Any

from testbed.api.running import PlannedRun
from testbed.errors import UserError
from testbed.pipeline.prepared import prepare
from testbed.pipeline.settings import RUN
from testbed.pipeline.topics import read_batch
from testbed.reader.snapshot import Snapshot


def plan_run(snapshot: Snapshot, topics: Any, profiles: Any, settings: Mapping[str, Any]) -> PlannedRun:
    if (topics is None) == (profiles is None):
        raise UserError("give either topics (--topics) or routing profiles (--profiles)")
    if profiles is None:
        prepared, batch = prepare(snapshot, settings, RUN, topics, read_batch)
        return PlannedRun(snapshot, prepared, batch, topics)
    from testbed.api.profile_runs import ProfileRun, load_profiles

    return ProfileRun(snapshot, *load_profiles(profiles, settings, snapshot))
