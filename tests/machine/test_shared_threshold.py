"""Ranks that score against one threshold lose no result, however unevenly the best documents lie."""

import json
import random

import pytest

import testbed

SCRIPT = """
import json, sys, testbed
from testbed.engine.score import query_plan, state
from testbed.machine.world import world

topics, looks, score_windows = json.loads(sys.argv[1]), [], query_plan.Plan.score_windows

def count_looks(*given, again=False):
    looks.append(again)
    if again and sys.argv[2] == "cramped":
        query_plan._room.arena = query_plan._room.arena[: state.SHARED_BYTES + 64]
    return score_windows(*given, again=again)

query_plan.Plan.score_windows = count_looks
index = testbed.open("index")
for number, settings in enumerate(json.loads(sys.argv[3])):
    index.run(topics, syntax=True, **settings).write(f"run-{number}")
assert any(world().allgather(any(looks)))
"""
TOPICS = ["early", "late", "middle red", "red", "red odd early late", '"red odd"', "red AND NOT late", "rare"]
SETTINGS = [
    *({"model": model, "k": k} for model in ("bm25", "coordination") for k in (1, 30, 400)),
    {"model": "dirichlet", "k": 100, "passages": "sentence"},
    {"model": "bm25tp", "k": 100},
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    rng, folder = random.Random(0), tmp_path_factory.mktemp("uneven")

    def document(number):
        words = rng.choices(["red", "odd", "other", "more"], k=rng.randint(1, 12)) + ["rare"] * (number % 700 == 0)
        for word, centre in ("early", 0), ("middle", 1500), ("late", 3000):
            words += [word] * rng.randint(0, 1 + 8 * (abs(number - centre) < 300))
        return {"docno": f"d{rng.random()}", "text": " ".join(words)}

    index = testbed.build(folder / "index", map(document, range(1000)))
    for first in (1000, 2000):
        index.add(map(document, range(first, first + 1000)))
    assert index.stats()["partitions"] == 3
    return folder


@pytest.mark.mpi
@pytest.mark.parametrize(("ranks", "window", "arena"), [(3, 70, "roomy"), (2, 400, "cramped")])
def test_uneven_ranks_give_the_run_of_one(python, folder, ranks, window, arena):
    arguments = json.dumps(TOPICS), arena, json.dumps(SETTINGS)
    python("-c", SCRIPT, *arguments, ranks=ranks, cwd=folder, env={"TESTBED_WINDOW": str(window)})
    for number, settings in enumerate(SETTINGS):
        everything = testbed.open(folder / "index").run(TOPICS, syntax=True, **settings | {"k": 3000})
        found = testbed.read_run(folder / f"run-{number}")
        for topic, results in everything.items():
            assert [docno for docno, _ in found[topic]] == [docno for docno, _ in results[: settings["k"]]], settings
