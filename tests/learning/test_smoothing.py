import math
from collections import Counter

import generate
import numpy as np
import pytest
from oracle import as_text

import testbed

DOCUMENTS, TOPICS = generate.documents(2, 400), generate.topics(2, 12)
MEASURES = {
    "cosine": lambda xy, xx, yy: xy / math.sqrt(xx * yy),
    "dice": lambda xy, xx, yy: 2 * xy / (xx + yy),
    "jaccard": lambda xy, xx, yy: xy / (xx + yy - xy),
}


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    return generate.built(tmp_path_factory.mktemp("smoothing") / "index", DOCUMENTS)[0]


def weighted_vectors():
    counts = {
        document["docno"]: Counter(document["title"] + [w for part in document["body"] for s in part for w in s])
        for document in DOCUMENTS
    }
    df = Counter(word for words in counts.values() for word in words)
    return {
        docno: {w: (1 + math.log(tf)) * math.log(401 / (df[w] + 0.5)) for w, tf in words.items() if w != "9"}
        for docno, words in counts.items()
    }


def dot(x, y):
    return sum(weight * y.get(word, 0) for word, weight in x.items())


@pytest.mark.parametrize("measure", MEASURES)
def test_scores_are_those_of_plain_arithmetic(index, measure):
    vectors, plain = weighted_vectors(), index.run({"1": "w8x w20x w30x"})["1"]
    pool, expected = dict(plain[:30]), dict(plain)
    last = plain[29][1]
    for docno, score in pool.items():
        x, others = vectors[docno], [other for other in pool if other != docno]
        alike = {o: MEASURES[measure](dot(x, vectors[o]), dot(x, x), dot(vectors[o], vectors[o])) for o in others}
        near = sorted(others, key=alike.get, reverse=True)[:4]
        around = sum(alike[o] ** 2 * (pool[o] - last) for o in near) / (sum(alike[o] ** 2 for o in near) + 0.05)
        expected[docno] = 0.7 * score + 0.3 * (last + around)
    run = index.run({"1": "w8x w20x w30x"}, smooth=f"{measure}:docs=30,neighbours=4,weight=0.3")
    generate.assert_close(run["1"], list(expected.items()))


def test_mutual_links_pull_both_ways_in_every_round(index):
    vectors, plain = weighted_vectors(), index.run({"1": "w8x w20x w30x"})["1"]
    pool, last, pulls = [vectors[docno] for docno, _ in plain[:30]], plain[29][1], np.zeros((30, 30))
    for at, x in enumerate(pool):
        alike = np.array([(y is not x) * MEASURES["cosine"](dot(x, y), dot(x, x), dot(y, y)) for y in pool])
        near = np.argsort(-alike, kind="stable")[:4]
        pulls[at, near] = alike[near] ** 2
    pulls = 0.75 * pulls + 0.25 * pulls.T
    mixed = leads = np.array([score - last for _, score in plain[:30]])
    for _ in range(3):
        mixed = 0.4 * leads + 0.6 * pulls @ mixed / (pulls.sum(axis=1) + 0.05)
    run = index.run({"1": "w8x w20x w30x"}, smooth="cosine:docs=30,neighbours=4,weight=0.6,rounds=3,mutual=0.25")
    generate.assert_close(run["1"], [*zip(dict(plain), last + mixed, strict=False), *plain[30:]])


@pytest.mark.parametrize(
    "settings", [{"preset": "best"}, {"smooth": "dice:docs=20,weight=1", "model": "coordination"}, {"feedback": "rsj"}]
)
def test_neither_k_nor_the_batch_changes_a_result(index, settings):
    topics = TOPICS | {"number": "9 w3x"}
    whole = index.run(topics, **settings)
    for k, (topic, text) in enumerate(topics.items(), 1):
        assert index.run({topic: text}, k=3 * k, **settings)[topic] == whole[topic][: 3 * k]


def test_options_override_the_preset_and_the_record_holds_the_outcome(index):
    run = index.run(TOPICS, preset="best", feedback="none", smooth=None, boost=False, model="bm25")
    assert dict(run) == dict(index.run(TOPICS))
    best = index.run(TOPICS, preset="best")
    assert dict(index.run(TOPICS, **best.record["settings"] | {"preset": None})) == dict(best) != dict(run)


def test_the_phrase_budget_keeps_the_rarest_pairs(index, tmp_path):
    df = index.stats("w30x")["terms"]["w30x"]["df"]
    index.run({"1": "w0x w1x w30x"}, phrases=True, phrase_budget=df, save_queries=tmp_path / "q")
    assert (tmp_path / "q").read_text() == '1\t=w0x =w1x =w30x ="w1x w30x"\n'


SCRIPT = """
import sys, testbed
index, topics, out = testbed.open(sys.argv[1]), sys.argv[2], sys.argv[3]
index.cluster(similarity="dice").write(f"{out}/similar")
index.cluster(field="title").write(f"{out}/classes")
index.run(topics, preset="best").write(f"{out}/best")
index.run(topics, feedback="rm3", clusters=f"{out}/similar:top=2", smooth=True).write(f"{out}/through")
index.run(topics, feedback="ide:docs=0", judgments={1: {sys.argv[4]: 1}}).write(f"{out}/like")
"""


def test_one_answer_for_any_ranks_and_history(index, python, tmp_path):
    extra = generate.documents(3, 50, "extra")
    changed = testbed.build(tmp_path / "changed", map(as_text, DOCUMENTS[:150:-1] + extra))
    changed.add(map(as_text, DOCUMENTS[:151]))
    changed.delete(document["docno"] for document in extra)
    (tmp_path / "topics").write_text("".join(f"{topic}\t{text}\n" for topic, text in TOPICS.items()))
    liked = index.run(TOPICS)["2"][0][0]
    cases = {"alone": (index, None), "shared": (index, 2), "changed": (changed, 3)}
    for name, (opened, ranks) in cases.items():
        python("-c", SCRIPT, opened.paths[0], tmp_path / "topics", tmp_path / f"out-{name}", liked, ranks=ranks)
    for file in ("similar", "classes", "best", "through", "like"):
        [content] = {(tmp_path / f"out-{name}" / file).read_bytes() for name in cases}
        assert content
