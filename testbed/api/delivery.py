"""`route` delivers new documents to routing profiles. Under MPI, all ranks make the same calls."""

import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from testbed.api.profile_runs import ProfileRun, load_profiles
from testbed.formats.outputs.drafts import scratch_folder
from testbed.formats.run import Run
from testbed.inputs import job
from testbed.learning.routing import applying
from testbed.learning.routing.profiles import Profiles
from testbed.machine.stopwatch import Stopwatch
from testbed.machine.world import world
from testbed.pipeline.stages.threshold import Threshold
from testbed.reader.snapshot import Snapshot
from testbed.storage.manifest import Manifest
from testbed.text.stemmer_releases import installed_stemming


class _Delivery(ProfileRun):
    def _note_empty(self, empty: list[str]) -> None:
        """It is usual for a topic to get nothing."""


def _index_arrivals(path: Path, sources: Any, profiles: Profiles, options: dict[str, Any]) -> Snapshot:
    from testbed.api.writing import open_sources, read_into, reading_from
    from testbed.storage.transaction import transaction

    reading, stemming = reading_from(options, route), installed_stemming(profiles.analysis.stem)
    manifest = Manifest(profiles.analysis, False, profiles.only_fields, [], stemming=stemming)
    reader = open_sources(sources, profiles.only_fields, reading)
    with transaction(path) as change:
        # As when adding, the fields of training need not all be in what arrives.
        partitions = read_into(change, reader, manifest, reading, Stopwatch(), adding=True)
        change.commit(manifest._replace(partitions=partitions))
    return Snapshot([path])


@job()
def route(
    profiles: Any,
    sources: Any,
    *,
    model: Any = None,
    position: Any = None,
    values: Any = None,
    missing: Any = None,
    where: str | None = None,
    tag: str = "testbed",
    **reading: Any,
) -> Run:
    """Return, for each topic, all the new documents that score above its threshold.

    `sources` and the keywords for reading them are those of `testbed.build`. `tag` names the run. `model` and
    `position` name the user's own code, if the profiles were trained with some. The others are as in `Index.run`.
    """
    settings = {"model": model, "position": position, "values": values, "missing": missing, "where": where, "tag": tag}
    profiles, pipeline = load_profiles(profiles, settings)
    applying.note_silent_topics(profiles)
    thresholds = {topic: profile.threshold for topic, profile in profiles.items() if profile.threshold is not None}
    pipeline = pipeline._replace(stages=(*pipeline.stages[:-1], Threshold(thresholds)))
    with ExitStack() as held:
        folder = world().on_root(lambda: held.enter_context(scratch_folder(tempfile.gettempdir(), "testbed-route")))
        return _Delivery(_index_arrivals(folder / "new", sources, profiles, reading), profiles, pipeline).collect()
