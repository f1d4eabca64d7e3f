"""A document's best sentence for a query. The engine's own matches are traced back to the stored text."""

import re
from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from testbed.engine.match.list_reader import DocRange
from testbed.engine.match.matcher import Matcher
from testbed.query.tree import Node, Phrase, is_one_word
from testbed.storage.positions import POSITION_MASK
from testbed.strings import offsets_of
from testbed.text.words import SENTENCE, find_words, padded

_MOST_WORDS, _LEAD_IN = 60, 15  # of a longer sentence, that many are shown, with a few before the first match
_OPENING, _CLOSING = re.compile(r"[\"'“‘«(\[$£€¿¡]*$"), re.compile(r"(['’]s)?[^\s\w]{0,4}")


class Excerpt(NamedTuple):
    text: str
    marks: list[tuple[int, int]]  # text[start:end] is a match

    def marked(self, before: str = "**", after: str = "**") -> str:
        cuts = [0, *(at for mark in self.marks for at in mark), len(self.text)]
        pieces = (self.text[start:end] for start, end in pairwise(cuts))
        return "".join(f"{before}{piece}{after}" if number % 2 else piece for number, piece in enumerate(pieces))


def _matched_slots(matcher: Matcher, node: Node, scope: DocRange) -> set[int]:
    """Of a window, only the words that make the match, and not those between them."""
    spans = matcher.spans(node, scope)
    bounds = zip((spans.starts & POSITION_MASK).tolist(), (spans.ends & POSITION_MASK).tolist(), strict=True)
    slots = {slot for start, end in bounds for slot in range(start, end + 1)}
    if not slots or isinstance(node, str | Phrase) or is_one_word(node):
        return slots
    return slots & set().union(*(_matched_slots(matcher, part, scope) for part in node.parts))


class _Text:
    """Stored fields, title first, scanned as they were for the index."""

    def __init__(self, fields: list[tuple[str, str]], legacy: bool) -> None:
        contents = [text.encode() for _, text in fields]
        self._bounds = offsets_of(np.array(list(map(len, contents)), np.int64))
        self._content = b"".join(contents)
        pieces = np.column_stack([self._bounds[:-1], self._bounds[1:], np.zeros(len(fields), np.int64)])
        self._words = find_words(padded(self._content), pieces, legacy)
        counts = np.diff(self._words.first_word)
        self._fields = np.repeat(np.arange(len(fields)), counts)
        self.in_title = np.array([name == "title" for name, _ in fields], bool)[self._fields]
        self.slots = np.arange(len(self._fields)) + np.cumsum(counts > 0)[self._fields]  # a field opens with a gap
        self.sentences = np.cumsum(self._words.breaks >= SENTENCE)

    def _between(self, start: int, end: int) -> str:
        return re.sub(r"\s+", " ", self._content[start:end].decode())

    def excerpt(self, sentence: int, marked: set[int]) -> Excerpt:
        opens, closes = np.searchsorted(self.sentences, [sentence, sentence + 1]).tolist()
        match = min((word for word in marked if opens <= word < closes), default=opens)
        first = max(opens, min(match - _LEAD_IN, closes - _MOST_WORDS))
        end = min(closes, first + _MOST_WORDS)
        starts, ends, field = self._words.starts, self._words.ends, self._fields[first]
        before = self._between(max(self._bounds[field], ends[first - 1] if first else 0), starts[first])
        text = "… " * (first > opens) + _OPENING.findall(before[-3:])[0]
        marks: list[tuple[int, int]] = []
        for word in range(first, end):
            text += self._between(ends[word - 1], starts[word]) if word > first else ""
            start, text = len(text), text + self._between(starts[word], ends[word])
            if word in marked:
                adjoins = marks and text[marks[-1][1] : start] in ("", " ")
                marks.append((marks.pop()[0] if adjoins else start, len(text)))
        after = self._between(ends[end - 1], min([self._bounds[field + 1], *starts[end : end + 1]]))
        closing = _CLOSING.match(after)
        return Excerpt(text + (closing[0] if closing else "") + " …" * (end < closes), marks)


def best_sentence(
    matcher: Matcher, document: int, fields: list[tuple[str, str]], importance: dict[Node, float]
) -> Excerpt | None:
    """The first with the greatest sum over its different terms. The title is chosen only if nothing else matches."""
    text, scope = _Text(fields, matcher.corpus.analysis.legacy), DocRange(document, document + 1)
    if not len(text.slots):
        return None
    marked: set[int] = set()
    worth: dict[tuple[bool, int], float] = defaultdict(float)
    for node, weight in importance.items():
        if slots := _matched_slots(matcher, node, scope):
            words = np.searchsorted(text.slots, list(slots))
            marked.update(words.tolist())
            for key in set(zip(text.in_title[words].tolist(), text.sentences[words].tolist(), strict=True)):
                worth[key] += weight
    lead = False, int(text.sentences[np.argmin(text.in_title)])
    return text.excerpt(min(worth, key=lambda key: (key[0], -worth[key], key[1]), default=lead)[1], marked)
