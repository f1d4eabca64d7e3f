"""The presets' gain on Anserini, with settings that are chosen by leaving one collection out, as Markdown tables.

python scripts/effectiveness.py COLLECTIONS [--preset best] [--indexes FOLDER]
"""

import argparse
import logging
from collections.abc import Mapping
from itertools import product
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
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_SMOOTH = [f"cosine:docs=200,rounds=3,mutual=0.5,weight={weight}" for weight in (0.4, 0.6)]
_MODELS = [f"bm25:k1=1,b={b}" for b in (0.5, 0.75)]
GRIDS: dict[str, dict[str, list[Any]]] = {
    "best": {
        "model": _MODELS,
        "feedback": ["topical:beta=0.4", "topical:beta=0.6"],
        "boost_lead": [0.5, 1],
        "smooth": _SMOOTH,
    },
    "hybrid": {"model": _MODELS, "blend_weight": [0.4, 0.5], "smooth": _SMOOTH},
}
Means = dict[str, float]  # These are by measure.


def measure(root: Path, collection: Collection, indexes: Path, preset: str, grid: list[dict[str, Any]]) -> list[Means]:
    """Evaluate the preset at each point of the grid."""
    folder, path = root / collection.folder, indexes / collection.folder
    qrels = testbed.read_qrels(folder / collection.qrels)
    topics = testbed.read_topics(folder / collection.topics, **collection.reading)
    topics, more = {topic: topics[topic] for topic in qrels}, {}
    index = testbed.open(path) if path.exists() else testbed.build(path, folder / collection.documents, store_text=True)
    if preset == "hybrid":
        from sentence_transformers import SentenceTransformer

        index.embed(ENCODER)
        more["topic_vectors"] = SentenceTransformer(ENCODER).encode(list(topics.values()))  # All the runs share these.
    runs = (index.run(topics, preset=preset, **point, **more) for point in grid)
    measures = ["map", "ndcg_cut_10"] if collection is COLLECTIONS["NFCorpus"] else ["map"]
    evaluations = (testbed.evaluate(qrels, run, measures).per_topic for run in runs)
    return [{name: fmean(each[name].values()) for name in measures} for each in evaluations]


def report(preset: str, grid: list[dict[str, Any]], results: dict[str, list[Means]]) -> None:
    def gain(name: str, point: int) -> float:
        return results[name][point]["map"] / max(COLLECTIONS[name].anserini) - 1

    def mean_gain(point: int, left_out: str = "") -> float:
        return fmean(gain(name, point) for name in results if name != left_out)

    def spell(point: int) -> str:
        return " ".join(f"--{name.replace('_', '-')} {value}" for name, value in grid[point].items())

    points = range(len(grid))
    chosen = {name: max(points, key=lambda point: mean_gain(point, name)) for name in results}
    print(f"| `{preset}` | Anserini's best | MAP | Gain | Chosen on the other four |\n" + "|---" * 5 + "|")
    for name, point in chosen.items():
        average, theirs = results[name][point]["map"], max(COLLECTIONS[name].anserini)
        print(f"| {name} | {theirs:.4f} | {average:.4f} | {gain(name, point):+.1%} | `{spell(point)}` |")
    print(f"| Mean | | | {fmean(map(gain, chosen, chosen.values())):+.2%} | |\n")
    print(f"On NFCorpus, nDCG@10 is {results['NFCorpus'][chosen['NFCorpus']]['ndcg_cut_10']:.4f}.")
    worst, *_, best = sorted(points, key=mean_gain)
    print(f"With no collection held out, the gains run from {mean_gain(worst):+.1%} to {mean_gain(best):+.1%}.")
    print(f"The highest is that of `{spell(best)}`.\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("collections", type=Path, help="the folder of the public test collections")
    parser.add_argument("--preset", choices=GRIDS, help="only this one; hybrid needs the extra [neural]")
    parser.add_argument("--indexes", type=Path, help="keep the indexes and their vectors in this folder")
    options = parser.parse_args()
    logging.getLogger("testbed").setLevel(logging.ERROR)
    with TemporaryDirectory() as scratch:
        root, indexes = options.collections, options.indexes or Path(scratch)
        for preset in [options.preset] if options.preset else GRIDS:
            grid = [dict(zip(GRIDS[preset], values, strict=True)) for values in product(*GRIDS[preset].values())]
            report(preset, grid, {name: measure(root, one, indexes, preset, grid) for name, one in COLLECTIONS.items()})


if __name__ == "__main__":
    main()
