"""Building an index. All ranks make the same call."""

import logging
from pathlib import Path
from typing import Any, NamedTuple

from testbed.errors import notes
from testbed.formats.documents.reader import DocumentReader, Sources
from testbed.formats.documents.report import ReadReport
from testbed.formats.files import Decoding
from testbed.machine.stopwatch import Stopwatch
from testbed.machine.world import world
from testbed.storage.building import budget_of, build_partitions
from testbed.storage.manifest import Manifest, PartitionRecord
from testbed.storage.transaction import Transaction, check_vacant, transaction
from testbed.text.analysis import Analysis

_BATCH_BYTES = 1 << 21  # its words still fit the processor's cache


class Reading(NamedTuple):
    """The keywords that `build` and `add` share."""

    format: str | None = None
    encoding: str = "utf-8"
    encoding_errors: str = "strict"
    duplicates: str = "error"
    memory: str | int = "1G"


def open_sources(sources: Sources, fields: Any, reading: Reading) -> DocumentReader:
    batch_bytes = min(_BATCH_BYTES, budget_of(reading.memory) // 16)
    decoding = Decoding(reading.encoding, reading.encoding_errors)
    with world().alone():
        return DocumentReader(sources, format=reading.format, fields=fields, decoding=decoding, batch_bytes=batch_bytes)


def read_into(
    change: Transaction,
    reader: DocumentReader,
    manifest: Manifest,
    reading: Reading,
    stopwatch: Stopwatch,
    adding: bool,
) -> list[PartitionRecord]:
    """Write new partitions, and tell the user what was read."""
    built = build_partitions(change, reader, manifest, budget_of(reading.memory), reading.duplicates, stopwatch)
    report = ReadReport.merge(world().gather(reader.report))
    if adding:
        report.wanted = ()  # the index's fields need not all be in what is added
    report.check()
    if world().rank == 0:
        for line in report.lines():
            # Left-out text deserves a word even where nobody asked for the report.
            notes.log(logging.INFO if line.startswith(("Fields", "Left out")) else logging.WARNING, line)
        if built.empty:
            notes.info(f"Empty documents, kept with length zero: {built.empty:,}")
        if built.dropped:
            notes.info(f"Repeated docnos dropped: {built.dropped:,}")
    return built.partitions


def build_index(
    path: Path, sources: Sources, analysis: Analysis, fields: Any, store_text: bool, overwrite: bool, reading: Reading
) -> dict[str, float]:
    """Returns this rank's seconds in each phase."""
    stopwatch = Stopwatch()
    reader = open_sources(sources, fields, reading)
    manifest = Manifest(analysis.checked(), store_text, list(reader.report.wanted) or None, [])
    world().once(lambda: check_vacant(path, overwrite))
    with transaction(path) as change:
        world().once(lambda: check_vacant(path, overwrite))  # another writer may have finished meanwhile
        partitions = read_into(change, reader, manifest, reading, stopwatch, adding=False)
        change.commit(manifest._replace(partitions=partitions))
    stopwatch.lap("publish")
    return stopwatch.seconds
