"""A term's postings and its side list give its frequencies by field. Only postings in the side list need positions."""

from testbed.engine.score.frequencies import keep_positive, sum_by_document, weigh_occurrences
from testbed.engine.score.state import TermList, Workspace, take_floats, take_ints
from testbed.engine.score.window_lists import SPREAD, locate, occurrences_in
from testbed.engine.score.windows import GROUP_BITS
from testbed.models.calling import ROWS, WeightError, weigh
from testbed.native.buffers import Floats, Ints
from testbed.native.casts import float32
from testbed.native.jit import helper, inline
from testbed.native.lanes import TABLE
from testbed.storage.postings import PostingCursor, probe, read_range, seek
from testbed.storage.side_lists import open_side_list


@inline
def uses_side_list(space: Workspace, term: TermList) -> bool:
    return space.method[0].main_field[0].is_used != 0 and term.is_packed != 0


@helper
def _side_cursor(space: Workspace, term: TermList) -> PostingCursor:
    """Return the cursor of the term's side list, put where the window starts."""
    side = term.side[0]
    if term.side_block < 0:
        open_side_list(term.cursors + space.segment, term.side)
    else:
        side.block, side.offset = term.side_block, term.side_offset
    if side.df:
        seek(side, space.low)
    term.side_block, term.side_offset = side.block, side.offset
    return side


@inline
def _raise_column(space: Workspace, document: int, count: int, minor: int) -> int:
    """Return a column of the tables that bounds `count` occurrences, of which `minor` are outside the main field."""
    main, rule = space.method[0].main_field[0], space.method[0].rule[0]
    if count >= TABLE - 1 or (rule.by_hook and minor > 1):
        return max(count, TABLE - 1)
    row = main.grid + space.classes[document - space.low >> GROUP_BITS] * TABLE
    tf = (row[count - minor] + (main.minor_worth[document] if rule.by_hook else minor * rule.most)) * (1 + 1e-6)
    column = 1
    for each in range(1, TABLE - 1):
        column += row[each] < tf
    return max(column, count)


@helper
def raise_unpacked(space: Workspace, term: TermList) -> None:
    """Turn the counts of a list that has just been unpacked into columns. No count falls."""
    side, counts, places = _side_cursor(space, term), term.counts, space.frequencies
    if not side.df:
        return
    scratch, most = space.private_end, min(side.df, space.high - space.low) + 512
    documents, minor = take_ints(space, most, False), take_ints(space, most, False)
    first, end = read_range(side, space.low, space.high, documents, minor)
    documents, minor, size = documents + first, minor + first, end - first
    if term.unpacked == SPREAD:
        for at in range(size):
            places[at] = documents[at] - space.low
    else:
        locate(term.unpacked_documents, term.unpacked, documents, size, space.hits, places)
    for at in range(size):
        counts[places[at]] = _raise_column(space, documents[at], counts[places[at]], minor[at])
    space.private_end = scratch


@inline
def _probe_side(space: Workspace, term: TermList, documents: Ints, count: int) -> tuple[Ints, Ints, int]:
    """Return the indexes of those documents that are in the side list, their counts there, and their number."""
    side = _side_cursor(space, term)
    places, minor = take_ints(space, count + 1, False), take_ints(space, count + 1, False)
    return places, minor, probe(side, documents, count, places, minor, space.positions.block) if side.df else 0


@helper
def raise_hits(space: Workspace, term: TermList, found: int) -> None:
    """Turn the counts that `look_up` has probed for into columns."""
    scratch, documents, counts = space.private_end, space.documents, space.frequencies
    for hit in range(found):
        documents[hit] = space.candidates[space.hits[hit]]
    places, minor, size = _probe_side(space, term, documents, found)
    for at in range(size):
        counts[places[at]] = _raise_column(space, documents[places[at]], counts[places[at]], minor[at])
    space.private_end = scratch


@inline
def _weigh_main_field(space: Workspace, documents: Ints, counts: Floats, count: int, tf: Floats) -> None:
    rule, main, rows = space.method[0].rule[0], space.method[0].main_field[0], space.rows[0]
    field, cells = main.fields[space.segment], space.cells.fields
    weight = rule.field_weights[field]
    if not rule.by_hook:
        for at in range(count):
            tf[at] = counts[at] * float32(weight)
        return
    for first in range(0, count, ROWS):
        size, mean = min(count - first, ROWS), rule.field_means[field]
        for at in range(size):
            cell = cells[at]
            cell.weight, cell.mean_length, cell.length = weight, mean, main.lengths[documents[first + at]]
        rows.fields = cells
        if not weigh(rule.hook[0], rows, documents + first, counts + first, size, tf + first):
            raise WeightError("field_frequency")


@helper
def frequencies_by_field(space: Workspace, term: TermList, given: tuple[Ints, Ints, int], out: Ints) -> int:
    """Take ascending documents that hold the term, with their counts or columns, which are overwritten.

    Write those whose tf is positive to `out`, in no order, and their tf to `space.tf`. Return their number.
    """
    (documents, counts, count), scratch, rule = given, space.private_end, space.method[0].rule[0]
    space.rows[0].term, space.failed_node = term.statistics, term.node
    places, _, size = _probe_side(space, term, documents, count)
    mixed, plain_counts, total, plain = take_ints(space, size, False), take_floats(space, count, False), 0, 0
    for at in range(size):
        mixed[at], total, counts[places[at]] = documents[places[at]], total + counts[places[at]], 0
    for at in range(count):
        out[plain], plain_counts[plain] = documents[at], counts[at]
        plain += counts[at] > 0
    _weigh_main_field(space, out, plain_counts, plain, space.tf)
    found = plain if rule.all_count else keep_positive(out, space.tf, plain)
    if size:
        occurrences, total = occurrences_in(space, term, mixed, size, total)
        weights, spare = take_floats(space, total, False), take_ints(space, total, False)
        room, each = (space.rows[0], space.cells, spare), (occurrences, occurrences, weights, total)
        weigh_occurrences(rule, room, occurrences, total, weights)
        found += sum_by_document(rule, each, (out + found, space.tf + found), room)
    space.private_end = scratch
    return found
