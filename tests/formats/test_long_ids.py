"""One long docno or topic id costs its own length, and not that length for every result."""

import pickle
import tracemalloc
from contextlib import contextmanager

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import testbed
from testbed.strings import strings_of

LONG = "x" * 1000
TOPICS, DEPTH = 200, 200  # At the width of LONG, these results would take 40 MB.


@contextmanager
def under_20_megabytes():
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    documents = {f"d{number}": f"tide pool{number % 7}" for number in range(DEPTH - 1)} | {LONG: "tide tide"}
    records = [{"docno": docno, "text": text} for docno, text in documents.items()]
    return testbed.build(tmp_path_factory.mktemp("long") / "index", records)


@pytest.mark.parametrize("settings", [{}, {"smooth": "cosine:docs=5"}])
def test_a_search_with_a_long_docno_is_written_and_read_in_little_memory(index, tmp_path, settings):
    index.run(["tide"], **settings).write(tmp_path / "run")  # This compiles the kernels.
    index.run(["tide"]).to_frame()
    topics = {str(number): "tide" for number in range(1, TOPICS)} | {LONG: "tide"}
    with under_20_megabytes():
        run = index.run(topics, **settings)
        run.write(tmp_path / "run")
        assert run.docnos.tolist().count(LONG.encode()) == TOPICS
        assert LONG in dict(run[LONG])
        assert run.to_frame()["docno"].tolist().count(LONG) == TOPICS
        assert testbed.read_run(tmp_path / "run") == run


@pytest.mark.parametrize(
    "last", [f"7 Q0 {LONG} 1 0.5 t", f"{LONG} Q0 d 1 0.5 t", f"7 Q0 d 1 0.5{'0' * 5000} t"], ids=len
)
def test_a_file_with_one_long_cell_is_evaluated_in_little_memory(tmp_path, last):
    lines = [f"{topic} Q0 d{rank} {rank} {-(rank // 2)} t" for topic in range(TOPICS) for rank in range(DEPTH)]
    (tmp_path / "run").write_text("\n".join([*lines, last]))
    topic, _, docno, *_ = last.split()
    evaluate, qrels = testbed.evaluate, {topic: {docno: 1}}
    with under_20_megabytes():
        assert evaluate(qrels, tmp_path / "run", "map")["map"] == 1
        assert evaluate(qrels, tmp_path / "run", "map", residual=({topic: {"d1": 1}}, 1), judged_only=True)["map"] == 1


def test_the_array_of_docnos_is_of_bytes_as_ever(index):
    docnos = index.run(["pool3"], k=2).docnos
    assert docnos.dtype.kind == "S"
    assert docnos.astype(str).tolist() == ["d94", "d87"]


def test_the_documents_of_an_index_are_not_as_wide_as_the_longest(index):
    docnos = index.documents().docnos
    assert (docnos[0], docnos[-1], len(docnos)) == ("d0", LONG, DEPTH)
    assert docnos.nbytes < 100 * DEPTH


def test_a_run_is_pickled_without_its_index(index):
    run = index.run(["pool3", "pool4"], k=3, tag="mine")
    pickled = pickle.dumps(run)
    copy = pickle.loads(pickled)
    assert (copy, copy.tag, copy.record) == (run, "mine", run.record)
    assert LONG.encode() not in pickled


def test_docnos_that_differ_only_at_their_ends_are_ordered_and_told_apart(tmp_path):
    docnos = [LONG + "a", "y", LONG, LONG + "b", LONG[:64], *map(str, range(300))]
    lines = [f"1 Q0 {docno} 1 2 t\n" for docno in docnos]
    (tmp_path / "run").write_text("".join(lines))
    assert [docno for docno, _ in testbed.read_run(tmp_path / "run")["1"]] == sorted(docnos, reverse=True)
    (tmp_path / "run").write_text("".join([*lines, lines[3]]))
    with pytest.raises(testbed.UserError, match=r"run:306: .*first at .*run:4"):
        testbed.read_run(tmp_path / "run")


PIECES = st.lists(st.sampled_from([b"", b"\0", b"a", b"\n", "é".encode(), b"abcdefgh", b"z" * 70]), max_size=4).map(
    b"".join
)


@given(st.lists(PIECES, max_size=12), st.sampled_from([1, 40]), st.randoms())
def test_strings_behave_as_a_list_of_bytes(items, copies, random):
    items = items * copies
    strings, chosen = strings_of(items), random.sample(range(len(items)), len(items) * 2 // 3)
    assert strings.tolist() == strings._replace(text=strings.text[: strings.starts[-1]]).tolist() == items
    assert strings.decode() == [item.decode() for item in items]
    assert strings.take(np.array(chosen, np.int64)).tolist() == [items[at] for at in chosen]
    assert strings.take(np.lexsort(strings.sort_keys())).tolist() == sorted(items)
