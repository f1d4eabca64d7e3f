import json
import random

import pytest

import testbed
from testbed.errors import UserError
from testbed.learning import batching
from testbed.learning.clusters import reallocation

SUBJECTS = {
    "sea": "ship wave harbour sail fish tide",
    "sky": "cloud rain wind storm thunder fog",
    "farm": "cow wheat barn plough field goat",
}


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    rng = random.Random(0)
    documents = [
        {"docno": f"{name}{number}", "class": f"{name} 4.2" if number < 2 else name}
        | {"text": " ".join([*rng.choices(words.split(), k=8), "the", "report"])}
        for name, words in SUBJECTS.items()
        for number in range(20)
    ]
    folder = tmp_path_factory.mktemp("clusters")
    return testbed.build(folder / "index", [*documents, {"docno": "odd", "text": "zebra"}], fields="text,class")


def docnos_of(name):
    return sorted(f"{name}{number}" for number in range(20))


@pytest.mark.parametrize("similarity", ["cosine", "dice", "jaccard"])
def test_planted_subjects_are_found_and_described(index, similarity):
    *found, rest = index.cluster(similarity=similarity, clusters=3, terms=7)
    assert [cluster.docnos for cluster in found] == [docnos_of(name) for name in sorted(SUBJECTS)]
    assert set(found[0].terms) == {"farm", *SUBJECTS["farm"].split()}
    assert (rest.name, rest.docnos) == ("(rest)", ["odd"])


def test_a_sample_and_small_portions_find_them_too(index, monkeypatch):
    whole, run = index.cluster(clusters=3), index.run(SUBJECTS, preset="best")
    monkeypatch.setattr(reallocation, "SAMPLE", 15)
    monkeypatch.setattr(batching, "_WORDS_AT_ONCE", 200)
    assert list(index.cluster(clusters=3)) == list(whole)
    assert dict(index.run(SUBJECTS, preset="best")) == dict(run)


def test_a_document_is_in_each_of_its_classes(index):
    found = {cluster.name: cluster.docnos for cluster in index.cluster(field="class")}
    numbered = ["farm0", "farm1", "sea0", "sea1", "sky0", "sky1"]
    assert found == {name: docnos_of(name) for name in SUBJECTS} | {"4.2": numbered, "(rest)": ["odd"]}


def test_retrieval_goes_through_the_best_clusters(index, cli, tmp_path):
    cli("cluster", index.paths[0], "-k", 3, "--out", file := tmp_path / "clusters.jsonl")
    assert [json.loads(line)["size"] for line in file.read_text().splitlines()] == [20, 20, 20, 1]
    topics = {"1": "ship wave cow", "2": "unheard"}
    plain, one, two = (index.run(topics, clusters=clusters) for clusters in (None, f"{file}:top=1", file))
    assert sorted(dict(one["1"])) == docnos_of("sea")
    assert sorted(dict(two["1"])) == docnos_of("farm") + docnos_of("sea")
    assert two["1"][: len(plain["1"])] == plain["1"]
    assert two["2"] == []


@pytest.mark.parametrize(
    ("content", "message"),
    [("", "no clusters"), ('{"docnos": ["odd"]}\n[1]', ":2: "), ('{"docnos": ["z"]}', "none of")],
)
def test_a_wrong_file_is_named(index, tmp_path, content, message):
    (tmp_path / "file").write_text(content)
    with pytest.raises(UserError, match=message):
        index.run({"1": "ship"}, clusters=tmp_path / "file")


@pytest.mark.parametrize(
    "options", [{"similarity": "taxi"}, {"clusters": 0}, {"field": "colour"}, {"field": "class", "k": 2}, {"size": 1}]
)
def test_wrong_options_are_refused(index, options):
    with pytest.raises(UserError):
        index.cluster(**options)


@pytest.mark.parametrize("texts", [[""], ["cat", "dog"], ["cat dog"] * 3])
def test_tiny_collections(tmp_path, texts):
    index = testbed.build(tmp_path / "index", [{"docno": "first", "text": "An index cannot be built with no words."}])
    index.add([{"docno": f"d{n}", "text": text} for n, text in enumerate(texts)])
    index.delete("first")
    [cluster] = index.cluster(clusters=5)
    assert len(cluster.docnos) == len(texts)
    assert len(index.run({"1": "cat"}, preset="best")["1"]) == sum("cat" in text for text in texts)
