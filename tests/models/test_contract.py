"""What every model must do, and each one's formula written out again."""

import math
from collections import Counter
from itertools import pairwise

import generate
import numpy as np
import oracle as plain
import pytest
import structure_oracle
from oracle import bm25

import testbed
from testbed.models.registry import find_model, model_names
from testbed.models.statistics import Collection, Doc, Term

SCHEMES = ["lnc.ltc", "ltc.nnn", "atc.atc", "Lnu.ltu", "dpb.bpn", "mtp.Lnc", "bnn.nnn"]
MODELS = [*model_names(), *(f"smart:scheme={scheme}" for scheme in SCHEMES)]
TOPICS = generate.topics(11, 8)


@pytest.fixture(scope="module")
def documents():
    return generate.documents(11, 260)


@pytest.fixture(scope="module")
def pair(documents, tmp_path_factory):
    return generate.built(tmp_path_factory.mktemp("models") / "index", documents, memory="1M")


def bm25_plus(tf, doc, term, collection):
    normalised = tf / (0.25 + 0.75 * doc.length / collection.mean_length)
    return (2.2 * normalised / (1.2 + normalised) + 1) * math.log((collection.size + 1) / term.df)


def dph(tf, doc, term, collection):
    share = tf / doc.length
    if share == 1:
        return 0
    gain = tf * math.log2(tf * collection.mean_length / doc.length * collection.size / term.cf)
    return (1 - share) ** 2 / (tf + 1) * (gain + 0.5 * math.log2(2 * math.pi * tf * (1 - share)))


def pl2(tf, doc, term, collection):
    tfn, mean = tf * math.log2(1 + collection.mean_length / doc.length), term.cf / collection.size
    return (tfn * math.log2(tfn / mean) + (mean - tfn) / math.log(2) + 0.5 * math.log2(2 * math.pi * tfn)) / (tfn + 1)


def smart(oracle, scheme, counts):
    size = oracle.collection.size

    def weights(triple, counts):
        most, mean = max(counts.values()), sum(counts.values()) / len(counts)
        tf = {
            "n": lambda tf: tf,
            "b": lambda tf: 1,
            "l": lambda tf: 1 + math.log(tf),
            "d": lambda tf: 1 + math.log(1 + math.log(tf)),
            "a": lambda tf: 0.5 + 0.5 * tf / most,
            "m": lambda tf: tf / most,
            "L": lambda tf: (1 + math.log(tf)) / (1 + math.log(mean)),
        }[triple[0]]
        idf = {"n": lambda df: 1, "t": lambda df: math.log(size / df), "p": lambda df: max(math.log(size / df - 1), 0)}
        return {term: tf(count) * idf[triple[1]](dfs[term]) for term, count in counts.items()}

    dfs = Counter(term for doc in oracle.docs.values() for term in doc.counts)
    vectors = {docno: weights(scheme[:3], doc.counts) for docno, doc in oracle.docs.items() if doc.counts}
    lengths = {docno: math.hypot(*vector.values()) for docno, vector in vectors.items()}
    mean_distinct = sum(map(len, vectors.values())) / size
    norm = {
        "n": lambda docno: 1,
        "c": lengths.get,
        "p": lambda docno: 0.25 + 0.75 * lengths[docno] * size / sum(lengths.values()),
        "u": lambda docno: 0.8 * mean_distinct + 0.2 * len(vectors[docno]),
        "b": lambda docno: 0.8 + 0.2 * oracle.docs[docno].length / oracle.collection.mean_length,
    }[scheme[2]]
    query = weights(scheme[4:], counts)
    length = math.hypot(*query.values()) if scheme[6] == "c" else 1
    return {
        docno: sum(vector[term] * query[term] for term in query.keys() & vector) / norm(docno) / length
        for docno, vector in vectors.items()
        if query.keys() & vector
    }.items()


def likelihood(oracle, nodes, probability):
    """Straight from the definition: the log of P(query | document) / P(query | collection)."""
    found = {node: oracle.occurrences(node) for node in nodes if oracle.occurrences(node)}
    priors = {node: oracle.term(node).cf / oracle.collection.words for node in found}
    return {
        docno: sum(
            nodes[node]
            * math.log(probability(len(found[node].get(docno, ())), oracle.docs[docno].length, prior) / prior)
            for node, prior in priors.items()
        )
        for docno in set().union(*found.values())
    }.items()


def dirichlet(tf, length, prior):
    return (tf + 1000 * prior) / (length + 1000)


def bm25f(oracle, counts, weights):
    lengths = {docno: Counter(place.field for place in places) for docno, places in oracle.places.items()}
    means = {field: words / oracle.collection.size for field, words in sum(lengths.values(), Counter()).items()}
    scores = Counter()
    for word, count in counts.items():
        for docno, places in oracle.occurrences(word).items():
            tf = sum(weights.get(p.field, 1) / (0.25 + 0.75 * lengths[docno][p.field] / means[p.field]) for p in places)
            scores[docno] += count * plain.bm25(tf, oracle.docs[docno], oracle.term(word), oracle.collection, b=0)
    return scores.items()


def with_positions(oracle, counts, **hooks):
    return oracle.rank(counts, hooks).items()


def expected(oracle, model, text):
    counts = Counter(text.split())
    pairs = Counter(pairwise(text.split()))
    dependent = {word: 0.85 * count for word, count in counts.items()}
    dependent |= {("phrase", *pair): 0.1 * count for pair, count in pairs.items()}
    dependent |= {("near", 7, *pair): 0.05 * count for pair, count in pairs.items()}
    return {
        "bm25": lambda: oracle.search(counts),
        "bm25-plus": lambda: oracle.search(counts, weight=bm25_plus),
        "bm25tp": lambda: with_positions(oracle, counts, weight=bm25, positions=structure_oracle.bm25tp),
        "mindist": lambda: with_positions(oracle, counts, weight=bm25, positions=structure_oracle.mindist),
        "plm": lambda: with_positions(
            oracle,
            counts,
            weight=lambda tf, doc, term, all: math.log(1 + tf * all.words / 1000 / term.cf) / 2,
            addend=structure_oracle.plm_addend,
            positions=structure_oracle.plm,
        ),
        "bm25f": lambda: bm25f(oracle, counts, {}),
        "coordination": lambda: oracle.search(dict.fromkeys(counts, 1), weight=lambda *_: 1),
        "impact": lambda: oracle.search(counts, weight=lambda tf, *_: tf),
        "dirichlet": lambda: likelihood(oracle, counts, dirichlet),
        "dph": lambda: oracle.search(counts, weight=dph),
        "jelinek-mercer": lambda: likelihood(oracle, counts, lambda tf, n, prior: (0.3 * tf / n + 0.7 * prior) / 0.7),
        "pl2": lambda: oracle.search(counts, weight=pl2),
        "sdm": lambda: likelihood(oracle, dependent, dirichlet),
        "smart": lambda: smart(oracle, model.partition("=")[2] or "lnc.ltc", counts),
        "tfidf": lambda: oracle.search(counts, weight=lambda tf, doc, term, all: tf * math.log(all.size / term.df)),
    }[model.partition(":")[0]]()


@pytest.mark.parametrize("model", MODELS)
def test_agrees_with_the_oracle(pair, model):
    index, oracle = pair
    run = index.run(TOPICS, model=model)
    for topic, text in TOPICS.items():
        generate.assert_close(run[topic], expected(oracle, model, text))


@pytest.mark.parametrize("model", MODELS)
def test_depends_only_on_the_set_of_documents(pair, documents, model, tmp_path):
    other, _ = generate.built(tmp_path / "index", documents[::-1], case="keep", stem="none")
    assert other.run(TOPICS, model=model, case="fold", stem="english") == pair[0].run(TOPICS, model=model)


@pytest.mark.parametrize("model", MODELS)
def test_a_short_run_is_the_top_of_a_long_one(pair, model):
    full, short = pair[0].run(TOPICS, model=model), pair[0].run(TOPICS, model=model, k=3)
    assert all(short[topic] == full[topic][:3] for topic in TOPICS)


@pytest.mark.parametrize("model", MODELS)
def test_combines_with_every_variant(pair, model):
    variants = {"phrases": True, "position": "ip", "proximity": "sentence", "doc_length": True}
    run = pair[0].run(TOPICS, model=model, field_weights="title=3", idf_from=pair[0], **variants)
    unvaried = pair[0].run(TOPICS, model=model)
    assert all(dict(run[topic]).keys() == dict(unvaried[topic]).keys() for topic in TOPICS)
    assert all(abs(score) < 1000 for score in run.scores)


@pytest.mark.parametrize("model", MODELS)
def test_stays_sensible_for_a_fractional_tf(tmp_path, model):
    """With ip, tf is 1/40 here. A formula built for whole numbers can swing far negative, or above the lead's."""
    filler = ["filler words here."] * 39
    documents = [{"docno": "lead", "text": "\n\n".join(["zebra.", *filler])}]
    documents += [{"docno": "late", "text": "\n\n".join([*filler, "zebra."])}]
    documents += [{"docno": str(number), "text": "\n\n".join(filler)} for number in range(300)]
    scores = dict(testbed.build(tmp_path / "index", documents).run({"1": "zebra"}, model=model, position="ip")["1"])
    assert scores["lead"] >= scores["late"] > (math.log(0.3) if model == "mindist" else 0)


def test_bm25f_weighs_fields(pair):
    index, oracle = pair
    run = index.run({"1": "w1x w4x"}, model="bm25f", field_weights={"title": 3})
    generate.assert_close(run["1"], bm25f(oracle, {"w1x": 1, "w4x": 1}, {"title": 3}))


# "cat" in d1: tf 2, length 4, 3 distinct; df 1, cf 2; 2 documents, 6 words, mean length 3. "dog" is in both.
WORKED = {
    "bm25": math.log(2) * 2 * 2.2 / (2 + 1.2 * 1.25),
    "bm25-plus:delta=0.5": math.log(3) * (2 * 2.2 / (2 + 1.2 * 1.25) + 0.5),
    "bm25f": math.log(2) * 1.6 * 2.2 / (1.6 + 1.2),
    "bm25tp": math.log(2) * 2 * 2.2 / (2 + 1.2 * 1.25),
    "coordination": 1,
    "impact": 2,
    "mindist": math.log(2) * 2 * 2.2 / (2 + 1.2 * 1.25) + math.log(0.3 + math.exp(-4)),
    "plm:mu=6,sigma=1e6": math.log((2 + 2) / (4 + 6) * 3),  # So wide a kernel sees the whole document.
    "dirichlet:mu=6": math.log((2 + 2) / (4 + 6) * 3),
    "dph": 0.25 / 3 * (2 * math.log2(1.5) + 0.5 * math.log2(2 * math.pi)),
    "jelinek-mercer:lambda=0.5": math.log(2.5),
    "pl2:c=4": (4 * 2 - 3 / math.log(2) + 0.5 * math.log2(8 * math.pi)) / 5,
    "sdm:mu=6": 0.85 * math.log(1.2),
    "smart:scheme=nnc.nnn": 2 / math.sqrt(6),
    "smart:scheme=ntc.ntc": 2 / math.sqrt(5),
    "tfidf": 2 * math.log(2),
}


@pytest.mark.parametrize("model", WORKED)
def test_a_worked_case(tmp_path, model):
    documents = [{"docno": "d1", "text": "cat cat dog emu"}, {"docno": "d2", "text": "dog fox"}]
    run = testbed.build(tmp_path / "index", documents).run({"1": "cat"}, model=model)
    assert run["1"] == [("d1", pytest.approx(WORKED[model], rel=1e-6))]


@pytest.mark.parametrize(("model", "first"), [("bm25", "short"), ("bm25+", "long"), ("BM25plus:delta=0", "short")])
def test_bm25_plus_lets_a_long_document_with_both_terms_beat_a_short_one_with_one(tmp_path, model, first):
    texts = {"long": "cat dog " + "emu " * 30, "short": "cat", "other": "dog " + "fox " * 9, "last": "gnu"}
    index = testbed.build(tmp_path / "index", [{"docno": docno, "text": text} for docno, text in texts.items()])
    assert index.run({"1": "cat dog"}, model=model)["1"][0][0] == first


def test_every_model_has_a_worked_case():
    assert {model.partition(":")[0] for model in WORKED} == set(model_names())


@pytest.mark.parametrize("name", [name for name in model_names() if "bound" in find_model(name).parts])
def test_a_declared_bound_is_monotone_and_never_below_the_weight(name):
    model, collection = find_model(name), Collection(1e6, 3e8, 300.0)
    counts, lengths = [0.1, 0.7, *np.geomspace(1, 3000, 60)], np.unique(np.geomspace(1, 1e6, 50).round())
    for cf in np.geomspace(1, 1e8, 40):
        weights, bounds = (
            np.maximum(
                [[model.call(part, tf, Doc(n, 1, 1, 1), Term(cf, 1, 1), collection) for tf in counts] for n in lengths],
                0,
            )
            for part in ("weight", "bound")
        )
        assert (weights <= bounds).all()
        assert (np.diff(bounds, axis=1) >= -1e-12).all()
        assert (np.diff(bounds, axis=0) <= 1e-12).all()
