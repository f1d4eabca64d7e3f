"""Under a real mpirun: one answer on any number of ranks, and one message when a rank fails."""

import json
import textwrap
from collections import Counter

import generate
import pytest
from oracle import Oracle, as_text

import testbed
from testbed.models.registry import model_names

pytestmark = pytest.mark.mpi

SETTINGS = [
    *({"model": model} for model in model_names()),
    *({"model": f"smart:scheme={scheme}"} for scheme in ("atc.atc", "Lnu.ltu", "ltp.nnn")),
    {"model": "coordination", "k": 7},  # the cut falls inside a large tie
    {"k": 1},
    {"phrases": True, "position": "ip", "proximity": "sentence", "doc_length": True},
    {"field_weights": "title=2", "proximity": "paragraph", "threshold": 0.5},
    {"case": "fold", "stem": "english", "model": "smart:scheme=ltc.ltc"},
    {"syntax": True},
]
TOPICS = generate.topics(41, 10) | {"11": "w1* AND NOT title:w0x", "12": '"w0x w1x" OR (w2x /s w0x)', "13": "the"}
DOCUMENTS = generate.documents(41, 500)

EVERY_RUN = """
import json, sys, testbed
job = json.load(open("job.json"))
ranks = sys.argv[1]
testbed.build(f"built-{ranks}", job["documents"][:: int(sys.argv[2])], case="keep", stem="none", memory="2M")
for name in (f"built-{ranks}", "built-alone"):
    index = testbed.open(name)
    for number, settings in enumerate(job["settings"]):
        training = "built-alone" if number == 0 else None
        index.run(job["topics"], idf_from=training, **settings).write(f"{name}-{ranks}-{number}")
    assert index.stats("w0x", "w0x w1x")["terms"] == job["terms"]
    assert index.coordinates("w3x").word.tolist() == job["words"]
"""


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranks")
    documents = list(map(as_text, DOCUMENTS))
    index = testbed.build(folder / "built-alone", documents, case="keep", stem="none")
    for number, settings in enumerate(SETTINGS):
        index.run(TOPICS, **settings).write(folder / f"expected-{number}")
    answers = {"terms": index.stats("w0x", "w0x w1x")["terms"], "words": index.coordinates("w3x").word.tolist()}
    (folder / "job.json").write_text(
        json.dumps({"documents": documents, "settings": SETTINGS, "topics": TOPICS} | answers)
    )
    return folder


@pytest.mark.parametrize("ranks", [1, 2, 3, 5])
def test_runs_are_byte_identical_on_any_number_of_ranks(python, job, ranks):
    python("-c", EVERY_RUN, ranks, (-1) ** ranks, ranks=ranks, cwd=job)
    for number, settings in enumerate(SETTINGS):
        expected = (job / f"expected-{number}").read_bytes()
        assert expected
        for name in (f"built-{ranks}", "built-alone"):
            assert (job / f"{name}-{ranks}-{number}").read_bytes() == expected, (name, settings)
    assert testbed.open(job / f"built-{ranks}").run(TOPICS) == testbed.open(job / "built-alone").run(TOPICS)


def test_the_file_holds_the_oracles_results(job):
    lines = [line.split() for line in (job / "expected-0").read_text().splitlines() if line.startswith("1 ")]
    expected = Oracle(DOCUMENTS).search(Counter(TOPICS["1"].split()))
    assert lines == [
        ["1", "Q0", docno, str(n), f"{score:.9g}", "testbed"] for n, (docno, score) in enumerate(expected, 1)
    ]


def test_more_ranks_than_documents(cli, tmp_path):
    (tmp_path / "docs.tsv").write_text("a\tcats\nb\tdogs and cats\n")
    (tmp_path / "topics.tsv").write_text("1\tcat\n")
    cli("index", "index", "docs.tsv", "-n", 3, cwd=tmp_path)
    done = cli("run", "index", "--topics", "topics.tsv", "--model", "smart", "--position", "ip", ranks=3, cwd=tmp_path)
    assert done.stdout == "1 Q0 b 1 0 testbed\n1 Q0 a 2 0 testbed\n"  # every document has the word, so its idf is 0


def write_documents(path, docnos):
    path.write_text("".join(f"<DOC>\n<DOCNO>{docno}</DOCNO>\n<TEXT>some words</TEXT>\n</DOC>\n" for docno in docnos))


@pytest.mark.parametrize(
    ("last", "message"),
    [("d 1", "docs.sgml:397"), ("d0", "the docno d0 is at docs.sgml:1 and again at docs.sgml:397")],
    ids=["bad docno", "duplicate"],
)
def test_a_mistake_on_the_last_rank_is_one_message_and_leaves_nothing(cli, tmp_path, last, message):
    write_documents(tmp_path / "docs.sgml", [*(f"d{number}" for number in range(99)), last])
    done = cli("index", "index", "docs.sgml", ranks=3, ok=False, cwd=tmp_path)
    assert done.stderr.count(message) == done.stderr.count("testbed:") == 1
    assert "Traceback" not in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["docs.sgml"]


@pytest.mark.parametrize(("keep", "word"), [("first", "early"), ("last", "late")])
def test_duplicates_on_different_ranks_are_settled_by_input_order(cli, tmp_path, keep, word):
    lines = ["same\tearly", *(f"d{number}\tfiller" for number in range(60)), "same\tmiddle", "same\tlate"]
    (tmp_path / "docs.tsv").write_text("\n".join(lines))
    cli("index", "index", "docs.tsv", "--duplicates", keep, ranks=2, cwd=tmp_path)
    stats = testbed.open(tmp_path / "index").stats("early", "middle", "late")
    assert (stats["documents"], stats["deleted"]) == (61, 0)
    assert [term for term, counts in stats["terms"].items() if counts["df"]] == [word]


FAILING_BUILD = """
import itertools, os, sys, testbed
from testbed.machine.world import world

def documents():
    for number in itertools.count():  # endless, so the job ends only if the failure stops the other rank
        if number == 20_000 and world().rank == 1:
            {failure}
        yield {{"docno": str(number), "text": "some words"}}

testbed.build("index", documents(), memory="8M")
"""


@pytest.mark.parametrize(
    ("failure", "message"), [("raise KeyError('broken')", "KeyError: 'broken'"), ("os.kill(os.getpid(), 9)", None)]
)
def test_a_crash_on_one_rank_ends_the_job_and_leaves_no_index(python, tmp_path, failure, message):
    done = python("-c", FAILING_BUILD.format(failure=failure), ranks=2, ok=False, cwd=tmp_path)
    assert message is None or done.stderr.count(message) == 1
    assert not (tmp_path / "index").exists()
    testbed.build(tmp_path / "index", [{"docno": "1", "text": "the next writer clears up"}])
    assert [path.name for path in tmp_path.iterdir()] == ["index"]
    assert len(list((tmp_path / "index").glob("*.h5"))) == 1


def test_an_exception_outside_the_library_does_not_hang_the_others(python, job):
    script = """
    import testbed
    from testbed.machine.world import world
    index = testbed.open("built-alone")
    assert world().rank == 0, "only here"
    index.run({"1": "w1x"}).write("never")
    """
    done = python("-c", textwrap.dedent(script), ranks=2, ok=False, cwd=job)
    assert done.stderr.count("AssertionError: only here") == 1
    assert not (job / "never").exists()


def test_a_model_that_fails_on_one_ranks_documents_leaves_no_run(cli, tmp_path):
    documents = [{"docno": f"{number:03}", "text": "cat dog" if number < 99 else "cat"} for number in range(100)]
    testbed.build(tmp_path / "index", documents)
    (tmp_path / "topics.tsv").write_text("1\tcat\n")
    (tmp_path / "m.py").write_text("def f(tf, doc, term, collection):\n    return tf / (doc.length - 1)\n")
    done = cli(
        "run", "index", "--topics", "topics.tsv", "--model", "m.py:f", "--out", "run", ranks=2, ok=False, cwd=tmp_path
    )
    assert done.stderr.count("m.py:f gives the term cat") == 1
    assert not list(tmp_path.glob("*run*"))


def test_a_launcher_from_another_mpi_is_caught_before_anything_is_written(cli, root, tmp_path):
    foreign = {"SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "4"}
    done = cli("index", tmp_path / "index", root / "demo/test.sgml", env=foreign, ok=False)
    assert "started 4 processes, but MPI sees 1" in done.stderr
    assert not list(tmp_path.iterdir())
