"""The scoring kernel works on these structs: the batch's lists and queries, and one thread's workspace."""

from testbed.engine.match.boundaries import BoundaryIndex, FieldSpans
from testbed.engine.match.passages import PassageIndex
from testbed.engine.score.frequencies import CellSpace, FrequencyRule
from testbed.engine.score.main_field import MainField
from testbed.engine.score.occurrences import OccurrenceHook, Structure
from testbed.engine.score.priors import Prior
from testbed.engine.score.windows import CELLS, LARGEST_WINDOW, DocWindow, Finishing, LengthClasses
from testbed.models.calling import ModelPart, Rows
from testbed.native.buffers import (
    B,
    Buffer,
    Bytes,
    Doubles,
    Floats,
    Ints,
    Longs,
    as_doubles,
    as_floats,
    as_ints,
    as_longs,
    item_bytes,
    limit_buffer,
    view_like,
)
from testbed.native.jit import inline
from testbed.native.lanes import TABLE
from testbed.native.structs import Float32, Int32, Struct, room
from testbed.storage.positions import PositionSpace
from testbed.storage.postings import SLACK, PostingCursor

PER_DOCUMENT = LARGEST_WINDOW + SLACK  # This is room for a value for each document of a window.
SHARED_BYTES = 48 << 20


class TermList(Struct):
    """It holds the postings of one term of the batch, which all the queries that have the term share."""

    node: int
    statistics: Doubles  # The model sees these: cf, df and max tf.
    cursors: Buffer[PostingCursor]  # A packed list has one for each segment.
    side: Buffer[PostingCursor]  # This is for its side list in the current segment.
    side_block: Int32  # These are where the window starts in that. The block is -1 until it is opened.
    side_offset: Int32
    is_packed: Int32
    uses: Int32
    # A list that is not packed is these arrays. It has either frequencies or, for positional scoring, occurrences too.
    documents: Ints
    frequencies: Ints
    occurrences: Longs
    size: Int32
    max_tf: Int32
    occurrence_count: int
    # `impacts.py` fills these in for term vectors. For counts of words, they are zero.
    is_rounded: Int32  # Its bytes are not its weights.
    byte_scale: Float32
    column_scale: Int32
    # `bounds.py` fills these in when the list is first screened.
    bounds: Floats
    has_table: Int32  # There is room for them.
    has_bounds: Int32
    is_positive: Int32
    # The rest describes the current window. Each `..._at` is the visit for which what follows it holds.
    density: Float32
    entered_at: Int32
    first: Int32  # These are a packed list's block and offset, or the window's part of the arrays.
    end: Int32
    unpacked_at: Int32
    unpacked: Int32  # This is the number of postings, or SPREAD.
    unpacked_documents: Ints
    counts: Bytes
    columns: Bytes  # The screen reads these, which for counts of words are the counts.
    weighed_at: Int32
    weighed: Int32
    weighed_documents: Ints
    weights: Floats


class QueryTerm(Struct):
    """This is one term of one query. With proximity, a word has a second for its occurrences near the others."""

    list: Buffer[TermList]
    query: Int32
    node: Int32
    exact_weight: float
    weight: Float32
    near_weight: Float32  # A word has the weight of its second term here.
    word: Int32  # That second term has the index of its word here. Any other has -1.
    number: Int32  # A joint method numbers the query's words in their own order. Any other term has -1.
    is_word: Int32  # It has such a second term.
    later: Int32  # The later terms of the query add at most this to a document's bound.
    table: Bytes
    hook_bounds: Floats  # A word has these for the `positions` hook, at its weight in the query.
    # Positional scoring keeps the candidates that hold the term, its occurrences there, and what it adds to them.
    hit_documents: Ints
    hit_counts: Ints
    hit_bounds: Floats
    hit_count: int
    occurrences: Longs
    occurrence_weights: Floats
    units: Ints
    occurrence_count: int
    matches: Longs  # The `positions` hook sees these of the occurrences.
    match_count: int
    documents: Ints
    tf: Floats
    weights: Floats
    count: int
    # These two are left from the first document of the last call of the model. An explanation reads them.
    last_tf: Float32
    last_weight: Float32


class QueryPlan(Struct):
    terms: Buffer[QueryTerm]  # They are in the order in which they are added.
    size: int
    total: float  # This is the sum of the query's weights.
    selection: Ints
    selected: int  # Only these documents are ranked, unless this is -1. A conjunction lists none, and has 0.
    clauses: Ints  # These are a conjunction's nodes. The first are `required`, and the rest are excluded.
    clause_count: int
    required: int
    words: int  # This many terms have a number.
    has_proximity: int
    is_joint: int  # Its words are weighed together, so no list is weighed by itself.
    offset: float  # The screen's tables leave out this much of a score,
    offset_size: float  # which has parts of up to this size.
    prior_table: Bytes
    bonus_documents: Ints  # The `positions` hook has given these their values.
    bonuses: Floats
    bonus_count: int
    screens: int
    reads_whole_lists: int
    scaled_for: float  # The tables were made for this threshold, or this is NaN.


class ScorerSetup(Struct):
    """It says how the batch is scored."""

    weight: Buffer[ModelPart]
    bound: Buffer[ModelPart]  # This is monotone, and it may be the weight itself.
    is_bounded: int
    is_monotone: int  # Some of a term's occurrences never weigh more than all of them.
    is_weighted: int  # The documents are term vectors,
    is_fractional: int  # and some weight is not whole.
    is_positional: int  # A tf is not a plain count.
    rule: Buffer[FrequencyRule]
    main_field: Buffer[MainField]
    has_joint_hook: int  # A hook of the model sees the query's other words.
    has_proximity: int
    near: Buffer[OccurrenceHook]
    units: Buffer[BoundaryIndex]  # Proximity is within these.
    proximity_weight: float
    has_positions_hook: int
    positions: Buffer[ModelPart]
    coordinates: int  # There is a bit for each coordinate that it reads.
    structure: Buffer[Structure]
    slots: Longs  # These are the documents' first slots.
    spans: Buffer[FieldSpans]
    hook_limit: float  # The hook gives no more than this, plus `hook_bound` for each word if there is one.
    has_hook_bound: int
    hook_bound: Buffer[ModelPart]
    has_decay: int  # That bound falls with the distances between the matches, as this table says.
    nearness: Longs
    prior: Buffer[Prior]
    passages: Buffer[PassageIndex]
    windows: Buffer[DocWindow]
    window_count: int
    classes: Buffer[LengthClasses]
    finishing: Buffer[Finishing]
    docno_ranks: Ints  # A document that is deleted or filtered out has -1 here, and no bit in `allowed`.
    allowed: Longs


class Workspace(Struct):
    """It holds one thread's state while that scores."""

    method: Buffer[ScorerSetup]
    rows: Buffer[Rows]
    lists: Buffer[TermList]
    list_count: int
    queries: Buffer[QueryPlan]
    query_count: int
    terms: Buffer[QueryTerm]  # These are all the queries' terms, end to end.
    term_count: int
    failed_node: int
    is_dirty: int  # A kernel was stopped before it had cleared `bounds` and `sums`.
    is_new: int  # The batch has been laid out, and nothing of it scored.
    segment: int
    low: int
    high: int
    share: float  # The window has this share of the documents that compete for a top.
    classes: Bytes  # These are the classes of the window's groups.
    allowed: Longs
    window_visit: int
    query_visit: int
    # The arena starts with what queries share in a window, and then has the batch. The rest is for one query's visit.
    arena: Bytes
    arena_bytes: int
    shared_end: int
    private_start: int
    private_end: int
    bounds: Bytes = room(PER_DOCUMENT)  # These are zero between queries.
    sums: Floats = room(PER_DOCUMENT)  # These are ABSENT between queries.
    addends: Bytes = room(PER_DOCUMENT)  # These are what a sparse list's postings add to the bounds.
    # A line is 64 documents. Those that have candidates are listed, each with a bit for each candidate.
    lines: Ints = room(PER_DOCUMENT // 64)
    line_bits: Longs = room(PER_DOCUMENT // 64)
    # Candidates are ascending documents, each with a bound while it is screened and a score when it is weighed.
    candidates: Ints = room(PER_DOCUMENT)
    candidate_bounds: Ints = room(PER_DOCUMENT)
    scores: Floats = room(PER_DOCUMENT)
    # If `are_marked`, each candidate has a bit in `marks` and its index in `slots`, by its place in the window.
    are_marked: int
    marks: Longs = room(PER_DOCUMENT // 64)
    slots: Ints = room(PER_DOCUMENT)
    seeds: Ints = room(PER_DOCUMENT)
    # Looking a term up in the candidates gives hits, which are their indexes, with these.
    was_probed: int  # The frequencies came from the packed list, and not from its unpacked counts.
    hits: Ints = room(PER_DOCUMENT)
    frequencies: Ints = room(PER_DOCUMENT)
    documents: Ints = room(PER_DOCUMENT)
    tf: Floats = room(PER_DOCUMENT)
    weights: Floats = room(PER_DOCUMENT)
    # Positional scoring has these four for each document of the window.
    upper: Floats = room(PER_DOCUMENT)
    bonus: Floats = room(PER_DOCUMENT)
    unscaled: Floats = room(PER_DOCUMENT)
    standing: Bytes = room(PER_DOCUMENT)
    passage_sums: Floats
    touched: Bytes
    best_passage: int  # These two are left for an explanation.
    last_bonus: float
    cell_tf: Floats = room(CELLS)
    row: Floats = room(TABLE)
    zeros: Bytes = room(64)
    positions: PositionSpace
    cells: CellSpace


class OutOfRoomError(Exception):
    """The arena is too small. The batch is then scored again with a larger one."""


@inline
def takes_part(query_term: QueryTerm) -> bool:
    return query_term.word < 0 and query_term.list[0].density > 0


@inline
def can_share(space: Workspace, size: int) -> bool:
    return space.shared_end + size + 1024 <= SHARED_BYTES


@inline
def take_bytes(space: Workspace, count: int, shared: bool) -> Bytes:
    start, size = space.shared_end if shared else space.private_end, count + 63 & -64
    if shared:
        space.shared_end = start + size
    elif start + size > space.arena_bytes:
        raise OutOfRoomError
    else:
        space.private_end = start + size
    return limit_buffer(space.arena + start, size)


@inline
def take_ints(space: Workspace, count: int, shared: bool) -> Ints:
    return as_ints(take_bytes(space, 4 * count, shared))


@inline
def take_floats(space: Workspace, count: int, shared: bool) -> Floats:
    return as_floats(take_bytes(space, 4 * count, shared))


@inline
def take_longs(space: Workspace, count: int) -> Longs:
    return as_longs(take_bytes(space, 8 * count, False))


@inline
def take_doubles(space: Workspace, count: int) -> Doubles:
    return as_doubles(take_bytes(space, 8 * count, False))


@inline
def take_like(space: Workspace, sample: B, count: int) -> B:
    return view_like(take_bytes(space, item_bytes(sample) * count, False), sample)
