"""Threads share an index, and indexes, models and runs travel to other processes."""

import math
import multiprocessing
import pickle
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import generate
import joblib
import pytest

import testbed
from testbed.models.registry import find_model

WORDS = generate.topics(61, 12)
PAIRS = [text.split() for text in WORDS.values() if " " in text]
JOBS = [
    (WORDS, {}),
    (WORDS, {"model": "dph", "k": 10}),
    (WORDS, {"model": "smart:scheme=ltc.ltc", "position": "ip", "proximity": "sentence"}),
    (WORDS, {"model": "bm25f", "phrases": True}),
    ([f'"{words[0]} {words[1]}"' for words in PAIRS], {"syntax": True}),
    ([f"{words[0]} AND {words[1]} NOT w7x" for words in PAIRS], {"syntax": True}),
    (WORDS, {"feedback": "rm3:common=1"}),
    (WORDS, {"preset": "best"}),
]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return generate.built(tmp_path_factory.mktemp("shared") / "index", generate.documents(61, 2500))[0].paths[0]


@pytest.fixture(scope="module")
def serial(path):
    index = testbed.open(path)
    return [index.run(topics, **settings) for topics, settings in JOBS]


def test_eight_threads_give_the_serial_answers(path, serial):
    interval, index = sys.getswitchinterval(), testbed.open(path)
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as pool:
            assert list(pool.map(lambda job: index.run(job[0], **job[1]), JOBS * 6)) == serial * 6
    finally:
        sys.setswitchinterval(interval)


def test_a_spawned_pool_gives_the_serial_answers(path, serial):
    index = testbed.open(path)
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        futures = [pool.submit(index.run, topics, **settings) for topics, settings in JOBS]
        assert [future.result() for future in futures] == serial


def test_joblib_gives_the_serial_answers(path, serial):
    index = testbed.open(path)
    assert joblib.Parallel(2)(joblib.delayed(index.run)(topics, **settings) for topics, settings in JOBS) == serial


def test_models_travel_to_another_process(path, tmp_path):
    boost = 2.0

    @testbed.weighting(monotone=True)
    def local(tf, doc, term, collection, slope=0.2):
        return boost * math.log1p(tf) / (1 + slope * doc.length)

    (tmp_path / "m.py").write_text("def half(x): return x / 2\ndef f(tf, doc, term, all): return half(tf)")
    index = testbed.open(path)
    models = [
        local.using(slope=0.4),
        *map(find_model, ["bm25:b=0.3", "sdm", "smart:scheme=Lnu.ltu", f"{tmp_path}/m.py:f"]),
    ]
    expected = [index.run(WORDS, model=model) for model in models]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert [pool.submit(index.run, WORDS, model=model).result() for model in models] == expected


def test_a_pickled_index_is_found_from_another_folder(path, tmp_path, monkeypatch):
    monkeypatch.chdir(path.parent)
    index = testbed.open(path.name)
    monkeypatch.chdir(tmp_path)
    assert len(pickle.dumps(index)) < 1000
    assert pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(index)))).run(WORDS) == index.run(WORDS)


def test_a_pickled_index_refuses_a_state_that_has_changed(tmp_path):
    index = testbed.build(tmp_path / "index", [{"docno": "a", "text": "tea"}])
    pickled = pickle.dumps(index)
    index.add([{"docno": "b", "text": "tea"}])
    stale = pickle.loads(pickled)
    with pytest.raises(testbed.UserError, match="has changed since"):
        stale.run(["tea"])
