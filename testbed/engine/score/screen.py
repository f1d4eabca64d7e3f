"""The screen finds the documents of a window that could reach a query's threshold.

Each term adds a byte from its table to the bound of each of its documents. This is MaxScore (Turtle and Flood, 1995):
once the lists that remain could not lift a new document to the cutoff, and few documents are still in the race, those
lists are only probed.
"""

from testbed.engine.score.bounds import cell_of
from testbed.engine.score.by_field import raise_hits, raise_unpacked, uses_side_list
from testbed.engine.score.impacts import column_for
from testbed.engine.score.state import QueryPlan, QueryTerm, TermList, Workspace, takes_part
from testbed.engine.score.window_lists import SPREAD, is_unpacked, look_up, unpack
from testbed.engine.score.windows import GROUP_BITS
from testbed.native.bit_operations import count_ones, shift_right, trailing_zeros
from testbed.native.buffers import Bytes
from testbed.native.jit import helper, inline
from testbed.native.lanes import (
    TABLE,
    add_looked_up,
    any_at_least,
    bytes_at_least,
    clear_line,
    look_up_sixteen,
    sums_at_least,
)

_FEW = 24  # With fewer candidates than this in a window, most runs of 256 documents have none.
_LONG_LIST = 96  # With this many postings in a window, neighbours are of nearly one class.
_SAMPLE = 8  # Candidates are counted in one line of this many.
# Probing a list for one candidate costs as much as adding this many of its postings, or of a spread list's places.
_PACKED_PROBE, _SHARED_PROBE, _SPARSE_PROBE, _SPREAD_PROBE = 20, 60, 8, 300


@inline
def _unpack_columns(space: Workspace, term: TermList) -> None:
    if not is_unpacked(space, term):
        unpack(space, term)
        if uses_side_list(space, term):
            raise_unpacked(space, term)


@helper
def _find_addends(space: Workspace, query_term: QueryTerm) -> None:
    """Look up what each posting of a sparse list adds. In a long list, 16 neighbours share the first's class."""
    term, table, classes, low, addends = query_term.list[0], query_term.table, space.classes, space.low, space.addends
    documents, counts, size = term.unpacked_documents, term.columns, term.unpacked
    if size >= _LONG_LIST:
        for at in range(0, size, 16):
            look_up_sixteen(counts + at, table + classes[documents[at] - low >> GROUP_BITS] * TABLE, addends + at)
    else:
        for at in range(size):
            addends[at] = table[classes[documents[at] - low >> GROUP_BITS] * TABLE + min(counts[at], TABLE - 1)]


@inline
def _add_spread(space: Workspace, counts: Bytes, table: Bytes) -> None:
    bounds, classes = space.bounds, space.classes
    for group in range(space.high - space.low + 63 >> GROUP_BITS):
        add_looked_up(bounds + 64 * group, counts + 64 * group, table + classes[group] * TABLE)


@inline
def _add_prior(space: Workspace, query: QueryPlan) -> bool:
    prior = space.method[0].prior[0]
    if prior.is_used:
        _add_spread(space, prior.levels + space.low, query.prior_table)
    return prior.is_used != 0


@helper
def add_list(space: Workspace, query_term: QueryTerm) -> None:
    """Add an unpacked list to the bounds."""
    term, bounds = query_term.list[0], space.bounds
    if term.unpacked == SPREAD:
        _add_spread(space, term.columns, query_term.table)
        return
    _find_addends(space, query_term)
    documents, addends, by_document = term.unpacked_documents, space.addends, bounds + -space.low
    for at in range(term.unpacked):
        total = by_document[documents[at]] + addends[at]
        by_document[documents[at]] = total | -(total >> 8)  # This stops at 255. LLVM would make a branch of `min`.


@inline
def _list_candidates(space: Workspace, listed: int, start: int) -> int:
    """Make a candidate of each bit of the listed lines. One loop serves them all, so no branch is mispredicted."""
    lines, line_bits, candidates = space.lines, space.line_bits, space.candidates
    count = at = 0
    bits = line_bits[0]
    while at < listed:
        candidates[count], count = start + lines[at] + trailing_zeros(bits), count + 1
        bits &= bits - 1
        is_done = shift_right(~bits & bits - 1, 63)
        at += is_done
        bits |= line_bits[at] & -is_done
    return count


@inline
def _note_line(space: Workspace, listed: int, line: int, bits: int) -> int:
    space.lines[listed], space.line_bits[listed] = line, bits
    return listed + (bits != 0)


@inline
def _passing(space: Workspace, line: int, cutoff: int) -> int:
    """Return a bit for each of the 64 documents from there that is allowed, and whose bound reaches the cutoff."""
    return bytes_at_least(space.bounds + line, cutoff) & space.allowed[line >> GROUP_BITS]


@helper
def collect(space: Workspace, cutoff: int, are_few: bool) -> int:
    """Make candidates of the documents whose bounds reach the cutoff."""
    bounds, low, size, listed = space.bounds, space.low, space.high - space.low, 0
    for start in range(0, size, 256):
        if not are_few or any_at_least(bounds + start, cutoff):
            for line in range(4):
                listed = _note_line(space, listed, start + 64 * line, _passing(space, start + 64 * line, cutoff))
    count = _list_candidates(space, listed, low)
    for at in range(count):
        space.candidate_bounds[at] = bounds[space.candidates[at] - low]
    return count


@helper
def clear_bounds(space: Workspace) -> None:
    bounds = space.bounds
    for line in range(0, space.high - space.low, 64):
        clear_line(bounds + line)


@helper
def _add_last_and_collect(space: Workspace, query_term: QueryTerm, cutoff: int, added: bool) -> int:
    """Do the work of `add_list`, `collect` and `clear_bounds` in one pass, for a spread list that no other follows."""
    table, classes, counts, bounds, listed = (
        query_term.table,
        space.classes,
        query_term.list[0].columns,
        space.bounds,
        0,
    )
    for group in range(space.high - space.low + 63 >> GROUP_BITS):
        sums = bounds + 64 * group if added else space.zeros
        bits = sums_at_least(sums, counts + 64 * group, table + classes[group] * TABLE, cutoff)
        if added:
            clear_line(sums)
        listed = _note_line(space, listed, 64 * group, bits & space.allowed[group])
    return _list_candidates(space, listed, space.low)


@inline
def estimate_candidates(space: Workspace, cutoff: int, sample: int) -> int:
    count = 0
    for line in range(64 * (sample >> 1), space.high - space.low, 64 * sample):
        count += count_ones(_passing(space, line, cutoff))
    return count * sample


@inline
def _sift_list(space: Workspace, query_term: QueryTerm, cutoff: int) -> int:
    """Make candidates straight from a sparse list."""
    _find_addends(space, query_term)
    documents, size, addends, listed = (
        query_term.list[0].unpacked_documents,
        query_term.list[0].unpacked,
        space.addends,
        0,
    )
    for line in range(0, size, 64):
        bits = bytes_at_least(addends + line, cutoff) & shift_right(-1, max(line + 64 - size, 0))
        listed = _note_line(space, listed, line, bits)
    count, candidates = _list_candidates(space, listed, 0), space.candidates
    bounds, allowed, low, kept = space.candidate_bounds, space.allowed, space.low, 0
    for at in range(count):
        document = documents[candidates[at]]
        candidates[kept], bounds[kept] = document, addends[candidates[at]]
        kept += allowed[document - low >> GROUP_BITS] >> (document - low & 63) & 1
    return kept


@inline
def _probe_limit(space: Workspace, term: TermList) -> float:
    """With more candidates than this, it is quicker to add the whole list."""
    size = space.high - space.low
    if term.is_rounded or not is_unpacked(space, term):
        return size * term.density / (_SHARED_PROBE if term.uses > 2 else _PACKED_PROBE)
    return size / _SPREAD_PROBE if term.unpacked == SPREAD else term.unpacked / _SPARSE_PROBE


@helper
def _probe_rest(space: Workspace, query: QueryPlan, first: int, count: int, cutoff: int) -> int:
    """Add the terms from `first` on to the candidates' bounds, and drop those that fall behind."""
    candidates, bounds, hits = space.candidates, space.candidate_bounds, space.hits
    for index in range(first, query.size):
        query_term = query.terms[index]
        if not count:
            break
        if takes_part(query_term):
            space.are_marked = False
            found = look_up(space, query_term.list[0], count)
            if uses_side_list(space, query_term.list[0]) and space.was_probed:
                raise_hits(space, query_term.list[0], found)
            for hit in range(found):
                column = column_for(query_term.list[0], space.frequencies[hit])
                bounds[hits[hit]] += query_term.table[cell_of(space, candidates[hits[hit]], column)]
        needed, kept = cutoff - query_term.later, 0
        for at in range(count):
            document, bound = candidates[at], bounds[at]
            candidates[kept], bounds[kept] = document, bound
            kept += bound >= needed
        count = kept
    return count


@inline
def _next_to_add(query: QueryPlan, index: int) -> int:
    while index < query.size and not takes_part(query.terms[index]):
        index += 1
    return index


@helper
def screen(space: Workspace, query: QueryPlan, cutoff: int) -> int:
    """Make candidates of all the documents whose bounds reach the cutoff, and return their number."""
    index = _next_to_add(query, 0)
    added = index < query.size and _add_prior(space, query)
    while index < query.size:
        query_term, following = query.terms[index], _next_to_add(query, index + 1)
        term = query_term.list[0]
        if not added and index and cutoff > query.terms[index - 1].later:
            return 0
        _unpack_columns(space, term)
        is_last = following == query.size
        needed = cutoff if is_last else cutoff - query.terms[following - 1].later
        limit = 1e9 if is_last else _probe_limit(space, query.terms[following].list[0])
        if not added and needed > 0 and term.unpacked != SPREAD:  # One list needs no array of bounds.
            count = _sift_list(space, query_term, needed)
            if count <= 3 * limit:
                return _probe_rest(space, query, following, count, cutoff)
        if is_last and term.unpacked == SPREAD and not space.method[0].finishing[0].is_used:
            return _add_last_and_collect(space, query_term, cutoff, added)
        if term.unpacked:
            add_list(space, query_term)
            added = True
        if added and needed > 0:
            expected = estimate_candidates(space, needed, _SAMPLE)
            if expected < limit:
                count = collect(space, needed, expected < _FEW)
                clear_bounds(space)
                return _probe_rest(space, query, following, count, cutoff)
        index = following
    return 0


@helper
def screen_for_best(space: Workspace, query: QueryPlan, least: int) -> tuple[int, int]:
    """Make candidates of at least that many documents with the highest bounds. Return their number and their cutoff.

    The caller clears the bounds.
    """
    postings = float(space.high - space.low) * _add_prior(space, query)
    for index in range(query.size):
        query_term = query.terms[index]
        if takes_part(query_term):
            _unpack_columns(space, query_term.list[0])
            add_list(space, query_term)
            postings += query_term.list[0].density * (space.high - space.low)
    wanted = least + least // 2 + 8
    cutoff, step, sample = 1, 128 if postings > 2 * wanted else 0, min(max(wanted // 8, 1), 2 * _SAMPLE)
    while step:
        if cutoff + step < 256 and estimate_candidates(space, cutoff + step, sample) >= wanted:
            cutoff += step
        step >>= 1
    count = collect(space, cutoff, wanted < _FEW)
    while count < least and cutoff > 1:  # The sample has misled. With too few, all the window would be weighed.
        cutoff -= 1 + (cutoff >> 4)
        count = collect(space, cutoff, wanted < _FEW)
    return count, cutoff


@helper
def count_holders(space: Workspace, query: QueryPlan) -> int:
    """Count the allowed documents that have any term of the query."""
    bounds, low, size, holders = space.bounds, space.low, space.high - space.low, 0
    for index in range(query.size):
        term = query.terms[index].list[0]
        if takes_part(query.terms[index]):
            unpack(space, term)
            documents, counts = term.unpacked_documents, term.counts
            for at in range(size if term.unpacked == SPREAD else 0):
                bounds[at] |= counts[at]
            for at in range(term.unpacked):
                bounds[documents[at] - low] = 1
    for line in range(0, size, 64):
        holders += count_ones(_passing(space, line, 1))
        clear_line(bounds + line)
    return holders
