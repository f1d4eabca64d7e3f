"""The arrays of format 1 that differ from those of format 2 are converted as a partition is read.

lexicon        for each term: length, bytes, df, cf - df, max tf, bytes of postings, bytes of positions (varints)
term_count     the number of terms (int64)
docnos         the docnos end to end; the documents are in their order
docno_starts   the offset of each, and of the end (uint32)
"""

import numpy as np

from testbed.native.buffers import bytes_of, copy
from testbed.native.jit import kernel
from testbed.storage.bits import read_varint
from testbed.storage.container import Container
from testbed.storage.docnos import write_docnos
from testbed.storage.lexicon import COUNTS
from testbed.storage.lexicon_writer import write_lexicon
from testbed.strings import PADDING, Strings


@kernel
def _read_lexicon(lexicon: np.ndarray, terms: Strings, counts: np.ndarray) -> None:
    at = bytes_of(lexicon)
    for term in range(len(counts)):
        length, at = read_varint(at)
        copy(bytes_of(terms.text) + terms.starts[term], at, length)
        terms.starts[term + 1] = terms.starts[term] + length
        at += length
        for field in range(COUNTS):
            counts[term, field], at = read_varint(at)
        counts[term, 1] += counts[term, 0]


def convert(container: Container, name: str) -> dict[str, np.ndarray]:
    """Return the named array in the present format, with the others that are made along with it."""
    if name.startswith("lexicon"):
        lexicon, [count] = container["lexicon"], container["term_count"]
        terms = Strings(np.empty(len(lexicon) + PADDING, np.uint8), np.zeros(count + 1, np.int64))
        counts = np.empty((count, COUNTS), np.int64)
        _read_lexicon(lexicon, terms, counts)
        return write_lexicon(terms, counts)
    if name.startswith("docno"):
        docnos = Strings(np.pad(container["docnos"], (0, PADDING)), container["docno_starts"].astype(np.int64))
        return write_docnos(docnos, np.arange(docnos.size))
    return {name: container[name]}
