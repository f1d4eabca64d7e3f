"""A run may take its queries from routing profiles. Under MPI, all ranks make the same calls."""

import shlex
from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any

from testbed.api.running import PlannedRun
from testbed.errors import UserError, locate_errors
from testbed.formats.files import Decoding
from testbed.formats.run import Run
from testbed.inputs import PathLike, is_path
from testbed.keywords import checks_keywords
from testbed.learning.routing import profile_reader
from testbed.learning.routing.profiles import Profiles, is_code
from testbed.learning.routing.vectors import drop_vectors
from testbed.machine.garbage import pause_collector
from testbed.machine.stopwatch import Stopwatch
from testbed.machine.world import world
from testbed.pipeline.batch import TopicBatch
from testbed.pipeline.fingerprints import digest_files
from testbed.pipeline.prepared import Prepared
from testbed.pipeline.profile_queries import ProfileQueries, RetrieveWithVectors
from testbed.pipeline.settings import PROFILES, Pipeline, build_pipeline, with_defaults
from testbed.pipeline.stages.retrieve import Retrieve
from testbed.pipeline.stages.threshold import Threshold
from testbed.reader.snapshot import Snapshot
from testbed.storage.manifest import Embedding


@checks_keywords
def read_profiles(path: PathLike, *, encoding: str = "utf-8", encoding_errors: str = "strict") -> Profiles:
    """Read what `Profiles.write` wrote, whether or not it has been edited."""
    with pause_collector():
        return world().on_root(lambda: profile_reader.read(path, Decoding(encoding, encoding_errors)))


def load_profiles(
    source: Any, settings: Mapping[str, Any], snapshot: Snapshot | None = None
) -> tuple[Profiles, Pipeline]:
    """Return the profiles and the stages that rank by them. They supply the settings that the user leaves open.

    With no snapshot, the documents are new ones, whose dense vectors are yet to be made.
    """
    options = build_pipeline(settings, PROFILES).options
    if is_path(source):
        source = read_profiles(source, encoding=options.encoding, encoding_errors=options.encoding_errors)
    if not isinstance(profiles := source, Profiles):
        raise UserError("profiles are the name of a file, or what `Index.train` returns")
    _refuse_code(profiles, settings)
    own = profiles.analysis
    if (asked := own._replace(case=options.case or own.case, stem=options.stem or own.stem)) != own:
        raise UserError(f"{profiles.origin}: the terms were made with {own}; train again for {asked}")
    defaults = profiles.scoring | {"case": own.case, "stem": own.stem} | profiles.own_code
    with locate_errors(f"applying {profiles.origin}"):
        usual = build_pipeline(with_defaults(settings, defaults), PROFILES)
    retrieve = usual.last(Retrieve)
    if profiles.embedding and (reason := _explain_missing_vectors(profiles.embedding, snapshot)):
        profiles = drop_vectors(profiles, reason)
    elif profiles.embedding:
        retrieve = RetrieveWithVectors(
            **{one.name: getattr(retrieve, one.name) for one in fields(retrieve)}, profiles=profiles
        )
    return profiles, usual._replace(stages=(ProfileQueries(profiles, retrieve), retrieve, usual.stages[-1]))


def _explain_missing_vectors(needed: Embedding, snapshot: Snapshot | None) -> str | None:
    if snapshot is None:
        return None if needed.encoder else "no encoder is known that could make more"
    if not snapshot.embedding:
        return f"{snapshot.paths[0]} has none, which `testbed embed` would make"
    return None if snapshot.embedding.is_like(needed) else f"{snapshot.paths[0]} has {snapshot.embedding}"


def _refuse_code(profiles: Profiles, settings: Mapping[str, Any]) -> None:
    """A user's code runs only if the user has named it."""
    for name in ("model", "position"):
        stored = profiles.scoring.get(name) or ""
        if settings.get(name) is None and name not in profiles.own_code and is_code(stored):
            remedy = f"--{name} {shlex.quote(stored)}" if ".py" in stored else f"the function, as {name}="
            raise UserError(
                f"{profiles.origin}: the {name} is a user's own code, which profiles may not start. "
                f"If you trust it, give {remedy}"
            )


def describe_profiles(record: dict[str, Any], profiles: Profiles) -> dict[str, Any]:
    """Return the record of a run with the profiles that made it."""
    record["profiles"] = {"file": profiles.origin, **profiles.about}
    record["fingerprints"]["files"] |= digest_files({"profiles": profiles.origin})
    if profiles.collection[:2] == (record["index"]["documents"], record["index"]["words"]):
        record["seen_judgments"] = [None]  # These are the training documents, and profiles do not name their qrels.
    return record


class ProfileRun(PlannedRun):
    """Its topics are those of the profiles, and its record names them."""

    def __init__(self, snapshot: Snapshot, profiles: Profiles, pipeline: Pipeline) -> None:
        topics, stopwatch, self._profiles = list(profiles), Stopwatch(), profiles
        with locate_errors(f"applying {profiles.origin}"):
            snapshot.corpus(pipeline.options.case, pipeline.options.stem)
        batch = TopicBatch(topics, [""] * len(topics), None, None, stopwatch)
        super().__init__(snapshot, Prepared(snapshot, pipeline, topics), batch)

    def _record_maker(self) -> Callable[[], dict[str, Any]]:
        record = describe_profiles(super()._record_maker()(), self._profiles)
        return lambda: record


class _DeliveryRun(ProfileRun):
    def _note_empty(self, empty: list[str]) -> None:
        """It is usual for a topic to get nothing."""


def delivered_from(snapshot: Snapshot, source: Any, settings: Mapping[str, Any]) -> Run:
    """Return all the documents of an index that score above each profile's threshold."""
    profiles, pipeline = load_profiles(source, settings, snapshot)
    thresholds = {topic: profile.threshold for topic, profile in profiles.items() if profile.threshold is not None}
    pipeline = pipeline._replace(stages=(*pipeline.stages[:-1], Threshold(thresholds)))
    return _DeliveryRun(snapshot, profiles, pipeline).collect()
