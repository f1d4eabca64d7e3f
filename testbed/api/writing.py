"""Documents are read into new partitions, to build an index or to add to one. All ranks make the same call."""

import logging
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from testbed.errors import UserError, notes, some_of
from testbed.formats.documents.listing import list_once
from testbed.formats.documents.reader import DocumentReader, Sources
from testbed.formats.documents.report import ReadReport
from testbed.formats.files import Decoding
from testbed.keywords import check_keywords
from testbed.machine.stopwatch import Stopwatch
from testbed.machine.world import world
from testbed.storage.building import budget_of, build_partitions
from testbed.storage.manifest import WEIGHTS, Manifest, PartitionRecord, total_length
from testbed.storage.transaction import Transaction, check_vacant, transaction
from testbed.storage.weights import check_total
from testbed.text.analysis import EXACT, Analysis

_BATCH_BYTES = 1 << 21  # The words of such a batch still fit the processor's cache.


class Reading(NamedTuple):
    """`build`, `add` and `route` share these keywords."""

    format: str | None = None
    docno: str | None = None
    delimiter: str | None = None
    quoting: str | None = None
    encoding: str = "utf-8"
    encoding_errors: str = "strict"
    duplicates: str = "error"
    memory: str | int = "1G"


def reading_from(keywords: Mapping[str, Any], caller: Callable[..., Any]) -> Reading:
    """Check the keywords that `caller` took beyond its own. A keyword that is None keeps its default."""
    check_keywords(caller, keywords, Reading._fields)
    for name, value in keywords.items():
        if name != "memory" and not isinstance(value, str | None):
            raise UserError(f"{name} cannot be {value!r:.60}; give a string")
    return Reading(**{name: value for name, value in keywords.items() if value is not None})


def open_sources(
    sources: Sources,
    fields: Any,
    reading: Reading,
    joining: Manifest | None = None,
    kind: Any = DocumentReader,
    vectors: bool | None = None,
) -> Any:
    """Return a reader. Documents that are `joining` an index are read by the rules that it was built with."""
    earlier = joining.reading if joining else {}
    with world().local_section():
        return kind(
            sources,
            format=reading.format,
            fields=fields,
            docno=reading.docno,
            delimiter=reading.delimiter,
            quoting=reading.quoting,
            decoding=Decoding(reading.encoding, reading.encoding_errors),
            earlier_docno=earlier.get("docno") if earlier else None,
            legacy=earlier is None,
            vectors=vectors,
            batch_bytes=min(_BATCH_BYTES, budget_of(reading.memory) // 16),
        )


def read_into(
    change: Transaction,
    reader: DocumentReader,
    manifest: Manifest,
    reading: Reading,
    stopwatch: Stopwatch,
    adding: bool,
) -> tuple[list[PartitionRecord], ReadReport]:
    """Write new partitions, and tell the user what was read."""
    built = build_partitions(change, reader, manifest, budget_of(reading.memory), reading.duplicates, stopwatch)
    if any(record.fractional for record in [*manifest.partitions, *built.partitions]):
        check_total(total_length([*manifest.partitions, *built.partitions]))
    words = sum(record.words for record in built.partitions)
    report = tell_what_was_read(reader, words, built.dropped, adding, built.empty)
    for analysis, is_stated in sorted(report.analyses, key=str) if adding else ():
        if is_stated and not analysis.makes_terms_like(manifest.analysis):
            raise UserError(
                f"the terms were made with {analysis}, and the index's with {manifest.analysis}. Nothing was added."
            )
    return built.partitions, report


def tell_what_was_read(
    reader: DocumentReader, words: int, dropped: int, adding: bool, empty: int = 0, use: str = "indexed"
) -> ReadReport:
    """Return the report of all ranks, unless it shows a mistake."""
    report = world().reduce(ReadReport.merge([reader.report]), lambda *reports: ReadReport.merge(reports))
    reader.locate_remarks(report)
    if adding:
        report.wanted = ()  # What is added need not have all the index's fields.
    report.check()
    # Empty documents may join an index that has words, but not if they are empty because something was left out.
    if not (words or (adding and (report.vectors or not report.left_out))):
        advice = (
            "The documents have no words to index. Check --format and --fields. "
            'Text must be strings, and a term vector is like "vector": {"rain": 2}.'
        )
        raise UserError("\n".join([advice, *report.lines()]))
    if world().rank == 0:
        for line in report.lines(use):
            # What was skipped or assumed deserves a word even where nobody asked for the report.
            notes.log(logging.INFO if line.startswith(("Fields", "Left out", "Values")) else logging.WARNING, line)
        if empty:
            notes.info(f"Empty documents, kept with length zero: {empty:,}")
        if dropped:
            notes.info(f"Repeated docnos dropped: {dropped:,}")
    return report


def _analysis_of_terms(report: ReadReport, chosen: Analysis | None) -> Analysis:
    """Return how queries are to be analysed for terms that came ready made."""
    found = {analysis for analysis, _ in report.analyses} or {EXACT}
    if not chosen and len(found) > 1:
        raise UserError(
            f"the files' terms were made in different ways ({some_of(sorted(map(str, found)))}). "
            "Index each file by itself, or say with --case and --stem how to analyse the topics."
        )
    analysis = chosen or found.pop()
    if world().rank == 0 and not chosen and not all(is_stated for _, is_stated in report.analyses):
        notes.warning(
            f"CIFF does not say how its terms were made. They look like {analysis}, so topics will be read that way. "
            "To choose, build with --stem or --language, or with --case exact for topics that are terms already."
        )
    elif world().rank == 0 and not analysis.is_exact:
        notes.info(f"The words of topics will be analysed with {analysis}.")
    return analysis


def build_index(
    path: Path, sources: Sources, blank: Manifest, fields: Any, overwrite: bool, reading: Reading, chosen: bool
) -> dict[str, float]:
    """Return this rank's seconds in each phase. `chosen` tells whether the user chose the analysis of `blank`."""
    stopwatch = Stopwatch()
    reader = open_sources(list_once(sources), fields, reading, vectors=blank.analysis.is_exact or None)
    manifest = blank._replace(fields=list(reader.report.wanted) or None, reading={"docno": reading.docno})
    world().on_root(lambda: check_vacant(path, overwrite))
    with transaction(path) as change:
        world().on_root(lambda: check_vacant(path, overwrite))  # Another writer may have finished meanwhile.
        partitions, report = read_into(change, reader, manifest, reading, stopwatch, adding=False)
        manifest = manifest._replace(partitions=partitions)
        if report.vectors:
            analysis = _analysis_of_terms(report, blank.analysis if chosen else None)
            manifest = manifest._replace(content=WEIGHTS, analysis=analysis)
        change.commit(manifest)
    stopwatch.lap("publish")
    return stopwatch.seconds
