"""A term's postings in the current window are unpacked, or probed for the candidates.

An unpacked list has one of two forms. A sparse one is documents and counts. A spread one has a count for every document
of the window, so it is added as a vector and looked up by index. Counts are bytes. A list that several queries use is
unpacked once a window.
"""

from testbed.engine.match.arrays import lower_bound
from testbed.engine.score.impacts import make_bytes, make_columns
from testbed.engine.score.state import TermList, Workspace, can_share, take_bytes, take_ints, take_longs
from testbed.native.buffers import Bytes, Ints, Longs, copy
from testbed.native.jit import helper, inline
from testbed.native.lanes import clear_line, count_below
from testbed.storage.positions import OCCURRENCE_SLACK, probe_occurrences, read_occurrences
from testbed.storage.postings import (
    BLOCK,
    LARGE_COUNT,
    LONGEST_BITMAP,
    SLACK,
    PostingCursor,
    advance,
    block_size,
    block_start,
    expand_bitmap,
    is_bitmap,
    last_document,
    place_in_block,
    prefetch_block,
    probe,
    read_range,
    rewind,
    seek,
    unpack_documents,
    unpack_frequencies,
    unpack_small_counts,
)

SPREAD = -1
_MARGIN = LONGEST_BITMAP + 16  # A bitmap that straddles the window's edge is expanded whole.
# A search for a candidate costs as much as testing this many documents, and so does clearing the marks.
_SEARCH, _MARKING = 12, 100
_DENSE, _DENSE_IF_SHARED = 1 / 16, 1 / 40  # A list is spread from these densities up.


@inline
def open_segment(term: TermList, segment: int, documents: int) -> None:
    """Ready the list for a segment. An array's density is over the `documents` that are being scored."""
    if term.is_packed:
        cursor = term.cursors[segment]
        rewind(cursor)
        term.side_block = -1
        term.first, term.end, term.density = cursor.block, cursor.offset, cursor.df / cursor.stored
    else:
        term.density = term.size / documents


@inline
def cursor_at_window(space: Workspace, term: TermList) -> PostingCursor:
    """Return the list's cursor, put back where the window starts."""
    cursor = term.cursors[space.segment]
    cursor.block, cursor.offset = term.first, term.end
    return cursor


@inline
def enter_window(space: Workspace, term: TermList) -> None:
    if term.entered_at == space.window_visit:
        return
    term.entered_at = space.window_visit
    if term.is_packed:
        cursor = cursor_at_window(space, term)
        seek(cursor, space.low)
        prefetch_block(cursor)
        term.first, term.end = cursor.block, cursor.offset
    else:
        term.first = lower_bound(term.documents, 0, term.size, space.low)
        term.end = lower_bound(term.documents, term.first, term.size, space.high)


@inline
def is_unpacked(space: Workspace, term: TermList) -> bool:
    return term.unpacked_at == space.window_visit or term.unpacked_at == space.query_visit


@inline
def _unpack_counts(space: Workspace, term: TermList, cursor: PostingCursor, counts: Bytes) -> None:
    if term.column_scale:
        unpack_frequencies(cursor, space.positions.ends)
        make_bytes(term, space.positions.ends, block_size(cursor), counts)
    else:
        unpack_small_counts(cursor, counts)


@inline
def _spread(space: Workspace, term: TermList, counts: Bytes) -> None:
    low, high, block, cursor = space.low, space.high, space.positions.block, cursor_at_window(space, term)
    documents, small, by_document = block.documents, block.counts, counts + -low
    for at in range(0, high - low, 64):
        clear_line(counts + at)
    while True:
        _unpack_counts(space, term, cursor, small)
        if is_bitmap(cursor):
            expand_bitmap(cursor, small, by_document + block_start(cursor))
        elif unpack_documents(cursor, documents) == BLOCK and low <= documents[0] and documents[BLOCK - 1] < high:
            for place in range(BLOCK):
                by_document[documents[place]] = small[place]
        else:
            for place in range(place_in_block(documents, low), place_in_block(documents, high)):
                by_document[documents[place]] = small[place]
        if last_document(cursor) >= high - 1:
            break
        advance(cursor)
    clear_line(by_document + high)


@inline
def _most_postings(space: Workspace, term: TermList) -> int:
    cursor, blocks = cursor_at_window(space, term), 1
    while last_document(cursor) < space.high - 1:
        cursor.block += 1
        blocks += 1
    return blocks * BLOCK


@inline
def _list(space: Workspace, term: TermList, shared: bool) -> None:
    most = _most_postings(space, term)
    documents, counts = take_ints(space, most + 96, shared), take_bytes(space, most + 32, shared)
    cursor = cursor_at_window(space, term)
    for done in range(0, most, BLOCK):
        if done:
            advance(cursor)
        unpack_documents(cursor, documents + done)
        _unpack_counts(space, term, cursor, counts + done)
    first = place_in_block(documents, space.low)
    term.unpacked = most - BLOCK + place_in_block(documents + (most - BLOCK), space.high) - first
    term.unpacked_documents, term.counts = documents + first, counts + first


@helper
def unpack(space: Workspace, term: TermList) -> None:
    if is_unpacked(space, term):
        return
    size = space.high - space.low
    shared = term.uses > 1 and can_share(space, 6 * size + 2 * _MARGIN + 8 * SLACK)
    term.unpacked_at = space.window_visit if shared else space.query_visit
    if not term.is_packed:
        count, frequencies = term.end - term.first, term.frequencies + term.first
        counts = take_bytes(space, count + 16, shared)
        make_bytes(term, frequencies, count, counts)
        term.unpacked, term.unpacked_documents, term.counts = count, term.documents + term.first, counts
    elif term.density >= (_DENSE_IF_SHARED if term.uses > 2 else _DENSE):
        term.unpacked, term.counts = SPREAD, take_bytes(space, size + 2 * _MARGIN + 64, shared) + _MARGIN
        _spread(space, term, term.counts)
    else:
        _list(space, term, shared)
    term.columns = term.counts
    if term.column_scale:
        count = size + 63 & -64 if term.unpacked == SPREAD else term.unpacked
        term.columns = take_bytes(space, count + 16, shared)
        make_columns(term, term.counts, count, term.columns)


@helper
def locate(documents: Ints, size: int, wanted: Ints, count: int, hits: Ints, places: Ints) -> int:
    """Find which of the wanted are among the documents. Write their indexes and places, and return their number."""
    at = found = 0
    for index in range(count if size else 0):
        while at + 32 < size and documents[at + 31] < wanted[index]:
            at += 32
        if size >= 32:
            start = min(at, size - 32)
            place = start + count_below(documents + start, wanted[index])
        else:
            place = lower_bound(documents, 0, size, wanted[index])
        place = min(place, size - 1)
        hits[found], places[found] = index, place
        found += documents[place] == wanted[index]
    return found


@inline
def _mark_candidates(space: Workspace, count: int) -> None:
    marks, slots, candidates, low = space.marks, space.slots, space.candidates, space.low
    for word in range(space.high - low + 63 >> 6):
        marks[word] = 0
    for index in range(count):
        place = candidates[index] - low
        marks[place >> 6] |= 1 << (place & 63)
        slots[place] = index
    space.are_marked = True


@helper
def locate_candidates(space: Workspace, documents: Ints, size: int, count: int) -> int:
    """Do the work of `locate` for the candidates. If they are many, it is quicker to test each of the documents."""
    hits, places, found = space.hits, space.frequencies, 0
    if size + (0 if space.are_marked else count + _MARKING) > _SEARCH * count:
        return locate(documents, size, space.candidates, count, hits, places)
    if not space.are_marked:
        _mark_candidates(space, count)
    marks, slots, low = space.marks, space.slots + -space.low, space.low
    for at in range(size):
        places[found] = at
        found += marks[documents[at] - low >> 6] >> (documents[at] - low & 63) & 1
    for hit in range(found):
        hits[hit] = slots[documents[places[hit]]]
    return found


@helper
def look_up(space: Workspace, term: TermList, count: int) -> int:
    """Find the term in the first `count` candidates. Write the hits and their frequencies, and return their number.

    Whoever changes the candidates must clear `are_marked`.
    """
    wanted, hits, frequencies, counts = space.candidates, space.hits, space.frequencies, term.counts
    found = largest = 0
    if not term.is_packed:
        found = locate_candidates(space, term.documents + term.first, term.end - term.first, count)
        for hit in range(found):
            frequencies[hit] = term.frequencies[term.first + frequencies[hit]]
        return found
    if term.is_rounded or not is_unpacked(space, term):
        largest = LARGE_COUNT
    elif term.unpacked == SPREAD:
        counts += -space.low
        for index in range(count):
            tf = counts[wanted[index]]
            hits[found], frequencies[found], largest = index, tf, max(largest, tf)
            found += tf > 0
    else:
        found = locate_candidates(space, term.unpacked_documents, term.unpacked, count)
        for hit in range(found):
            frequencies[hit] = counts[frequencies[hit]]
            largest = max(largest, frequencies[hit])
    space.was_probed = largest == LARGE_COUNT
    if space.was_probed:
        return probe(cursor_at_window(space, term), wanted, count, hits, frequencies, space.positions.block)
    return found


@helper
def drop_hits(space: Workspace, count: int, found: int) -> int:
    """Remove the hits from the candidates, and return how many are left."""
    if not found:
        return count
    candidates, bounds, scores, kept = space.candidates, space.candidate_bounds, space.scores, 0
    for hit in range(found):
        candidates[space.hits[hit]] = -1
    for at in range(count):
        candidates[kept], bounds[kept], scores[kept] = candidates[at], bounds[at], scores[at]
        kept += candidates[kept] >= 0
    return kept


@inline
def read_postings(space: Workspace, term: TermList) -> tuple[Ints, Ints, int]:
    """Return all the list's documents in the window, their frequencies and their number."""
    if not term.is_packed:
        return term.documents + term.first, term.frequencies + term.first, term.end - term.first
    first, end = read_range(cursor_at_window(space, term), space.low, space.high, space.documents, space.frequencies)
    return space.documents + first, space.frequencies + first, end - first


@inline
def all_occurrences(space: Workspace, term: TermList) -> tuple[Longs, int]:
    """Return all the term's occurrences in the window, and their number."""
    if not term.is_packed:
        first = lower_bound(term.occurrences, 0, term.occurrence_count, space.low << 32)
        end = lower_bound(term.occurrences, first, term.occurrence_count, space.high << 32)
        return term.occurrences + first, end - first
    cursor = cursor_at_window(space, term)
    out = take_longs(space, cursor.cf + OCCURRENCE_SLACK)
    return out, read_occurrences(cursor, space.low, space.high, out, space.positions)


@helper
def occurrences_in(space: Workspace, term: TermList, documents: Ints, count: int, most: int) -> tuple[Longs, int]:
    """Return the term's occurrences in these ascending documents, and their number, which is at most `most`."""
    out = take_longs(space, most + OCCURRENCE_SLACK)
    if term.is_packed:
        return out, probe_occurrences(cursor_at_window(space, term), documents, count, out, space.positions)
    (occurrences, size), end, written = all_occurrences(space, term), 0, 0
    for index in range(count):
        first = end = lower_bound(occurrences, end, size, documents[index] << 32)
        while end < size and occurrences[end] >> 32 == documents[index]:
            end += 1
        copy(out + written, occurrences + first, end - first)
        written += end - first
    return out, written
