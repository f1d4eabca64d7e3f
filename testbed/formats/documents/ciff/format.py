"""Each rank keeps the postings of its own range of a CIFF file's documents, and gives them as term vectors."""

import tempfile
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from testbed.formats.documents.batch import DocumentBatch, TermVectors
from testbed.formats.documents.ciff.analysis import SAMPLE, infer_analysis, stated_analysis
from testbed.formats.documents.ciff.messages import MessageStream
from testbed.formats.documents.ciff.spill import Spill
from testbed.formats.documents.format import Format
from testbed.formats.documents.sources import Share
from testbed.inputs import PathLike
from testbed.strings import PADDING, Strings, join_strings, offsets_of, pack
from testbed.text.vocabulary import WordTable

# These are the field numbers of the header, of a list and of a document.
_VERSION, _LISTS, _DOCUMENTS, _ALL_LISTS, _ALL_DOCUMENTS, _DESCRIPTION = 1, 2, 3, 4, 5, 8
_TERM, _DF = 1, 2
_NUMBER, _DOCNO, _LENGTH = 1, 2, 3
_WHOLE = Share(0, 0, 1, 1, False)
_MOST = (1 << 31) - 1


class _ListTerms(NamedTuple):
    """List i has the term text[starts[i]:ends[i]], which is empty if no query could name it."""

    text: np.ndarray
    starts: np.ndarray
    ends: np.ndarray


def _by_message(count: int, first: int, found: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """Return a field's value in each of some messages. One that leaves it out has zero."""
    values = np.zeros(count, np.int64)
    for messages, own in found:
        values[messages - first] = own
    return values


def _texts_by_message(count: int, first: int, found: list[tuple[np.ndarray, Strings]]) -> tuple[Strings, np.ndarray]:
    """Return a field's texts, the first of which is empty, and the number of each message's."""
    texts = join_strings([Strings(np.zeros(0, np.uint8), np.zeros(2, np.int64)), *(own for _, own in found)])
    messages = np.concatenate([np.zeros(0, np.int64), *(messages for messages, _ in found)])
    return texts, _by_message(count, first, [(messages, np.arange(1, texts.size))])


class Ciff(Format):
    def read(self, size: int, share: Share = _WHOLE, scratch: PathLike | None = None) -> Iterator[DocumentBatch]:
        self._messages = MessageStream(self.stream.file, self.stream.path, size)
        lists, documents, limit, description = self._read_header()
        low = documents * share.start // share.length
        high = documents * share.stop // share.length if share.stop < share.length else limit
        self._messages.keep_documents(low, high, limit)
        with tempfile.TemporaryFile(dir=scratch) as file:
            spill = Spill(file, high - low, size // 2)
            terms = self._read_lists(lists, spill, description)
            numbers, docnos, lengths = self._read_documents(1 + lists + documents, low, high, limit)
            self._messages.check_end()
            for start, end, rows in spill.by_document(numbers):
                if not np.isin(rows[:, 0], numbers[start:end]).all():
                    raise self._messages.error("a posting's document has no record")
                vectors = _vectors_of(rows, numbers[start:end], terms, lengths[start:end])
                no_pieces = np.zeros(PADDING, np.uint8), np.zeros((0, 3), np.int64), np.zeros(end - start + 1, np.int64)
                names = [
                    docno.decode(errors="backslashreplace").encode() for docno in docnos.between(start, end).tolist()
                ]
                yield DocumentBatch(*no_pieces, [], names, 0, low + numbers[start:end], vectors=vectors)

    def read_to_deal(self, size: int, scratch: PathLike | None) -> Iterator[DocumentBatch]:
        """Yield all the documents, in batches that carry their own terms and not the whole file's."""
        for batch in self.read(size, _WHOLE, scratch):
            vectors = batch.vectors
            assert vectors
            starts, rows, terms = np.unique(vectors.starts, return_index=True, return_inverse=True)
            text, bounds = pack(vectors.text, starts, vectors.ends[rows] - starts)
            bounds = bounds.astype(np.int32)
            yield batch._replace(vectors=vectors._replace(text=text, starts=bounds[terms], ends=bounds[terms + 1]))

    def _read_header(self) -> tuple[int, int, int, str]:
        """Return the counts of lists and of documents, a number above every document's, and the description."""
        blocks = list(self._messages.read_to(1))
        version, lists, documents, all_lists, all_documents = (
            int(_by_message(1, 0, [block.numbers(field) for block in blocks])[0])
            for field in (_VERSION, _LISTS, _DOCUMENTS, _ALL_LISTS, _ALL_DOCUMENTS)
        )
        if version not in (0, 1) or not (0 <= lists < _MOST and 0 <= documents <= _MOST):
            raise self._messages.error("it does not start with a header of version 1")
        if lists < all_lists:
            self.context.report.notices.add(
                f"{self.stream.path} has only {lists:,} of its collection's {all_lists:,} terms. Other words will "
                "match nothing, and feedback and similarity will see only these."
            )
        description = b"".join(text for block in blocks for text in block.texts(_DESCRIPTION)[1].tolist())
        # An export from a database may count from 1, and leave out the empty documents.
        return lists, documents, min(max(documents, all_documents) + 1, _MOST), description.decode(errors="replace")

    def _read_lists(self, count: int, spill: Spill, description: str) -> _ListTerms:
        found, frequencies = [], []
        for block in self._messages.read_to(1 + count):
            found.append(block.texts(_TERM))
            frequencies.append(block.numbers(_DF))
            spill.add(block.postings)
        texts, numbers = _texts_by_message(count, 1, found)
        terms = self._check_terms(texts, numbers)
        stated = stated_analysis(description)
        commonest = numbers[np.argsort(-_by_message(count, 1, frequencies), kind="stable")[:SAMPLE]]
        self.context.report.analyses.add((stated or infer_analysis(texts.take(commonest).decode()), bool(stated)))
        return terms

    def _check_terms(self, texts: Strings, numbers: np.ndarray) -> _ListTerms:
        text = texts.text[: texts.starts[-1]]
        if len(text) > _MOST:
            raise self._messages.error("its terms take more than the limit of 2 GiB")
        is_cut = (texts.text[texts.starts] & 0xC0 == 0x80).any()
        if is_cut or text.tobytes().decode(errors="replace").encode() != text.tobytes():
            raise self._messages.error("a term is not UTF-8")
        sizes = np.diff(texts.starts)
        sizes[texts.starts.searchsorted(np.flatnonzero((text == 0) | (text == ord("\n"))), "right") - 1] = 0
        starts, ends = texts.starts[numbers].astype(np.int32), (texts.starts[:-1] + sizes)[numbers].astype(np.int32)
        if len(named := np.flatnonzero(starts < ends)) < len(numbers):
            self.context.report.notices.add("Terms that are empty, or have a newline or NUL in them, are left out.")
        if (again := WordTable().number(texts.text, starts[named], ends[named]) != np.arange(len(named))).any():
            raise self._messages.error(
                f"the term {texts.at(numbers[named[again.argmax()]]).decode()!r:.60} comes twice"
            )
        return _ListTerms(texts.text, starts, ends)

    def _read_documents(self, last: int, low: int, high: int, limit: int) -> tuple[np.ndarray, Strings, np.ndarray]:
        """Return the ascending numbers, less `low`, of the documents low:high, with their docnos and lengths."""
        docnos, kept = [], [np.zeros((2, 0), np.int64)]
        for block in self._messages.read_to(last):
            span = len(block.messages), block.messages.start
            both = np.stack([_by_message(*span, [block.numbers(field)]) for field in (_NUMBER, _LENGTH)])
            if (both < 0).any() or (both[0] >= limit).any():
                raise self._messages.error("a document's number is out of range, or its length is negative")
            texts, places = _texts_by_message(*span, [block.texts(_DOCNO)])
            own = (low <= both[0]) & (both[0] < high)
            docnos.append(texts.take(places[own]))
            kept.append(both[:, own])
        numbers, lengths = np.hstack(kept)
        order = numbers.argsort(kind="stable")
        if (np.diff(numbers[order]) == 0).any():
            raise self._messages.error("two documents have the same number")
        return numbers[order] - low, join_strings(docnos).take(order), lengths[order]


def _vectors_of(rows: np.ndarray, documents: np.ndarray, terms: _ListTerms, lengths: np.ndarray) -> TermVectors:
    """A document that has terms but no length takes the sum of its frequencies."""
    starts, ends = terms.starts.take(rows[:, 1]), terms.ends.take(rows[:, 1])
    if not (named := starts < ends).all():
        rows, starts, ends = rows[named], starts[named], ends[named]
    bounds = np.append(rows[:, 0].searchsorted(documents), len(rows))
    lengths = np.where(lengths > 0, lengths, np.diff(offsets_of(rows[:, 2])[bounds]))
    weights = rows[:, 2].astype(np.float32)
    return TermVectors(terms.text, starts, ends, weights, np.diff(bounds), lengths.astype(np.float32))
