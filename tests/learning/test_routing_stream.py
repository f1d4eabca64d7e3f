"""`route apply` on pipes. However the documents arrive, the lines are those that a file of them gives."""

import gc
import gzip
import json
import os
import random
import select
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

import testbed
from testbed import UserError
from testbed.api.delivery import Delivery
from testbed.engine import standing_queries
from testbed.engine.match import block_postings
from testbed.engine.score import shared_lists
from testbed.learning.routing import deliveries
from testbed.learning.routing.profiles import Profile
from testbed.machine.garbage import pause_collector
from testbed.query.tree import InField, InLead, Phrase, Synonyms, Window
from testbed.storage import buffer
from testbed.storage.partition import Partition

STORED = Path(__file__).with_name("test_routing_format_1.json")
_RANDOM = random.Random(5)
WORDS = ["crude oil", "oil", "olive", "price", "cocoa", "café", "salad", "tea"]
TEXTS = [(f"n{_RANDOM.randrange(10**6)}", " ".join(_RANDOM.choices(WORDS, k=1 + n % 7))) for n in range(40)]
FORMATS = {
    "feed": ("", "<DOC>\n<DOCNO>{}</DOCNO>\n<TEXT>\n{}\n</TEXT>\n</DOC>\n"),
    "feed.jsonl": ("\ufeff", '{{"id": "{}", "text": "{}"}}\r\n'),
    "tabs": ("", "{}\t{}\n"),
    "feed.csv": ("docno,text\n", '{},"{}\n"\n'),
    "titled.csv": ("sep=;\nThe news;\ndocno;text\n", "{};{}\r\n"),
}


def records(name, texts=TEXTS):
    heading, form = FORMATS[name]
    return [(heading * (not n) + form.format(*text)).encode() for n, text in enumerate(texts)]


def printed(capfd, sources, **options):
    Delivery(STORED, sources, options).write(None)
    return capfd.readouterr().out


def feed(path, pieces):
    with path.open("wb", buffering=0) as pipe:
        for piece in pieces:
            pipe.write(piece)
            select.select([], [], [], 0.001)


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    """These lines come from an ordinary index and run."""
    index = testbed.build(tmp_path_factory.mktemp("all") / "index", [{"docno": no, "text": text} for no, text in TEXTS])
    run, profiles = index.run(profiles=STORED), testbed.read_profiles(STORED)
    scores = {docno: score for docno, score in run["51"] if score > profiles["51"].threshold}
    assert 10 < len(scores) < 30 and profiles["52"].threshold is None
    docnos = [docno for docno, _ in TEXTS if docno in scores]
    return "".join(f"51 Q0 {docno} {rank} {scores[docno]:.9g} testbed\n" for rank, docno in enumerate(docnos, 1))


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("step", [7, 150, 10**6])
def test_any_arrival_gives_the_lines_of_a_file(tmp_path, capfd, expected, name, step):
    content, pipe = b"".join(records(name)), tmp_path / name
    pipe.write_bytes(content)
    assert printed(capfd, pipe) == expected
    pipe.unlink()
    os.mkfifo(pipe)
    with ThreadPoolExecutor() as pool:
        pool.submit(feed, pipe, [content[at : at + step] for at in range(0, len(content), step)])
        assert printed(capfd, pipe) == expected


@pytest.mark.parametrize("options", [{}, {"encoding": "latin-1"}])
@pytest.mark.parametrize("name", FORMATS)
def test_a_document_is_delivered_while_the_pipe_is_still_open(tmp_path, name, options):
    pipe, out = tmp_path / name, tmp_path / "out"
    os.mkfifo(pipe), os.mkfifo(out)
    with ThreadPoolExecutor() as pool:
        done = pool.submit(lambda: Delivery(STORED, pipe, options).write(out))
        with out.open("rb", buffering=0) as lines, pipe.open("wb", buffering=0) as documents:
            for rank, record in enumerate(records(name, [(docno, "crude oil") for docno in "abc"]), 1):
                documents.write(record.removeprefix("\ufeff".encode()))
                assert select.select([lines], [], [], 200)[0]
                assert lines.readline().split()[2:4] == [b" abc"[rank : rank + 1], b"%d" % rank]
        done.result()


def test_files_and_a_compressed_pipe_together_in_little_room(tmp_path, capfd, expected, monkeypatch):
    monkeypatch.setattr(standing_queries, "_MOST_RESULTS", 2)
    monkeypatch.setattr(deliveries, "_ROWS_AT_ONCE", 3)
    (tmp_path / "first").write_bytes(b"".join(records("feed", TEXTS[:20])))
    os.mkfifo(tmp_path / "rest")
    with ThreadPoolExecutor() as pool:
        pool.submit(feed, tmp_path / "rest", [gzip.compress(b"".join(records("tabs", TEXTS[20:])))])
        assert printed(capfd, [tmp_path / "first", tmp_path / "rest"]) == expected


@pytest.mark.parametrize(("step", "kept"), [(0, False), (-1e-9, True), (1e-9, False)])
def test_a_score_must_be_above_the_threshold(step, kept):
    profiles, new = testbed.read_profiles(STORED), [{"docno": "a", "text": "crude oil"}]
    [(_, score)] = testbed.route(profiles, new)["51"]
    profiles["51"].threshold = score + step
    assert bool(testbed.route(profiles, new)["51"]) == kept


@pytest.mark.parametrize(
    "model", ["bm25", "dirichlet", "bm25tp", "smart:scheme=lnc.ltc", "smart:scheme=ltc.ltc", "bm25f"]
)
def test_the_scores_are_those_of_a_run_under_any_model(root, tmp_path, model):
    training = testbed.build(tmp_path / "train", root / "demo/train.sgml")
    profiles = training.train(root / "topics/demo.txt", root / "qrels/demo-train.txt", method="paper", model=model)
    run = testbed.build(tmp_path / "test", root / "demo/test.sgml").run(profiles=profiles)
    above = {topic: [row for row in run[topic] if row[1] > profiles[topic].threshold] for topic in run}
    assert dict(testbed.route(profiles, root / "demo/test.sgml", memory="64K")) == above and any(above.values())


@pytest.mark.parametrize("needs_index", [False, True])
@pytest.mark.parametrize("model", ["smart:scheme=lnc.nnn", "bm25"])
def test_many_profiles_that_share_terms_score_as_in_a_run(tmp_path, monkeypatch, model, needs_index):
    """Lists of every density and kind are cut into blocks, and thresholds fall on both sides of zero."""
    monkeypatch.setattr(block_postings, "BLOCK", 300)
    monkeypatch.setattr(shared_lists, "_MOST_RESULTS", 50)
    draw, words = random.Random(3), [f"w{n}x" for n in range(30)]

    def text(most):
        return " ".join(draw.choices(words, [1 / n**1.5 for n in range(1, 31)], k=draw.randrange(most)))

    new = [
        {"docno": f"d{n}", "title": text(4), "note": text(3), "text": f"{text(6)}. {text(6)}\n\n{text(30)}", "x": n}
        for n in range(700)
    ]
    nodes = [*words, "unseen", *(Phrase((first, second)) for first in words[:6] for second in words[:6])]
    nodes += [InLead((word,)) for word in words] + [InField((w,), field) for w in words for field in ("title", "text")]
    nodes += [Phrase(tuple(words[:3])), Synonyms(tuple(words[5:8])), Window(tuple(words[1:3]), 4, False)] * needs_index
    topics = {str(n): Profile({node: draw.uniform(-1, 2) for node in draw.sample(nodes, 2 + 4 * n)}) for n in range(30)}
    counts = {node: (50, draw.choice([5, 20, 40]), 3) for node in nodes}
    profiles = replace(testbed.read_profiles(STORED), topics=topics, statistics=counts, scoring={"model": model})
    run = testbed.build(tmp_path / "index", new).run(profiles=profiles, where="x > 9")
    for topic, profile in topics.items():
        profile.threshold = draw.choice([-9.0, 0.0, draw.choice(run[topic] or [("", 1.0)])[1]])
    above = {topic: [row for row in run[topic] if row[1] > topics[topic].threshold] for topic in run}
    assert dict(testbed.route(profiles, new, where="x > 9")) == above and sum(map(len, above.values())) > 1000
    monkeypatch.setattr(buffer, "_BYTES_A_WORD", 1 << 40)  # Each batch of a round then becomes a partition.
    sources = [tmp_path / f"{number}.jsonl" for number in range(3)]
    for path, some in zip(sources, (new[:400], [{"docno": "empty", "text": "", "x": 10}], new[400:]), strict=True):
        path.write_text("\n".join(map(json.dumps, some)))
    assert dict(testbed.route(profiles, sources, where="x > 9")) == above


def test_repeats_are_found_however_far_apart(tmp_path, capfd):
    texts = [("a", "crude oil"), *((f"x{n}", "tea " * 500) for n in range(30)), ("a", "crude oil crude oil")]
    (path := tmp_path / "feed").write_bytes(b"".join(records("feed", [*texts, ("b", "crude oil")])))
    first, last = (printed(capfd, path, memory="64K", duplicates=keep).split() for keep in ("first", "last"))
    assert first[2::6] == last[2::6] == ["a", "b"] and first[4] == first[10] != last[4]
    with pytest.raises(UserError, match=r"the docno a is at .*feed:1 and again at .*feed:187"):
        printed(capfd, path, memory="64K")
    assert capfd.readouterr().out.split() == first[:6]


@pytest.mark.parametrize(("name", "format"), [("feed", None), ("feed.jsonl", None), ("tabs", "tsv")])
@pytest.mark.parametrize(("docno", "message"), [(b"a b", "has a space"), (b"caf\xe9", "(?i)utf-8")])
def test_all_that_came_before_a_bad_record_is_delivered(tmp_path, capfd, expected, name, format, docno, message):
    pieces = records(name, [*TEXTS, ("BAD", "crude oil"), ("later", "crude oil")])
    os.mkfifo(tmp_path / name)
    with ThreadPoolExecutor() as pool, pytest.raises(UserError, match=message):
        pool.submit(feed, tmp_path / name, [b"".join(pieces).replace(b"BAD", docno)])
        printed(capfd, tmp_path / name, format=format)
    assert capfd.readouterr().out == expected


def test_a_value_need_not_be_in_every_round(tmp_path, caplog):
    new = [{"docno": f"d{n}", "text": "crude oil " * 500} for n in range(30)] + [{"docno": "z", "text": "crude oil"}]
    dated = [*new[:-1], new[-1] | {"date": "2021-05-01"}]
    assert list(dict(testbed.route(STORED, dated, where="date > 2020-01-31", memory="64K")["51"])) == ["z"]
    assert "leaves out 30 documents with no date" in caplog.text
    attached = testbed.route(STORED, new, values={"rank": {"z": 2}}, where="rank > 1", memory="64K")
    assert list(dict(attached["51"])) == ["z"]
    with pytest.raises(UserError, match="no document has a value 'dote'"):
        testbed.route(STORED, dated, where="dote > 2020")
    for cells in (["1/5/2018", "1/31/2018"], ["1.234", "0,5"]):  # Whatever arrives with it, a cell is read alike.
        unclear = [{"docno": f"u{number}", "text": "rain", "x": cell} for number, cell in enumerate(cells)]
        with pytest.raises(testbed.UserError, match=f"is read by itself, but x has .* such as {cells[0]}"):
            testbed.route(STORED, unclear, where="x > 0")


SCRIPT = """
import sys
from testbed.api.delivery import Delivery
from testbed.learning.routing import deliveries
deliveries._ROWS_AT_ONCE = 6
for source, out in (("file", None), ("pipe", None), ("file", "three.run")):
    Delivery(sys.argv[1], source, {"memory": "64K", "duplicates": "first"}).write(out)
"""


def test_three_ranks_give_the_same_lines(tmp_path, python, expected):
    pieces = records("feed", [*TEXTS, (TEXTS[0][0], "crude oil")])
    (tmp_path / "file").write_bytes(b"".join(pieces))
    os.mkfifo(tmp_path / "pipe")
    with subprocess.Popen(["sh", "-c", "cat file > pipe"], cwd=tmp_path) as writer:
        try:
            assert python("-c", SCRIPT, STORED, ranks=3, cwd=tmp_path).stdout == 2 * expected
        finally:
            writer.kill()
    testbed.route(STORED, tmp_path / "file", duplicates="first").write(tmp_path / "one.run")
    assert (tmp_path / "three.run").read_bytes() == (tmp_path / "one.run").read_bytes()
    assert json.loads((tmp_path / "three.run.json").read_text())["index"]["documents"] == len(TEXTS)


def test_the_command_reads_standard_input(cli, expected):
    assert cli("route", "apply", STORED, "-", input=b"".join(records("feed")).decode()).stdout == expected


def test_ranks_read_standard_input_that_comes_faster_than_they_start(cli, expected):
    pieces = records("feed", [*((f"x{n}", "tea " * 5000) for n in range(50)), *TEXTS])
    assert cli("route", "apply", STORED, "-", "-n", "2", input=b"".join(pieces).decode()).stdout == expected


def test_ranks_end_quietly_at_an_interrupt_and_keep_what_was_delivered(expected):
    command = [sys.executable, "-m", "testbed", "route", "apply", STORED, "-", "-n", "2"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, **pipes, text=True, start_new_session=True) as job:
        job.stdin.write(b"".join(records("feed")).decode())
        job.stdin.flush()
        lines = [job.stdout.readline() for _ in expected.splitlines()]
        os.killpg(job.pid, signal.SIGINT)
        assert "".join(lines) + job.stdout.read() == expected
        said = job.stderr.read()
    assert job.returncode == 130 and "testbed: interrupted\n" in said and "MPI" not in said, said


@pytest.mark.parametrize("settings", [{}, {"passages": "sentence"}, {"model": "bm25tp"}, {"where": "n > 0"}], ids=str)
def test_a_round_leaves_no_documents_for_the_collector(tmp_path, settings):
    documents = [{"docno": docno, "text": text, "n": 1} for docno, text in TEXTS]
    where = {key: settings[key] for key in settings.keys() & {"where"}}
    index, judged = testbed.build(tmp_path / "index", documents), {"1": {TEXTS[6][0]: 1}}
    profiles = index.train({"1": "oil"}, judged, method="paper", **({} if where else settings))
    testbed.route(profiles, documents, **where)  # Compiling leaves cycles of its own.
    gc.collect()
    with pause_collector():
        before = [each for each in gc.get_objects() if type(each) is Partition]
        assert len(testbed.route(profiles, documents, **where)["1"])
        assert sum(type(each) is Partition for each in gc.get_objects()) == len(before)
