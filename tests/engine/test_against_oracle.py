"""Ids, order, scores, statistics and coordinates, on seeded random collections."""

import random
from collections import Counter

import generate
import pytest
from oracle import bm25

import testbed
from testbed.models.registry import find_model


@pytest.fixture(scope="module", params=[(1, 1, "1G"), (2, 30, "1G"), (3, 700, "1G"), (4, 900, "3M")], ids=str)
def pair(request, tmp_path_factory):
    seed, count, memory = request.param
    return generate.built(tmp_path_factory.mktemp("oracle") / "index", generate.documents(seed, count), memory=memory)


@pytest.mark.parametrize("k", [1, 7, 1000])
def test_bm25_gives_the_oracles_ids_order_and_scores(pair, k):
    index, oracle = pair
    topics = generate.topics(k, 12)
    run = index.run(topics, k=k)
    for topic, text in topics.items():
        assert run[topic] == oracle.search(Counter(text.split()), k)


def test_parameters_reach_the_model(pair):
    index, oracle = pair
    run = index.run({"1": "w1x w5x"}, model="bm25:k1=0.9,b=0.4")
    assert run["1"] == oracle.search({"w1x": 1, "w5x": 1}, weight=lambda *given: bm25(*given, k1=0.9, b=0.4))


def test_statistics_are_the_oracles(pair):
    index, oracle = pair
    stats = index.stats(generate.WORDS, "w0x w1x", "absent")
    assert (stats["documents"], stats["words"]) == (oracle.collection.size, oracle.collection.words)
    expected = {word: vars(oracle.term(word)) for word in [*generate.WORDS, "absent"]}
    assert stats["terms"] == expected | {"w0x w1x": vars(oracle.term(("phrase", "w0x", "w1x")))}


def test_every_occurrence_has_its_coordinates(pair):
    index, oracle = pair
    for word in generate.WORDS:
        expected = [(docno, *place[1:]) for docno, places in oracle.occurrences(word).items() for place in places]
        found = list(zip(*(column.tolist() for column in index.coordinates(word)), strict=True))
        assert found == sorted(expected, key=lambda row: (row[0].encode(), row[-1]))


def test_a_small_memory_makes_several_partitions(tmp_path):
    index, _ = generate.built(tmp_path / "index", generate.documents(4, 900), memory="3M")
    assert index.stats()["partitions"] > 1


@pytest.fixture(scope="module")
def many_windows(tmp_path_factory):
    """Enough documents for several windows, and for every way of scoring one."""
    rng = random.Random(5)
    documents = [
        {"docno": f"{rng.random():.9f}-{number}", "title": [], "body": [[generate.words(rng, rng.randint(1, 12))]]}
        for number in range(40_000)
    ]
    return generate.built(tmp_path_factory.mktemp("windows") / "index", documents, memory="90M")


@pytest.mark.parametrize("k", [1, 10, 300, 5000])
@pytest.mark.parametrize("options", [{}, {"phrases": True}, {"position": "ip", "proximity": "sentence"}], ids=str)
def test_pruning_and_batching_change_nothing(many_windows, k, options):
    index, _ = many_windows
    topics = generate.topics(k, 40)
    unpruned = testbed.weighting(find_model("bm25").parts["weight"])
    pruned = index.run(topics, k=k, **options)
    assert pruned == index.run(topics, k=k, model=unpruned, **options)
    for topic in list(topics)[:8]:
        assert index.run({topic: topics[topic]}, k=k, **options)[topic] == pruned[topic]


def test_many_windows_agree_with_the_oracle(many_windows):
    index, oracle = many_windows
    assert index.run({"1": "w0x w3x w30x w30x"}, k=500)["1"] == oracle.search({"w0x": 1, "w3x": 1, "w30x": 2}, 500)


def test_best_documents_at_either_end_of_the_collection_are_found(tmp_path):
    """Scores that rise or fall through the index mislead any guess at the final threshold."""
    count = 60_000
    documents = [
        {"docno": f"{number:06}", "text": "early " * (1 + (count - number) // 2000) + "late " * (1 + number // 2000)}
        for number in range(count)
    ]
    index = testbed.build(tmp_path / "index", documents)
    topics = {"1": "early", "2": "late", "3": "early late"}
    everything = index.run(topics, k=count)
    for k in (10, 1000):
        run = index.run(topics, k=k)
        assert all(run[topic] == everything[topic][:k] for topic in topics)


def test_awkward_batches(tmp_path, caplog):
    index = testbed.build(tmp_path / "index", [{"docno": "a", "text": "the cat"}, {"docno": "b", "text": ""}])
    long = " ".join(f"word{number}" for number in range(5000)) + " cat"
    run = index.run({"1": "the of", "2": "unknown", "3": long, "4": 'cat? "/ : - ( AND', "5": ""}, k=10**9)
    assert [len(run[topic]) for topic in run] == [0, 0, 1, 1, 0]
    assert "No results for topics 1, 2, 5" in caplog.text
    assert len(index.run({})) == 0


def test_an_index_left_with_empty_documents_answers_nothing(tmp_path):
    index = testbed.build(tmp_path / "index", [{"docno": "a", "text": "..."}, {"docno": "b", "text": "cat"}])
    index.delete("b")
    index.compact()
    for options in ({}, {"model": "bm25f"}, {"position": "ip", "proximity": "sentence"}, {"model": "dirichlet"}):
        assert (len(index), index.run({"1": "cat"}, **options)["1"]) == (1, [])
