"""Cross-validate routing methods on the training half of reuters-routing. The test half is never read.

    python scripts/cross_validate_routing.py COLLECTIONS learned learned:c=3 "learned position=ip" rocchio paper

Each trial is a method, then any settings, such as optimise=T11SU. Beside the collection's 24 topics there are rarer
ones: the other Reuters categories with at least five training documents, each stated by its label alone.
"""

import argparse
import json
import re
import tempfile
from collections import defaultdict
from itertools import chain
from pathlib import Path
from statistics import fmean

import testbed
from testbed.api.profile_runs import delivered_from
from testbed.formats.files import Decoding, read_text
from testbed.formats.grades import Qrels

FOLDS, FEWEST, LAST_STORY = 3, 5, 14818


def rarer_categories(folder: Path, known: Qrels) -> Qrels:
    labelled: Qrels = defaultdict(dict)
    story = re.compile(r'<REUTERS TOPICS="YES" LEWISSPLIT="TRAIN"[^>]*NEWID="(\d+)">.*?<TOPICS>(.*?)</TOPICS>', re.S)
    for path in sorted(folder.glob("reut2-*")):
        for number, labels in story.findall(read_text(path, Decoding("latin-1"))):
            for label in re.findall("<D>(.*?)</D>", labels):
                labelled[label][f"R{int(number):05}"] = 1
    return {label: docs for label, docs in labelled.items() if len(docs) >= FEWEST and docs not in known.values()}


def fold_of(docno: str) -> int:
    """The folds are periods of time, since a profile is applied to later news. Docnos ascend with the date."""
    return (int(docno[1:]) - 1) * FOLDS // LAST_STORY


def split(qrels: Qrels, fold: int, held_out: bool) -> Qrels:
    parts = {topic: {no: 1 for no in docs if (fold_of(no) == fold) == held_out} for topic, docs in qrels.items()}
    return {topic: docs for topic, docs in parts.items() if docs}


def fold_indexes(source: Path, work: Path, encoder: str | None) -> list[list["testbed.Index"]]:
    """For each fold, the index without it and the index of it."""
    docnos = re.findall(r"<DOCNO> *(\S+) *</DOCNO>", read_text(source, Decoding()))
    pairs = [[testbed.build(work / f"{side}-{fold}", [source]) for side in ("rest", "held")] for fold in range(FOLDS)]
    if encoder:
        whole = testbed.build(work / "whole", [source], store_text=True)
        whole.embed(encoder=encoder)
        for index in chain.from_iterable(pairs):
            index.embed(vectors=whole.embeddings(docnos), docnos=docnos)
    for fold, (rest, held) in enumerate(pairs):
        rest.delete(docno for docno in docnos if fold_of(docno) == fold)
        held.delete(docno for docno in docnos if fold_of(docno) != fold)
    return pairs


def options_of(trial: str) -> dict[str, object]:
    method, *settings = trial.split()
    pairs = (setting.split("=", 1) for setting in settings)
    return {"method": method} | {key: json.loads(text) if text in ("true", "false") else text for key, text in pairs}


def figures(trial: str, indexes: list[list["testbed.Index"]], topics: dict[str, str], qrels: Qrels) -> str:
    """Means over the topics and folds that have a relevant document on both sides."""
    values = defaultdict(list)
    for fold, (rest, held) in enumerate(indexes):
        taught, wanted = split(qrels, fold, False), split(qrels, fold, True)
        asked = {topic: text for topic, text in topics.items() if topic in taught and topic in wanted}
        profiles = rest.train(asked, taught, **options_of(trial))
        wanted = {topic: wanted[topic] for topic in asked}
        ranked = testbed.evaluate(wanted, held.run(profiles=profiles), "map")
        delivered = testbed.evaluate(wanted, delivered_from(held.snapshot, profiles, {}), "F1 F0.5 T11SU")
        for name, by_topic in (ranked.per_topic | delivered.per_topic).items():
            values[name] += by_topic.values()
    return f"{len(topics)} topics: " + ", ".join(f"{name} {fmean(listed):.4f}" for name, listed in values.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("collections", type=Path, help="the folder that has reuters-routing and reuters21578")
    parser.add_argument("trials", nargs="*", default=["learned", "rocchio", "paper"])
    parser.add_argument("--encoder", help="give the stories dense vectors from this encoder")
    arguments = parser.parse_args()
    folder = arguments.collections / "reuters-routing"
    qrels = testbed.read_qrels(folder / "qrels.train.txt")
    rarer = rarer_categories(arguments.collections / "reuters21578", qrels)
    sets = (testbed.read_topics(folder / "topics.txt", "all"), qrels), ({label: label for label in rarer}, rarer)
    with tempfile.TemporaryDirectory() as work:
        indexes = fold_indexes(folder / "train.sgml.gz", Path(work), arguments.encoder)
        for trial in arguments.trials:
            print(f"{trial:40}", *(figures(trial, indexes, *topics) for topics in sets), sep="   ", flush=True)


if __name__ == "__main__":
    main()
