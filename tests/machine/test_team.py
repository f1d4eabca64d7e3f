"""`ranks=N` in Python: the answers of one rank, from worker processes that come and go unnoticed."""

import gc
import itertools
import json
import logging
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import generate
import numpy as np
import pandas
import pytest
from oracle import as_text

import testbed
from testbed.ecosystem.pyterrier import Retriever
from testbed.errors import RankCrashError
from testbed.machine.crew import Crew
from testbed.machine.socket_world import SocketWorld
from testbed.machine.world import enter
from testbed.pipeline.custom import RankingStage

DOCUMENTS = list(map(as_text, generate.documents(71, 900)))
TOPICS = generate.topics(71, 14)


def workers_of(index):
    return [worker.pid for worker in index._team._workers]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture(scope="module")
def one(tmp_path_factory):
    return testbed.build(tmp_path_factory.mktemp("team") / "one", DOCUMENTS, store_text=True)


@pytest.fixture(scope="module")
def three(one):
    """It is built from a generator that can be read once, and that yields the same dict each time."""
    document = {}
    stream = (document.update(next_one) or document for next_one in DOCUMENTS)
    with testbed.build(one.paths[0].with_name("three"), stream, store_text=True, ranks=3) as index:
        yield index


@pytest.fixture
def two(one):
    with testbed.open(one.paths[0], ranks=2) as index:
        yield index


@pytest.fixture(scope="module")
def qrels(one):
    return {topic: {docno: 1 for docno, _ in found[1:12:2]} for topic, found in one.run(TOPICS).items() if found}


def assert_same_run(shared, one, topics=TOPICS, **settings):
    run = shared.run(topics, **settings)
    assert run == one.run(topics, **settings)
    assert run.record["ranks"] == shared._team.size


def test_every_rank_builds_a_share(one, three):
    assert three.stats()["partitions"] == 3
    for method in ("documents", "vocabulary"):
        assert all(map(np.array_equal, getattr(three, method)(), getattr(one, method)()))
    assert three.show(DOCUMENTS[5]["docno"]) == one.show(DOCUMENTS[5]["docno"])
    assert list(three.search("w1x w5x")) == list(one.search("w1x w5x"))
    three.check()


@pytest.mark.parametrize(
    "settings",
    [{}, {"k": 3, "model": "coordination"}, {"model": "smart", "phrases": True}, {"feedback": "rm3", "position": "ip"}],
    ids=str,
)
def test_runs_are_those_of_one_rank(one, three, settings):
    assert_same_run(three, one, **settings)
    assert_same_run(three, one, {"1": "w2x w7x"}, **settings)


MANY_TOPICS = {str(number): f"w{number % 31}x w{number % 17}x" for number in range(700)} | {"none": "zebra"}


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"k": 3, "model": "sdm", "stop": ["w1x", "w2x"]},
        {"model": "smart", "phrases": True, "phrase_budget": 300},
        {"model": lambda tf, doc, term, collection: tf / term.df, "syntax": True},
        {"stages": ["retrieve", {"stage": "threshold", "score": 2.5}]},
    ],
    ids=["plain", "stop list", "phrases", "own model", "threshold"],
)
def test_a_large_batch_is_divided_by_topics(one, three, settings, caplog):
    run = three.run(MANY_TOPICS, **settings)
    assert caplog.text.count("No results") == 1
    assert run == one.run(MANY_TOPICS, **settings)
    assert run.record["bytes_sent"] < 2000  # The first rank would send results if the documents were divided.


def test_a_share_that_fails_ends_the_call_and_spoils_no_other(one, three):
    with pytest.raises(testbed.UserError, match="topic 3"):
        three.run(MANY_TOPICS | {"3": "(w1x"}, syntax=True)
    assert_same_run(three, one, dict(itertools.islice(MANY_TOPICS.items(), 200)))


def test_a_large_batch_may_still_need_every_rank(one, three, tmp_path):
    assert_same_run(three, one, MANY_TOPICS, k=5, idf_from=one)
    assert_same_run(three, one, MANY_TOPICS, k=5, save_queries=tmp_path / "queries")
    assert len((tmp_path / "queries").read_text().splitlines()) == len(MANY_TOPICS)


def test_runs_and_indexes_may_be_arguments(one, three):
    assert_same_run(three, one, rerank=one.run(TOPICS, k=9), model="dph")
    assert_same_run(three, one, ["w1* AND NOT w0x", "w3x OR w4x", '"w0x w1x"', "w9x"], syntax=True)
    for training in (one, three, one.paths[0]):
        assert_same_run(three, one, idf_from=training)
    assert three.run(iter(TOPICS.values())) == one.run(TOPICS)


def test_training_clustering_and_sweeps_are_those_of_one_rank(one, three, qrels):
    assert three.run(profiles=three.train(TOPICS, qrels)) == one.run(profiles=one.train(TOPICS, qrels))
    assert three.cluster(k=4).to_frame().equals(one.cluster(k=4).to_frame())
    swept, expected = (testbed.sweep(index, TOPICS, qrels, {"b": [0.2, 0.9]}, folds=2) for index in (three, one))
    assert np.array_equal(swept.values, expected.values)
    assert swept.run() == expected.run()


@dataclass(frozen=True)
class KeepLong(RankingStage):
    letters: int = 40

    def rerank(self, query, candidates):
        rows = zip(candidates.docnos, candidates.scores, candidates.texts, strict=True)
        return {docno: score for docno, score, text in rows if len(text) >= self.letters}


def test_users_functions_and_stages_travel_and_may_call_the_index(one, three):
    def by_length(query, candidates):
        return [three.show(docno).length + len(three.run([str(query)], k=2).scores) for docno in candidates.docnos]

    assert_same_run(three, one, rescore=by_length, rescore_depth=3)
    assert three.features(TOPICS, one.run(TOPICS, k=5), ["dph", "pl2"]).equals(
        one.features(TOPICS, one.run(TOPICS, k=5), ["dph", "pl2"])
    )
    assert_same_run(three, one, stages=["retrieve", KeepLong(60)])


def test_an_experiment_writes_the_runs_of_one_rank(root, tmp_path, monkeypatch):
    monkeypatch.chdir(root)
    one, two = (testbed.experiment("experiments/demo.toml", out=tmp_path / str(n), ranks=n) for n in (1, 2))
    assert one.table() == two.table()
    assert (tmp_path / "1/runs/feedback.txt").read_bytes() == (tmp_path / "2/runs/feedback.txt").read_bytes()
    assert json.loads((tmp_path / "2/runs/feedback.txt.json").read_text())["ranks"] == 2


def test_pyterrier_gets_the_results_of_one_rank(one, three):
    queries = pandas.DataFrame({"qid": list(TOPICS), "query": list(TOPICS.values())})
    shared, expected = ((Retriever(index, k=9) >> Retriever(index, model="dph"))(queries) for index in (three, one))
    assert shared.equals(expected)


def test_changes_give_the_index_of_one_rank(one, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("few.tsv").write_text("gone\tw1x w2x\nalso\tw3x\n")
    with testbed.build("index", (path for path in ["few.tsv"]), ranks=2) as index:
        assert index.run(["w3x"])["1"][0][0] == "also"
        assert index.add(iter(DOCUMENTS)) == (len(DOCUMENTS), 0)
        assert index.delete(["gone", "also"]) == 2
        assert_same_run(index, one)
        index.compact()
        monkeypatch.chdir("/")
        assert_same_run(index, one)


def test_it_keeps_its_state_when_another_writer_removes_the_files(tmp_path):
    writer = testbed.build(tmp_path / "index", DOCUMENTS[:50])
    expected = writer.run(TOPICS)
    with testbed.open(tmp_path / "index", ranks=2) as reader:
        writer.delete([document["docno"] for document in DOCUMENTS[:40]])
        writer.compact()
        assert reader.run(TOPICS) == expected != writer.run(TOPICS)


def test_a_generator_may_read_another_index(one, tmp_path):
    docnos = [document["docno"] for document in DOCUMENTS[:30]]
    copies = ({"docno": docno, "text": testbed.open(one.paths[0]).show(docno).text} for docno in docnos)
    with testbed.build(tmp_path / "index", copies, ranks=2) as index:
        assert sorted(docnos) == index.documents().docnos.tolist()


def test_documents_may_be_of_a_class_from_the_current_folder(tmp_path, monkeypatch):
    (tmp_path / "my_rows.py").write_text("class Row(dict): pass\nclass Text(str): pass\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    module = __import__("my_rows")
    rows = (module.Row(docno=str(at), text=module.Text(f"rain w{at}x")) for at in range(50))
    with testbed.build("index", rows, ranks=2) as index:
        assert len(index.postings("rain").docnos) == 50


def test_a_stream_that_was_partly_dealt_is_not_indexed_from_the_middle(tmp_path, monkeypatch):
    class Text(str):
        def __new__(cls, text):
            with suppress(ImportError):
                __import__("my_extras")  # A worker refuses this, so its failure makes the caller try alone.
            return super().__new__(cls, text)

    (tmp_path / "my_extras.py").touch()
    monkeypatch.chdir(tmp_path)
    first = [{"docno": "a", "text": "rain"}, {"docno": "b", "text": Text("snow")}, {"docno": "c", "text": "hail"}, 7]
    rest = ({"docno": str(at), "text": "wind " * 2000} for at in range(3000))
    with pytest.raises(testbed.UserError):
        testbed.build("index", itertools.chain(first, rest), ranks=2)


def test_workers_see_the_environment_as_it_now_is(one, three, monkeypatch):
    def signed(query, candidates):
        return candidates.scores * int(os.environ.get("MY_SIGN", "1"))

    monkeypatch.setenv("MY_SIGN", "-1")
    assert_same_run(three, one, rescore=signed)
    monkeypatch.delenv("MY_SIGN")
    assert_same_run(three, one, rescore=signed)


def test_a_users_module_travels_as_it_now_is(one, three, tmp_path, monkeypatch):
    (tmp_path / "my_weights.py").write_text("POWER = 1.0\ndef f(tf, doc, term, collection):\n    return tf**POWER\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    module = __import__("my_weights")
    for module.POWER in (1.0, 0.5):
        assert_same_run(three, one, model=module.f)


@pytest.mark.parametrize(
    "source",
    [
        "import my_table\ndef f(query, candidates):\n    return candidates.scores * my_table.SIGN",
        "def f(query, candidates):\n    import my_table\n    return candidates.scores * my_table.SIGN",
    ],
    ids=["when loaded", "when called"],
)
def test_code_that_imports_from_the_current_folder_runs_on_one_rank(one, two, tmp_path, monkeypatch, caplog, source):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("my_table.py").write_text("SIGN = -1")
    Path("mine.py").write_text(source)
    assert two.run(TOPICS, rescore="mine.py:f") == one.run(TOPICS, rescore="mine.py:f")
    assert caplog.text.count("it imports my_table") == 1
    assert_same_run(two, one)


def test_what_cannot_be_pickled_runs_on_one_rank(one, three, caplog):
    lock = threading.Lock()
    run = three.run(TOPICS, position=lambda paragraph: 1 / paragraph + lock.locked())
    assert run == one.run(TOPICS, position="ip")
    assert caplog.text.count("runs on one rank") == 1


def test_notes_and_errors_come_once_and_the_workers_stay(one, three, caplog, capfd):
    three.run(TOPICS)
    workers = workers_of(three)
    with caplog.at_level(logging.WARNING):
        three.run(TOPICS | {"99": "zebra"})
    assert caplog.text.count("No results") == 1
    with pytest.raises(testbed.UserError, match="choose from bm25"):
        three.run(TOPICS, model="bm26")
    table = np.ones(3)
    with pytest.raises(testbed.UserError, match=r"test_team.py:\d+: IndexError"):  # Only the last rank meets it.
        three.run(["w9x"] * 8 + ["w0x"], model=lambda tf, doc, term, collection: table[9 * (term.df > 500)])
    assert_same_run(three, one)
    assert workers_of(three) == workers
    assert "No results" not in capfd.readouterr().err


def fail_with(error):
    raise error


@pytest.mark.parametrize(
    ("make_last", "error", "message"),
    [
        (lambda: {"docno": "a b", "text": "x"}, testbed.UserError, "document 5002: the docno 'a b' has a space"),
        (lambda: fail_with(KeyError("mine")), KeyError, "mine"),
        (lambda: fail_with(KeyboardInterrupt()), KeyboardInterrupt, None),
    ],
)
def test_a_failure_stops_an_endless_stream_and_leaves_nothing(tmp_path, make_last, error, message):
    stream = (make_last() if n == 5001 else {"docno": str(n), "text": "some words " * 9} for n in itertools.count())
    with pytest.raises(error, match=message):
        testbed.build(tmp_path / "index", stream, memory="8M", ranks=2)
    assert not list(tmp_path.iterdir())


def test_threads_may_share_it(one, three):
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda k: three.run(TOPICS, k=k), range(1, 13)))
    assert runs == [one.run(TOPICS, k=k) for k in range(1, 13)]


def test_a_killed_worker_is_replaced(one, two):
    def kill_worker(paragraph, caller=os.getpid()):  # noqa: B008
        return 1.0 if os.getpid() == caller else os.kill(os.getpid(), signal.SIGKILL)

    with pytest.raises(RankCrashError, match="rank 1 has ended"):
        two.run(TOPICS, position=kill_worker)
    assert_same_run(two, one)
    os.kill(worker := workers_of(two)[0], signal.SIGKILL)
    wait_until(lambda: two._team._workers[0].poll() is not None)
    assert_same_run(two, one)
    assert workers_of(two) != [worker]


def share_among(members):
    crew = Crew(members)
    try:
        list(crew.share("abc"))
    finally:
        crew.leave()


@pytest.mark.parametrize("error", [RankCrashError, KeyboardInterrupt])
@pytest.mark.parametrize(
    "work",
    [lambda _: share_among(range(2, -1, -1)), lambda _: share_among(range(3)), lambda ranks: ranks.collect(1, bool)],
    ids=["member", "dealer", "collect"],
)
def test_tidying_up_does_not_hide_why_the_workers_were_ended(work, error):
    class Link(socket.socket):
        def recv_into(self, buffer):
            if error is KeyboardInterrupt:
                raise error
            return 0

    with ExitStack() as held:
        pairs = {rank: socket.socketpair() for rank in (1, 2)}
        links = {rank: held.enter_context(Link(fileno=ours.detach())) for rank, (ours, _) in pairs.items()}
        for _, theirs in pairs.values():
            held.enter_context(theirs).send(b"?")
        ranks = SocketWorld(0, links, [links[1].fileno()], held.close)
        with pytest.raises(error), enter(ranks), ranks.local_section():
            work(ranks)


def test_an_idle_worker_sleeps_and_has_no_address(three):
    three.run(TOPICS)
    process = Path(f"/proc/{workers_of(three)[0]}")
    wait_until(lambda: process.joinpath("stat").read_text().rpartition(")")[2].split()[0] == "S")
    links = (os.readlink(link) for link in (process / "fd").iterdir() if int(link.name) > 2)  # noqa: PTH115
    sockets = {link[len("socket:[") : -1] for link in links if link.startswith("socket:")}
    rows = (line.split() for line in Path("/proc/net/unix").read_text().splitlines())
    assert len(sockets) == 2
    assert sockets <= {row[6] for row in rows if len(row) == 7}  # An address would be an eighth column.


def test_workers_end_with_the_index_which_then_works_alone(one):
    closed, dropped = (testbed.open(one.paths[0], ranks=2) for _ in range(2))
    workers = workers_of(closed) + workers_of(dropped)
    assert pickle.loads(pickle.dumps(closed)).run(TOPICS).record["ranks"] == 1
    assert all(map(is_running, workers))
    closed.close()
    del dropped
    gc.collect()
    assert not any(map(is_running, workers))
    assert closed.run(TOPICS) == one.run(TOPICS)


@pytest.mark.parametrize("ranks", [0, -1, 2.5, "2", True, 100_000])
def test_a_wrong_number_of_ranks_is_refused(one, ranks):
    with pytest.raises(testbed.UserError, match="ranks must be a whole number from 1"):
        testbed.open(one.paths[0], ranks=ranks)


SCRIPT = """
import os, signal, sys, time, testbed
signal.signal(signal.SIGINT, signal.default_int_handler)
index, caller = testbed.open(sys.argv[1], ranks=2), os.getpid()

def stall(paragraph):
    if os.getpid() != caller:
        open("worker", "x").write(str(os.getpid()))
        time.sleep(600)
    return 1.0

def mine(tf, doc, term, collection):
    return tf / doc.length

try:
    index.run(["w1x", "w2x"], position=stall)
except KeyboardInterrupt:
    run = index.run(["w1x", "w2x"], model=mine)
    print(run.record["ranks"], run == testbed.open(sys.argv[1]).run(["w1x", "w2x"], model=mine))
    print(index._team._workers[0].pid)
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_script_with_no_main_guard_survives_ctrl_c_and_leaves_no_worker(one, tmp_path, number):
    """It has no MPI library, and runs in a folder of files that a child must not import."""
    (tmp_path / "script.py").write_text(SCRIPT)
    (folder := tmp_path / "work").mkdir()
    for name in ("numpy", "cloudpickle", "socket"):
        (folder / f"{name}.py").write_text("raise SystemExit('imported from the current folder')")
    command, mark = [sys.executable, tmp_path / "script.py", one.paths[0]], folder / "worker"
    options = {"cwd": folder, "env": os.environ | {"MPI4PY_LIBMPI": "/nowhere"}, "start_new_session": True}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            wait_until(lambda: process.poll() is not None or (mark.exists() and mark.read_text()))
            os.killpg(process.pid, number)
            printed, complaints = process.communicate(timeout=200)
        finally:
            process.kill()
    assert "Traceback" not in complaints
    assert printed.split()[:2] == (["2", "True"] if number == signal.SIGINT else [])
    wait_until(lambda: not any(map(is_running, [mark.read_text(), *printed.split()[2:]])))


@pytest.mark.mpi
def test_under_a_launcher_it_must_agree_with_the_launcher(python, one):
    script = "import sys, testbed as t; print(t.open(sys.argv[1], ranks=int(sys.argv[2])).run(['w1x']).record['ranks'])"
    assert python("-c", script, one.paths[0], 2, ranks=2).stdout.count("2") == 2
    done = python("-c", script, one.paths[0], 3, ranks=2, ok=False)
    assert done.stderr.count("ranks=3 was given, but a launcher has started 2 ranks") == 1


def test_a_stage_that_exits_is_an_error_on_any_rank(one, two):
    @dataclass(frozen=True)
    class Quit(RankingStage):
        def rerank(self, query, candidates):
            if query.id == "last":
                sys.exit(3)
            return candidates.scores

    for index in (one, two):
        with pytest.raises(testbed.UserError, match=r"test_team.py:\d+: SystemExit: 3\n +sys.exit\(3\)"):
            index.run(TOPICS | {"last": "w1x"}, stage=Quit())
    assert_same_run(two, one)
