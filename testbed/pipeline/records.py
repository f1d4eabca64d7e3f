"""A run's record says how the run was made, and lets it be made again."""

import copy
from typing import Any

from testbed.inputs import is_path
from testbed.pipeline.batch import TopicBatch
from testbed.pipeline.fingerprints import digest_files, digest_value, hub_commits
from testbed.pipeline.prepared import Prepared
from testbed.pipeline.spelling import plain
from testbed.version import __version__


def _describe_topics(source: Any) -> str | dict[str, Any] | None:
    if isinstance(source, list | tuple):
        source = dict(enumerate(source, 1))
    if isinstance(source, dict):
        return plain(source)
    return str(source) if is_path(source) else None


def make_record(
    prepared: Prepared, index: dict[str, Any], source: Any, batch: TopicBatch, ranks: int, sent: int
) -> dict[str, Any]:
    """Describe a finished run. All ranks call this together, unless the settings name no file."""
    fingerprints: dict[str, Any] = {"files": digest_files(prepared.settings)}
    if commits := hub_commits(prepared.settings):
        fingerprints["commits"] = commits
    if is_path(source):  # Other topics are in the record whole.
        fingerprints["topics"] = digest_value(dict(zip(batch.topics, batch.texts, strict=True)))
    return {
        "version": __version__,
        "index": index,
        "topics": _describe_topics(source),
        "settings": copy.copy(prepared.settings),
        "fingerprints": fingerprints,
        "ranks": ranks,
        "seconds": batch.stopwatch.seconds,
        "bytes_sent": sent,
    }
