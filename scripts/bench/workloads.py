"""The batches of queries, from TREC's topics and the Million Query log."""

import re
from collections.abc import Iterable
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

import Stemmer

import testbed
from scripts.bench.queries import Batch, Form
from testbed.text.stop import ENGLISH

TOPICS_IN_BATCH, LOG_QUERIES_IN_BATCH = 100, 1000
WORD = re.compile(r"\w+(?:['.]\w+)*")
STEMMER = Stemmer.Stemmer("english")


class Selection(NamedTuple):
    description: str
    topic_files: tuple[str, ...]
    long_fields: str
    log_start: int


USUAL = Selection(
    "topics 51-150 (long: description and concepts) and the start of the Million Query log",
    ("topics.adhoc.51-100.txt", "topics.adhoc.101-150.txt"),
    "desc,con",
    0,
)
HELD_OUT = Selection(
    "topics 151-200 and 301-350 (long: description and narrative) and the second half of the Million Query log",
    ("topics.adhoc.151-200.txt", "topics.robust04.txt"),
    "desc,narr",  # these have no concepts
    5000,
)


class Workloads:
    def __init__(self, shared: Path, selection: Selection) -> None:
        self.folder = shared / "collections" / "trec" / "topics"
        self.selection = selection

    def ranked(self, name: str) -> Batch:
        """The batch "titles", "long" or "web"."""
        texts, size = self._texts(name)
        return _batch(name, Form.RANKED, (_distinct(filter(_kept, _words(text))) for text in texts), size)

    def pairs(self, name: str, form: Form) -> Batch:
        """Pairs of words that stand side by side in the queries of that name."""
        texts, size = self._texts(name)
        pairs = (_distinct(filter(_kept, pair)) for text in texts for pair in pairwise(_words(text)))
        return _batch(f"pairs from {name}", form, (pair for pair in pairs if len(pair) == 2), size)

    def as_written(self, name: str) -> list[str]:
        """With their stop words and punctuation, which decide what is a phrase."""
        texts, size = self._texts(name)
        return texts[:size]

    def _texts(self, name: str) -> tuple[list[str], int]:
        if name == "web":
            log = testbed.read_topics(self.folder / "topics.mq.1-10000.txt", encoding="latin-1")
            return list(log.values())[self.selection.log_start :], LOG_QUERIES_IN_BATCH
        fields = {"titles": "title", "long": self.selection.long_fields}[name]
        files = (testbed.read_topics(self.folder / file, fields=fields) for file in self.selection.topic_files)
        return [text for topics in files for text in topics.values()], TOPICS_IN_BATCH


def _batch(name: str, form: Form, queries: Iterable[tuple[str, ...]], size: int) -> Batch:
    return Batch(name, form, list(islice(dict.fromkeys(filter(None, queries)), size)))


def _words(text: str) -> list[str]:
    return [word.removesuffix("'s") for word in WORD.findall(text.lower())]


def _kept(word: str) -> bool:
    # Engines split "U.S." and "1.5" differently, and would be given different work: a lone "s" is in most documents.
    return len(word) > 1 and word.isascii() and word.isalpha() and word not in ENGLISH


def _distinct(words: Iterable[str]) -> tuple[str, ...]:
    """One word for each stem. Of a repeated word, some engines read the postings twice and some drop the repeat."""
    return tuple({STEMMER.stemWord(word): word for word in words}.values())
