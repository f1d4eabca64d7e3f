"""Weighing by field gives the same runs from side lists as from positions, whichever field is the main one."""

import random

import pytest

import testbed

SETTINGS = [
    {"field_weights": "title=2.5,notes=0.3"},
    {"field_weights": "title=40,text=0"},
    {"model": "bm25f", "field_weights": "title=3,notes=0.5"},
    {"model": "bm25f:b=0", "field_weights": "text=0.1"},
    {"model": "dph", "field_weights": "title=2"},
]
WORDS = [f"w{number}x" for number in range(60)]
TOPICS = ["w0x", "w1x w30x", "w59x", "w2x w3x w5x w8x w13x w21x w34x w55x"]


def make_documents(seed, count, sizes):
    rng = random.Random(seed)
    for number in range(count):
        lengths = {name: rng.randrange(size) * rng.choice([1, 1, 1, 9]) for name, size in sizes.items()}
        fields = {name: rng.choices(WORDS, [1 / (1 + n) ** 1.3 for n in range(60)], k=k) for name, k in lengths.items()}
        yield {"docno": f"{seed}-{number}", **{name: " ".join(words) for name, words in fields.items()}}


def build(path):
    index = testbed.build(path, make_documents(1, 2500, {"title": 5, "text": 99, "notes": 3}))
    index.add(make_documents(2, 400, {"title": 30, "text": 4}))
    index.delete([f"1-{number}" for number in range(0, 2500, 7)])
    return index


def main_fields(index):
    return [segment.partition.main_field for segment in index.snapshot.shard.segments]


@pytest.fixture(scope="module")
def indexes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("side-lists")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("testbed.storage.side_lists._FEW_WORDS", 0)
        patch.setattr("testbed.storage.side_lists._LEAST_SHARE", 1)
        without = build(folder / "without")
    return build(folder / "with"), without


def test_each_partition_has_its_own_main_field(indexes):
    assert [main_fields(index) for index in indexes] == [["text", "title"], ["", ""]]


@pytest.mark.parametrize("options", SETTINGS, ids=str)
@pytest.mark.parametrize("window", [32768, 300])
def test_side_lists_change_no_run(indexes, options, window, monkeypatch):
    everything = indexes[1].run(TOPICS, k=3000, **options)
    monkeypatch.setenv("TESTBED_WINDOW", str(window))
    index = testbed.open(indexes[0].paths)
    for k in (1, 4, 30, 3000):
        assert dict(index.run(TOPICS, k=k, **options)) == {topic: found[:k] for topic, found in everything.items()}


def test_a_hook_is_not_blamed_for_counts_that_no_document_has(tmp_path):
    documents = [{"docno": str(n), "title": "oil", "text": f"oil {'gas ' * (n % 2)}a b c d e f"} for n in range(900)]
    model = testbed.weighting(monotone=True)(lambda tf, doc, term, collection: tf / (tf + 1))
    model.field_frequency(lambda tf, field, doc, collection: 1 / (3 - tf) / field.length)
    [(_, score)] = testbed.build(tmp_path / "index", documents).run(["oil"], k=1, model=model)["1"]
    assert score == pytest.approx((1 / 2 + 1 / 14) / (1 + 1 / 2 + 1 / 14))
