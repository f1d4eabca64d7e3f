"""A result shows its best sentence or passage. The engine's own matches are traced back to the stored text."""

import re
from bisect import bisect, bisect_left
from collections import defaultdict
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

import numpy as np

from testbed.engine.match.list_reader import DocRange
from testbed.engine.match.matcher import Matcher
from testbed.query.tree import Node, Phrase, is_one_word
from testbed.storage.texts import FieldTexts
from testbed.text.words import SENTENCE, find_words, pad_text

_MOST_WORDS, _LEAD_IN = 60, 15  # A longer sentence is cut to this many words, a few of them before the first match.
_MOST_PASSAGE_WORDS = 300
_BETWEEN_FIELDS = " | "
_OPENING, _CLOSING = re.compile(r"[\"'“‘«(\[$£€¿¡]*$"), re.compile(r"(['’]s)?[^\s\w]{0,4}")


class Excerpt(NamedTuple):
    text: str
    marks: list[tuple[int, int]]  # Each text[start:end] is a match.

    def split(self) -> list[str]:
        """Cut the text into pieces, of which every second one is a match."""
        return [self.text[start:end] for start, end in pairwise([0, *chain(*self.marks), len(self.text)])]

    def marked(self, before: str = "**", after: str = "**") -> str:
        return "".join(f"{before}{piece}{after}" if number % 2 else piece for number, piece in enumerate(self.split()))


def _matched_occurrences(matcher: Matcher, node: Node, scope: DocRange) -> set[int]:
    """Return the occurrences of the words that make the node's matches. A window's leave out those between them."""
    spans = matcher.spans(node, scope)
    if is_one_word(node):
        return set(spans.starts.tolist())
    bounds = zip(spans.starts.tolist(), spans.ends.tolist(), strict=True)
    covered = {occurrence for start, end in bounds for occurrence in range(start, end + 1)}
    if not covered or isinstance(node, str | Phrase):
        return covered
    return covered & set().union(*(_matched_occurrences(matcher, part, scope) for part in node.parts))


class _ScannedText:
    """It has the stored fields of some documents end to end, scanned as they were for the index.

    Pieces, sentences and words are each numbered through all the documents.
    """

    def __init__(self, documents: dict[int, FieldTexts], legacy: bool) -> None:
        pieces = [(document, *field) for document, fields in documents.items() for field in fields]
        contents = [text.encode() for _, _, text in pieces]
        self._content, self._bounds = b"".join(contents), [0, *accumulate(map(len, contents))]
        words = find_words(
            pad_text(self._content), np.array([*pairwise(self._bounds)], np.int64).reshape(-1, 2), legacy
        )
        self._starts, self._ends, self._first_word = words.starts.data, words.ends.data, words.first_word.tolist()
        self._openers = [*(words.breaks >= SENTENCE).nonzero()[0].tolist(), len(words.starts)]
        self.pieces = [(document, name == "title") for document, name, _ in pieces]
        self._first_occurrences = []
        slots = dict.fromkeys(documents, 0)
        for (document, _), (start, end) in zip(self.pieces, pairwise(self._first_word), strict=True):
            self._first_occurrences.append(document << 32 | slots[document] + 1)  # A field opens with an empty slot.
            slots[document] += end - start + (start < end)

    def word_at(self, occurrence: int) -> int:
        piece = bisect(self._first_occurrences, occurrence) - 1
        return self._first_word[piece] + occurrence - self._first_occurrences[piece]

    def sentence_of(self, word: int) -> int:
        return bisect(self._openers, word) - 1

    def piece_of(self, sentence: int) -> int:
        return bisect(self._first_word, self._openers[sentence]) - 1

    def first_sentences(self) -> list[int]:
        """Return the first sentence of each piece that has words."""
        return [self.sentence_of(start) for start, end in pairwise(self._first_word) if start < end]

    def _between(self, start: int, end: int) -> str:
        """Return some of the text, with one space for each run of white space. The dots keep those at its ends."""
        return " ".join(f".{self._content[start:end].decode()}.".split())[1:-1]

    def sentence(self, sentence: int, marked: list[int]) -> Excerpt:
        """Cut out a sentence. The words to mark are in ascending order."""
        return self._excerpt(self._openers[sentence], self._openers[sentence + 1], marked, _MOST_WORDS)

    def passage(self, document: int, words: range, marked: list[int]) -> Excerpt:
        """Cut out these words of a document, which are counted from 0."""
        first = self._first_word[bisect_left(self._first_occurrences, document << 32)]
        return self._excerpt(first + words.start, first + words.stop, marked, _MOST_PASSAGE_WORDS)

    def _excerpt(self, opens: int, closes: int, marked: list[int], most: int) -> Excerpt:
        marked = marked[bisect_left(marked, opens) : bisect_left(marked, closes)]
        first = max(opens, min((marked[0] if marked else opens) - _LEAD_IN, closes - most))
        end = min(closes, first + most)
        cuts = self._first_word[bisect(self._first_word, first) : bisect_left(self._first_word, end)]
        excerpt = Excerpt("… " * (first > opens), [])
        for start, stop in pairwise(dict.fromkeys([first, *cuts, end])):
            text, marks = excerpt.text + _BETWEEN_FIELDS * (start > first), excerpt.marks
            excerpt = self._extend(Excerpt(text, marks), start, stop, marked)
        return excerpt._replace(text=excerpt.text + " …" * (end < closes))

    def _extend(self, excerpt: Excerpt, first: int, end: int, marked: list[int]) -> Excerpt:
        """Append the words first:end, which are all in one piece."""
        starts, ends, piece, done = self._starts, self._ends, bisect(self._first_word, first) - 1, self._starts[first]
        before = self._between(max(self._bounds[piece], ends[first - 1] if first else 0), done)
        text = excerpt.text + _OPENING.findall(before[-3:])[0]
        marks: list[tuple[int, int]] = []
        for word in marked[bisect_left(marked, first) : bisect_left(marked, end)]:
            gap = self._between(done, starts[word])
            start = marks.pop()[0] if marks and gap in ("", " ") else len(text) + len(gap)
            text, done = text + gap + self._content[starts[word] : ends[word]].decode(), ends[word]
            marks.append((start, len(text)))
        closing = _CLOSING.match(self._between(ends[end - 1], min([self._bounds[piece + 1], *starts[end : end + 1]])))
        text += self._between(done, ends[end - 1]) + (closing[0] if closing else "")
        return Excerpt(text, excerpt.marks + marks)


class Excerpts:
    """It finds a query's matches in some documents, which must ascend. `importance` has the terms to mark."""

    def __init__(self, matcher: Matcher, documents: dict[int, FieldTexts], importance: dict[Node, float]) -> None:
        self._text = text = _ScannedText(documents, matcher.corpus.analysis.legacy)
        scope = matcher.everything._replace(only=np.array([*documents], np.int32))
        marked: set[int] = set()
        self._worth: dict[int, float] = defaultdict(float)
        for node, weight in importance.items():
            words = [*map(text.word_at, _matched_occurrences(matcher, node, scope))]
            marked.update(words)
            for sentence in {*map(text.sentence_of, words)}:
                self._worth[sentence] += weight
        self._marked = sorted(marked)

    def best_sentences(self) -> dict[int, Excerpt]:
        """Return, for each document that has words, the first sentence with the greatest sum over its different terms.

        The title is chosen only if nothing else matches.
        """
        text, worth = self._text, self._worth
        best: dict[int, tuple[bool, bool, float, int]] = {}
        for sentence in [*worth, *text.first_sentences()]:
            document, in_title = text.pieces[text.piece_of(sentence)]
            rank = sentence not in worth, in_title, -worth.get(sentence, 0.0), sentence
            best[document] = min(rank, best.get(document, rank))
        return {document: text.sentence(rank[-1], self._marked) for document, rank in best.items()}

    def passage(self, document: int, words: range) -> Excerpt:
        return self._text.passage(document, words, self._marked)
