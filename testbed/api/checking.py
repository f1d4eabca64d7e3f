"""A check compares every byte of an index with its checksum, and then every stored count with a traversal."""

from bisect import bisect
from itertools import accumulate
from pathlib import Path

import numpy as np

from testbed.engine.corpus import Corpus
from testbed.engine.match.boundaries import Layout
from testbed.engine.match.list_reader import DocRange, Word
from testbed.engine.statistics.collection_scan import chunks, tally_terms
from testbed.engine.statistics.counts import CF, DF, MAX_TF
from testbed.errors import DamagedIndexError
from testbed.machine.progress import progress
from testbed.machine.world import world
from testbed.native.buffers import bytes_of, fetch_ahead, longs_of
from testbed.native.jit import kernel
from testbed.reader.stemmers import check_stored_words, check_unsuspected
from testbed.storage.container import damage_error
from testbed.storage.dense_vectors import is_sound
from testbed.storage.docno_directory import DocnoDirectory
from testbed.storage.manifest import Manifest, read_manifest
from testbed.storage.partition import Partition
from testbed.storage.positions import POSITION_MASK
from testbed.storage.shard import Segment, Shard
from testbed.storage.strings import distinct
from testbed.storage.texts import read_records

_LOOK_AHEAD = 32


@kernel
def _mark_slots(occurrences: np.ndarray, first_slots: np.ndarray, filled: np.ndarray) -> bool:
    """Turn the occurrences into slots, and set their bits. Return whether all were inside their documents."""
    slots, first, bits, count = longs_of(occurrences), longs_of(first_slots), bytes_of(filled), len(occurrences)
    for at in range(count):
        document, position = slots[at] >> 32, slots[at] & POSITION_MASK
        if not (0 <= document < len(first_slots) - 1 and position < first[document + 1] - first[document]):
            return False
        slots[at] = first[document] + position
    for at in range(count):
        fetch_ahead(bits + (slots[min(at + _LOOK_AHEAD, count - 1)] >> 3))
        bits[slots[at] >> 3] |= 1 << (slots[at] & 7)
    return True


def _find_problem(partition: Partition, manifest: Manifest) -> str | None:
    record, lengths = partition.record, partition.lengths
    numbers, ranks = distinct(partition.sorted_docnos)[1], np.sort(partition.array("docno_ranks"))
    in_order = np.arange(record.stored)
    if len(lengths) != record.stored or not (np.array_equal(numbers, in_order) and np.array_equal(ranks, in_order)):
        return "its docnos are out of order"
    if partition.record_for(partition.live) != record:
        return "its totals are not the manifest's"
    if read_records(partition.container, 0, record.stored).size != record.stored:
        return "its stored texts do not match its documents"
    if not partition.values.are_sound(record.stored):
        return "its values do not match its documents"
    shard = Shard([Segment(partition, 0, record.stored)])
    corpus = Corpus(shard, Layout(shard), (record.documents, record.words), manifest.analysis, manifest.analysis)
    cursors = corpus.term_lists[0].cursors
    first_slots = corpus.layout.boundaries("sentence").first_slots if record.positions else np.zeros(1, int)
    counts, filled = np.zeros((len(cursors), 3), np.int64), np.zeros(first_slots[-1] // 8 + 1, np.uint8)
    for chunk in chunks(corpus):
        tally_terms(chunk, np.ones(record.stored, bool), counts, record.fractional)
        if record.positions:
            part = cursors[chunk.first : chunk.first + len(chunk.offsets) - 1]
            found = corpus.reader.occurrences(Word(part, 0, int(chunk.frequencies.sum())), DocRange(0, record.stored))
            if not _mark_slots(found, first_slots, filled):
                return "a position is beyond the end of its document"
    if any((counts[:, column] != cursors[name]).any() for column, name in ((CF, "cf"), (DF, "df"), (MAX_TF, "max_tf"))):
        return "a term's stored counts are not those of its postings"
    if counts[:, DF if shard.is_weighted else CF].sum() != partition.sizes.sum():
        return "its postings do not fill its documents"
    if record.positions and np.bitwise_count(filled).sum() != lengths.sum():
        return "its positions do not fill its documents"
    if not shard.is_weighted:
        check_stored_words(partition, manifest, corpus.term_lists[0].terms)
    return None


def check(path: Path, manifest: Manifest) -> None:
    """Verify the index. If a writer removes this state's files meanwhile, verify its new state instead."""
    while True:
        try:
            return _check_state(path, manifest)
        except DamagedIndexError:
            checked, manifest = manifest, world().on_root(lambda: read_manifest(path))
            if manifest == checked:
                raise


def _check_state(path: Path, manifest: Manifest) -> None:
    ranks, records = world(), manifest.partitions
    with ranks.local_section(), progress("Checking", " partitions") as show:
        for number in range(ranks.rank, len(records), ranks.size):
            ranks.stop_if_another_failed()
            partition = Partition(path, records[number])
            partition.container.verify_all()
            if problem := _find_problem(partition, manifest):
                raise damage_error(partition.container.path, problem)
            for file in partition.vector_files:
                if not (manifest.embedding and is_sound(file, manifest.embedding.dimensions)):
                    raise damage_error(file.container.path, "its codes are not those of its vectors")
            show(number + 1, len(records))
    with ranks.local_section():
        shard = Shard.of_rank([(path, record) for record in records], ranks.rank, ranks.size)
    if repeat := DocnoDirectory.of_shard(shard, shard.first).first_repeat():
        record = records[bisect(list(accumulate(record.stored for record in records)), repeat[2])]
        raise damage_error(path / record.seal.file, f"another partition has the docno {repeat[0]} too")
    check_unsuspected(path, manifest)
