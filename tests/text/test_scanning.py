"""The quick paths of the scanner and of the table of words give what the plain rule does."""

import random
import unicodedata
from itertools import groupby

import numpy as np

from testbed.text.vocabulary import WordTable
from testbed.text.words import find_words, pad_text, split_texts


def test_every_character_of_two_bytes_at_any_offset():
    rng = random.Random(1)
    characters = [one for one in map(chr, range(0xC0, 0x800)) if unicodedata.category(one)[0] != "M"]
    characters = [one for one in characters if one not in "՛՜՞"] * 3 + [" "] * 1500 + ["a"] * 500
    rng.shuffle(characters)
    text = "".join(characters)
    assert split_texts([text]).words == ["".join(run) for is_word, run in groupby(text, str.isalnum) if is_word]


def test_long_words_that_differ_in_one_byte_are_told_apart():
    words = [b"a" * at + b"b" + b"a" * (size - at - 1) for size in range(15, 42) for at in range(size)]
    content, table = b" ".join(words * 2), WordTable()
    text = pad_text(content)
    found = find_words(text, np.array([[0, len(content)]]))
    assert table.number(text, found.starts, found.ends).tolist() == [*range(len(words))] * 2
