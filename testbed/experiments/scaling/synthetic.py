"""A synthetic collection of any size has words of one to three syllables, drawn independently by Zipf's law."""

import math
import re
import shutil
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np

from testbed.errors import UserError
from testbed.strings import Strings, offsets_of, strings_of

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvzch" for vowel in "aeiou"]
_WORDS = sum(len(_SYLLABLES) ** length for length in (1, 2, 3))
_MARKUP = ["<DOC>\n<DOCNO>S", "</DOCNO>\n<TITLE>", "</TITLE>\n<TEXT>\n", "\n</TEXT>\n</DOC>\n", ". ", ".\n\n"]
_OPEN, _TITLE, _TEXT, _CLOSE, _SENTENCE, _PARAGRAPH, _DIGIT = range(_WORDS, _WORDS + len(_MARKUP) + 1)
_DOCNO_DIGITS, _TITLE_WORDS = 10, 6
_FRAME = _DOCNO_DIGITS + _TITLE_WORDS + 4  # A document has this many tokens besides its text.
_MEDIAN_WORDS = 400
_FILE_BYTES = 1 << 22
_TOPICS = 100
_DIMENSIONS = 128
_BEND = 10_000  # From this rank on, words get rarer faster.


def bytes_of(size: str | float) -> int:
    """A bare number is megabytes."""
    found = re.fullmatch(r"(\d+\.?\d*)\s*(?:([KMGT])B?)?", str(size).strip().upper())
    if not found or not float(found[1]):
        raise UserError(f"cannot read --synthetic {size}; write a size such as 500M or 2G")
    return int(float(found[1]) * 1000 ** " KMGT".index(found[2] or "M"))


@cache
def _tokens() -> Strings:
    """Return the words, commonest first, then the markup and the digits."""
    words = ["".join(parts) + " " for length in (1, 2, 3) for parts in product(_SYLLABLES, repeat=length)]
    return strings_of([token.encode() for token in (*words, *_MARKUP, *"0123456789")])


def _zipf(random: np.random.Generator, count: int, low: int = 1, high: int = _WORDS) -> np.ndarray:
    """Draw ranks whose chance falls as 1 / rank and then, as in real text, as its square.

    For that, the logarithm of 1 + _BEND / rank is uniform.
    """
    first, last = math.log1p(_BEND / low), math.log1p(_BEND / high)
    ranks = _BEND / np.expm1(last + (first - last) * random.random(count, np.float32))
    return ranks.astype(np.int64).clip(low, high) - 1


def _documents(random: np.random.Generator, first: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Draw the tokens of some documents, and return them with the documents' offsets."""
    starts = offsets_of(random.lognormal(np.log(_MEDIAN_WORDS), 0.7, count).astype(np.int64) + _FRAME)
    tokens = _zipf(random, starts[-1])
    for mark, every in ((_SENTENCE, 25), (_PARAGRAPH, 100)):
        tokens[random.integers(len(tokens), size=len(tokens) // every)] = mark
    digits = np.arange(first, first + count)[:, None] // 10 ** np.arange(_DOCNO_DIGITS)[::-1] % 10
    tokens[starts[:-1, None] + 1 + np.arange(_DOCNO_DIGITS)] = _DIGIT + digits
    for mark, place in ((_OPEN, 0), (_TITLE, _DOCNO_DIGITS + 1), (_TEXT, _FRAME - 2)):
        tokens[starts[:-1] + place] = mark
    tokens[starts[1:] - 1] = _CLOSE
    return tokens, starts


def draw_topics(random: np.random.Generator, count: int = _TOPICS) -> dict[str, dict[str, str]]:
    spellings = _tokens()

    def words(count: int) -> str:
        return b"".join(spellings.take(_zipf(random, count, 30, 30_000)).tolist()).decode().strip()

    return {str(number): {"title": words(3), "desc": words(26)} for number in range(1, count + 1)}


def write_collection(folder: Path, size: int, seed: int = 0) -> dict[str, dict[str, str]]:
    """Write `size` bytes of SGML, to within a document. Return topics, each with a short title and a long desc."""
    folder.mkdir(parents=True)
    if size > shutil.disk_usage(folder).free:
        raise UserError(f"{size / 1e9:,.1f} GB of documents will not fit on the disk of {folder}; ask for fewer")
    spellings, random = _tokens(), np.random.default_rng(seed)
    topics = draw_topics(random)
    documents = written = 0
    while written < size:
        tokens, starts = _documents(random, documents, _FILE_BYTES // (6 * _MEDIAN_WORDS))
        text = spellings.take(tokens)
        ends = text.starts[starts[1:]]
        count = min(int(np.searchsorted(ends, size - written)) + 1, len(ends))
        written += (folder / f"{documents:0{_DOCNO_DIGITS}}.sgml").write_bytes(text.text[: ends[count - 1]].data)
        documents += count
    return topics


def write_vectors(folder: Path, collection: Path, topics: int, seed: int) -> None:
    """Write random dense vectors for a synthetic collection's documents and its topics, and the documents' docnos."""
    last, random = max(collection.iterdir()), np.random.default_rng(seed)
    documents = int(last.stem) + last.read_bytes().count(b"<DOC>")
    (folder / "docnos").write_text("".join(f"S{number:0{_DOCNO_DIGITS}}\n" for number in range(documents)))
    for name, rows in ("documents", documents), ("topics", topics):
        np.save(folder / f"{name}.npy", random.standard_normal((rows, _DIMENSIONS), np.float32))
