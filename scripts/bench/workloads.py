"""The batches of queries, from TREC's topics and the Million Query log, from a user's file, or from the corpus."""

import json
import random
import re
from collections import Counter
from collections.abc import Iterable
from itertools import groupby, islice, pairwise
from pathlib import Path
from typing import NamedTuple

import Stemmer

import testbed
from scripts.bench.documents import read_documents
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
    "for tuning: topics 51-150 (long: description and concepts) and the start of the Million Query log",
    ("topics.adhoc.51-100.txt", "topics.adhoc.101-150.txt"),
    "desc,con",
    0,
)
HELD_OUT = Selection(
    "held out: topics 151-200 and 301-350 (long: description and narrative) and Million Query's second half",
    ("topics.adhoc.151-200.txt", "topics.robust04.txt"),
    "desc,narr",  # These topics have no concepts.
    5000,
)


class Workloads:
    """TREC's queries, in three sets: "titles", "web" and "long"."""

    def __init__(self, shared: Path, selection: Selection) -> None:
        self.folder = shared / "collections" / "trec" / "topics"
        self.selection = selection
        self.description = selection.description
        if not self.folder.is_dir():
            raise testbed.UserError(f"there is no {self.folder}: check --shared, or name your own topics with --topics")

    def choose(self, *names: str) -> tuple[str, ...]:
        """Return the names of the sets to use, for a section that would like these."""
        return names

    def ranked(self, name: str, form: Form = Form.RANKED) -> Batch:
        texts, size = self.texts(name)
        return _batch(name, form, (_distinct(filter(_kept, _words(text))) for text in texts), size)

    def pairs(self, name: str, form: Form) -> Batch:
        """Return pairs of words that stand side by side in the queries of that set."""
        texts, size = self.texts(name)
        pairs = (_distinct(filter(_kept, pair)) for text in texts for pair in pairwise(_words(text)))
        return _batch(f"pairs from {name}", form, (pair for pair in pairs if len(pair) == 2), size)

    def as_written(self, name: str) -> list[str]:
        """Return the queries with their stop words and punctuation, which decide what is a phrase."""
        texts, size = self.texts(name)
        return texts[:size]

    def topic_file(self, work: Path) -> Path:
        """Return a file of at most 50 whole topics."""
        return self.folder / self.selection.topic_files[0]

    def texts(self, name: str) -> tuple[list[str], int]:
        """Return all the texts of a set, and how many queries make a batch."""
        if name == "web":
            log = testbed.read_topics(self.folder / "topics.mq.1-10000.txt", encoding="latin-1")
            return list(log.values())[self.selection.log_start :], LOG_QUERIES_IN_BATCH
        fields = {"titles": "title", "long": self.selection.long_fields}[name]
        files = (testbed.read_topics(self.folder / file, fields=fields) for file in self.selection.topic_files)
        return [text for topics in files for text in topics.values()], TOPICS_IN_BATCH


class OwnWorkloads(Workloads):
    """A user's topics, as one set that stands in for all three."""

    def __init__(self, path: Path, fields: str | None, encoding: str) -> None:
        self._texts = list(testbed.read_topics(path, fields, encoding=encoding).values())
        count = len(self.ranked("topics").queries)
        if not count:
            raise testbed.UserError(f"{path}: every topic is only stop words, numbers and abbreviations")
        self.description = f"{count:,} different ones from {path}"

    def choose(self, *names: str) -> tuple[str, ...]:
        return ("topics",)

    def topic_file(self, work: Path) -> Path:
        return write_topics(work / "own-topics.jsonl", self._texts[:50])

    def texts(self, name: str) -> tuple[list[str], int]:
        return self._texts, LOG_QUERIES_IN_BATCH


class SampledWorkloads(Workloads):
    """Queries cut from a corpus's first documents, so that their words and their phrases occur in it.

    The text is split at its stop words, its commonest words and its punctuation. A title is up to three words of one
    piece, a web query is two, and a long query is eight titles.
    """

    description = "cut from the documents: 3 adjacent words at most for a short one, and 8 such pieces for a long one"
    DOCUMENTS, COMMONEST = 2000, 30

    def __init__(self, corpus: Path) -> None:
        bodies = [body for _, _, body in islice(read_documents(corpus), self.DOCUMENTS)]
        clauses = [_words(clause) for body in bodies for clause in re.split(r"[.,;:!?]\s|\n\n", body)]
        counts = Counter(word for clause in clauses for word in clause)
        common = {word for word, _ in counts.most_common(self.COMMONEST)}
        groups = (groupby(clause, lambda word: _kept(word) and word not in common) for clause in clauses)
        pieces = [list(words) for clause in groups for is_kept, words in clause if is_kept]
        self._pieces = [words for words in pieces if len(words) > 1]
        if not self._pieces:
            raise testbed.UserError("these documents have too few words to cut queries from; name some with --topics")

    def topic_file(self, work: Path) -> Path:
        return write_topics(work / "sampled-topics.jsonl", self.texts("long")[0][:50])

    def texts(self, name: str) -> tuple[list[str], int]:
        pieces, words, size = {
            "titles": (1, 3, TOPICS_IN_BATCH),
            "web": (1, 2, LOG_QUERIES_IN_BATCH),
            "long": (8, 3, TOPICS_IN_BATCH),
        }[name]
        draw = random.Random(name).choices
        return [
            ", ".join(" ".join(piece[:words]) for piece in draw(self._pieces, k=pieces)) for _ in range(5 * size)
        ], size


def write_topics(path: Path, texts: Iterable[str]) -> Path:
    """Save the texts as a JSON Lines topic file for a command, numbered from 1."""
    path.write_text(
        "".join(json.dumps({"id": str(number), "text": text}) + "\n" for number, text in enumerate(texts, 1))
    )
    return path


def _batch(name: str, form: Form, queries: Iterable[tuple[str, ...]], size: int) -> Batch:
    return Batch(name, form, list(islice(dict.fromkeys(filter(None, queries)), size)))


def _words(text: str) -> list[str]:
    return [word.removesuffix("'s") for word in WORD.findall(text.lower())]


def _kept(word: str) -> bool:
    # Engines split "U.S." and "1.5" differently, and would be given different work: a lone "s" is in most documents.
    return len(word) > 1 and word.isalpha() and word not in ENGLISH


def _distinct(words: Iterable[str]) -> tuple[str, ...]:
    """Keep one word for each stem: some engines read a repeated word twice, and some drop the repeat."""
    return tuple({STEMMER.stemWord(word): word for word in words}.values())
