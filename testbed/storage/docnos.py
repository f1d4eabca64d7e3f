"""A partition's docnos are stored in byte order.

docnos         each docno, front-coded
docno_offsets  for each group of 16 docnos, its offset in docnos          int32
docno_ranks    for each document, the place of its docno in that order    the smallest unsigned type
docno_size     the total length of the docnos, and the greatest           2 × int64
"""

from collections.abc import Callable

import numpy as np

from testbed.native.buffers import bytes_of, ints_of, longs_of
from testbed.native.jit import kernel
from testbed.storage.bits import distance, narrow
from testbed.storage.front_coding import GROUP, MOST_HEADER_BYTES, read_string, write_string
from testbed.strings import PADDING, Strings


@kernel
def _write(docnos: Strings, coded: np.ndarray, offsets: np.ndarray) -> int:
    start = out = bytes_of(coded)
    for rank in range(len(docnos.starts) - 1):
        if rank % GROUP == 0:
            offsets[rank // GROUP] = distance(start, out)
        out = write_string(out, docnos, rank)
    return distance(start, out)


def write_docnos(in_order: Strings, ranks: np.ndarray) -> dict[str, np.ndarray]:
    """Return the arrays for these sorted docnos. Document i has the one at ranks[i]."""
    lengths = np.diff(in_order.starts)
    coded = np.empty(lengths.sum() + MOST_HEADER_BYTES * in_order.size, np.uint8)
    offsets = np.empty(-(-in_order.size // GROUP), np.int32)
    return {
        "docnos": np.pad(coded[: _write(in_order, coded, offsets)], (0, 8)),  # They are read eight bytes at a time.
        "docno_offsets": offsets,
        "docno_ranks": narrow(ranks),
        "docno_size": np.array([lengths.sum(), lengths.max()], np.int64),
    }


@kernel
def _read(coded: np.ndarray, offsets: np.ndarray, ranks: np.ndarray, out: Strings) -> None:
    at, starts = bytes_of(coded), longs_of(out.starts)
    length, last = 0, -GROUP  # The docno of rank `last` has just been decoded, and has this length.
    for index in range(len(ranks)):
        rank, step = ints_of(ranks)[index], length
        if rank // GROUP != last // GROUP or rank <= last:
            at, length, last = bytes_of(coded) + offsets[rank // GROUP], 0, rank - rank % GROUP - 1
        for _ in range(rank - last):
            length, at = read_string(at, bytes_of(out.text) + starts[index], length, step)
            step = 0
        starts[index + 1], last = starts[index] + length, rank


def read_docnos(array: Callable[[str], np.ndarray], ranks: np.ndarray) -> Strings:
    """Decode the docnos at these distinct places in the order. `array` gives a partition's arrays by their names."""
    total, longest = array("docno_size").tolist()
    text = np.zeros(min(total, longest * len(ranks)) + longest + PADDING, np.uint8)
    docnos = Strings(text, np.zeros(len(ranks) + 1, np.int64))
    _read(array("docnos"), array("docno_offsets"), ranks.astype(np.int32, copy=False), docnos)
    return docnos
