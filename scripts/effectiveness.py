"""Mean average precision of default BM25 and of --preset best, beside Anserini's, as a Markdown table.

python scripts/effectiveness.py COLLECTIONS
"""

import argparse
import logging
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import testbed


class Collection(NamedTuple):
    folder: str
    documents: str
    topics: str
    qrels: str
    anserini: tuple[float, ...] = ()  # 1.7.1: BM25 0.9/0.4 and 1.2/0.75, then each with RM3
    reading: Mapping[str, Any] = {}


_REUTERS = {"fields": "desc,con"}
COLLECTIONS = {
    "Cranfield": Collection(
        "cranfield", "cran.all.1400.gz", "cran.qry", "cranqrel", (0.2913, 0.3049, 0.3206, 0.3296), {"renumber": True}
    ),
    "CACM": Collection("cacm", "cacm.all.gz", "query.text", "qrels.text", (0.3367, 0.3602, 0.3346, 0.3490)),
    "Vaswani": Collection("vaswani", "doc-text.trec.gz", "query-text.trec", "qrels", (0.2856, 0.2855, 0.2955, 0.2755)),
    "NFCorpus": Collection(
        "nfcorpus", "corpus.jsonl.gz", "queries.jsonl", "qrels.test.tsv", (0.1504, 0.1494, 0.1840, 0.1866)
    ),
    "Reuters": Collection(
        "reuters-routing", "test.sgml.gz", "topics.txt", "qrels.test.txt", (0.6969, 0.7279, 0.6981, 0.7314), _REUTERS
    ),
}
REUTERS_TRAINING = Collection("reuters-routing", "train.sgml.gz", "topics.txt", "qrels.train.txt", (), _REUTERS)
Precisions = dict[str, float]  # by topic


def average_precisions(root: Path, collection: Collection) -> Iterator[Precisions]:
    """Of BM25, then of the preset."""
    folder = root / collection.folder
    qrels = testbed.read_qrels(folder / collection.qrels)
    topics = testbed.read_topics(folder / collection.topics, **collection.reading)
    with TemporaryDirectory() as scratch:
        index = testbed.build(Path(scratch, "index"), folder / collection.documents)
        for preset in (None, "best"):
            run = index.run({topic: topics[topic] for topic in qrels}, preset=preset)
            yield testbed.evaluate(qrels, run, ["map"]).per_topic["map"]


def half(precisions: Precisions, parity: int) -> Precisions:
    return {topic: value for topic, value in precisions.items() if int(re.sub(r"\D", "", topic)) % 2 == parity}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("collections", type=Path, help="the folder of the public test collections")
    root = parser.parse_args().collections
    logging.getLogger("testbed").setLevel(logging.ERROR)
    print("| MAP | Odd: BM25 | best | Even: BM25 | best | All: BM25 | best | Anserini's best | Gain on it |")
    print("|---" * 9 + "|")
    gains = []
    for name, collection in COLLECTIONS.items():
        whole = list(average_precisions(root, collection))
        if name == "Reuters":  # its halves are of the documents, not of the topics
            halves = [*average_precisions(root, REUTERS_TRAINING), *whole]
        else:
            halves = [half(precisions, parity) for parity in (1, 0) for precisions in whole]
        means = [*(fmean(precisions.values()) for precisions in halves + whole), max(collection.anserini)]
        gains.append(means[-2] / means[-1] - 1)
        print(f"| {name} | {' | '.join(f'{mean:.4f}' for mean in means)} | {gains[-1]:+.1%} |")
    print(f"| Mean {'| ' * 8}{fmean(gains):+.1%} |")


if __name__ == "__main__":
    main()
