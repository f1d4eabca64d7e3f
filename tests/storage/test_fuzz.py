"""Seeded random damage to sound input. With NUMBA_BOUNDSCHECK=1, an index out of range fails here too.

TESTBED_FUZZ multiplies the number of cases.
"""

import ctypes
import mmap
import os
import random

import numpy as np
import pytest
from document_reading import read, save

import testbed
from testbed.strings import PADDING
from testbed.text.vocabulary import WordTable
from testbed.text.words import find_words

CASES = 300 * int(os.environ.get("TESTBED_FUZZ", 1))
SAMPLES = {
    "trec": "<DOC>\n<DOCNO> a </DOCNO>\n<HL>Café &amp; tea&#233;</HL><!-- x -->\n<TEXT>\n"
    "  Mr. Lee's <F P=1>3.5</F> pct.\n"
    "<P>a < b &hyph;</P></TEXT></DOC>\n<doc id='b' title=\"T\"><DOCHDR>h</DOCHDR><html><script>s</script><br>w</doc>\n",
    "smart": ".I 1\n.T\nA title\n.W\n Some words. More\n.X\n1 2 3\n.I 002\n.W\n北京 text\n",
    "jsonl": '{"_id": 1, "title": "T\\u00e9", "text": "a\\nb", "m": {"x": [1]}}\n{"id": "b", "contents": "c"}\n',
    "tsv": "id\ttitle\ttext\n1\tA title\tSome words\n2\t\tMore é\n",
    "csv": 'id,text\n1,"a, ""b""\nc"\n2,d\n',
}
PIECES = [
    *"<>/&#;\"'.,\t\n\r\0 é’北\u0301\U0001f600",
    "<!--",
    "</",
    "&#x",
    "'s",
    "U.S.",
    "1,0",
    "x" * 70,
    "\n\n",
    "\n   ",
]


def mutated(rng, text):
    for _ in range(rng.randint(1, 4)):
        at, other = rng.randint(0, len(text)), rng.randint(0, len(text))
        put = rng.choice(["", rng.choice(PIECES), text[other : other + rng.randint(1, 30)] * rng.choice([1, 1, 40])])
        text = text[:at] + put + text[at + rng.choice([0, 0, 1, 5, len(text) * (rng.random() < 0.2)]) :]
    return text


@pytest.mark.parametrize("format", SAMPLES)
def test_a_damaged_file_is_refused_or_gives_a_sound_index(tmp_path, format):
    rng, readable = random.Random(format), []
    for case in range(CASES):
        content = mutated(rng, SAMPLES[format]).encode()
        path = save(tmp_path / f"{case}.{format}", content[: -1 if case % 2 else None])
        try:
            read(path, format=format if case % 3 else None, batch_bytes=rng.choice([1, 50, 1 << 20]))
        except testbed.UserError as error:
            assert path.name in str(error)
        else:
            readable += [path] * bool(case % 3)
    assert CASES // 20 < len(readable) < CASES * 2 // 3
    # Each document gets a docno of its own, so that none escapes the index as a repeat.
    texts = [dict(fields) for path in readable for _, fields in read(path, format=format).pieces]
    documents = [fields | {"docno": str(number)} for number, fields in enumerate(texts)]
    testbed.build(tmp_path / "texts", documents, memory="4M").check()
    testbed.build(tmp_path / "files", readable, format=format, duplicates="last", store_text=True).check()


@pytest.mark.parametrize("format", ["topics", "qrels"])
def test_damaged_topics_and_qrels_are_read_or_refused(root, tmp_path, format):
    rng = random.Random(format)
    sample = next((root / format).glob("demo*.txt")).read_text()[:900]
    for _ in range(CASES):
        try:
            getattr(testbed, f"read_{format}")(save(tmp_path / "damaged", mutated(rng, sample)))
        except testbed.UserError as error:
            assert "damaged" in str(error)


@pytest.fixture(scope="module")
def fenced_page():
    """Return a page between two that cannot be touched, so that a stray read fails without Numba's checks too."""
    size = mmap.PAGESIZE
    pages = np.frombuffer(mmap.mmap(-1, 3 * size), np.uint8)
    for fence in (pages, pages[2 * size :]):
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(fence.ctypes.data), ctypes.c_size_t(size), 0) == 0
    return pages[size : 2 * size]


def test_the_word_scanner_keeps_within_the_text_and_its_padding(fenced_page):
    rng = random.Random(0)
    for case in range(10 * CASES):
        content = "".join(rng.choices([*PIECES, *"ab1Z"], k=rng.choice([0, 1, 2, 3, 9, 30]))).encode()
        size = len(content) + PADDING
        text = fenced_page[:size] if case % 2 else fenced_page[-size:]
        text[:] = np.frombuffer(content + bytes(PADDING), np.uint8)
        words = find_words(text, np.array([[0, len(content), 0]]))
        edges = [0, *np.stack([words.starts, words.ends], axis=1).ravel().tolist(), len(content)]
        assert edges == sorted(edges)
        vocabulary = WordTable()
        numbers = vocabulary.number(text, words.starts, words.ends)
        found = [content[start:end].decode() for start, end in zip(words.starts, words.ends, strict=True)]
        assert all(found)
        assert [vocabulary.words()[number] for number in numbers] == found
