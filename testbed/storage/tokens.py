"""A partition is built from, and taken apart into, a stream of int32 tokens with one for each slot.

A word's token is its number << 2 | the break before it. A field's opening slot holds ~(the field's number).

A document's title comes first, and is paragraph 1 together with whatever precedes the body and the body's own
first paragraph. So a dateline or byline does not push the lead paragraph down.
"""

import numpy as np

from testbed.native.buffers import bytes_of, ints_of
from testbed.native.jit import inline, kernel
from testbed.text.words import PARAGRAPH, SENTENCE, Words

BREAK_BITS = 2
BREAK_MASK = 3
TITLE, BODY, OTHER = range(3)
ROLES = {"title": TITLE} | dict.fromkeys(["text", "body", "abstract", "lp", "leadpara"], BODY)


@inline
def _has_body(pieces: np.ndarray, first: int, end: int, roles: np.ndarray, words: Words) -> bool:
    found = False
    for piece in range(first, end):
        found |= roles[pieces[piece, 2]] == BODY and words.first_word[piece + 1] > words.first_word[piece]
    return found


@kernel
def write_tokens(
    pieces: np.ndarray,
    first_piece: np.ndarray,
    fields: np.ndarray,
    roles: np.ndarray,
    words: Words,
    numbers: np.ndarray,
    tokens: np.ndarray,
    slots: np.ndarray,
) -> None:
    """Write the tokens, and how many slots each document takes. `fields` and `roles` translate the batch's fields."""
    at = 0
    for document in range(len(slots)):
        first, end = first_piece[document], first_piece[document + 1]
        has_body, in_lead, start = _has_body(pieces, first, end, roles, words), True, at
        for titles in (True, False):
            for piece in range(first, end):
                field, word = pieces[piece, 2], words.first_word[piece]
                count = words.first_word[piece + 1] - word
                if not count or (roles[field] == TITLE) != titles:
                    continue
                tokens[at] = ~fields[field]
                out, strongest = ints_of(tokens) + (at + 1), SENTENCE if titles else PARAGRAPH
                number, gap = ints_of(numbers) + word, bytes_of(words.breaks) + word
                for index in range(count):
                    out[index] = number[index] << BREAK_BITS | min(gap[index], strongest)
                out[0] = number[0] << BREAK_BITS | (SENTENCE if in_lead and at > start else PARAGRAPH)
                in_lead &= titles or (has_body and roles[field] != BODY)
                at += count + 1
        slots[document] = at - start
