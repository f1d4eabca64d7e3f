"""Qrels and runs as other tools hand them over: tuples, JSON and Parquet."""

import gzip
import json
import sys
from collections import namedtuple

import numpy as np
import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

import testbed
from testbed import UserError, evaluate, read_qrels, read_run
from testbed.formats import files, run_reader

Qrel = namedtuple("Qrel", "query_id doc_id relevance iteration", defaults=["0"])
ScoredDoc = namedtuple("ScoredDoc", "query_id doc_id score")

HUGE, CAR = "9081726354" * 3, "enwiki:Tide%20pool/Life"
ROWS = [(HUGE, "007", 2), (HUGE, "é", 1), (CAR, HUGE, 3)]
QRELS = {HUGE: {"007": 2, "é": 1}, CAR: {HUGE: 3}}
RUN = {topic: list(judged.items()) for topic, judged in QRELS.items()}
BEIR = [dict(zip(("query-id", "corpus-id", "score"), row, strict=True)) for row in ROWS]


def unquote_numbers(text):
    return text.replace(f': "{HUGE}"', f": {HUGE}").replace(f'["{HUGE}"', f"[{HUGE}")


JSON_FORMS = {
    "by topic": json.dumps(QRELS),
    "indented": json.dumps(QRELS, indent=2, ensure_ascii=False),
    "lines": unquote_numbers("# made by a script\n" + "\n\n".join(map(json.dumps, BEIR))),
    "array": unquote_numbers(json.dumps(BEIR, indent=1)),
    "array of rows": unquote_numbers(json.dumps(ROWS)),
    "columns": pandas.DataFrame(BEIR).to_json(),
}


@pytest.fixture
def save(tmp_path):
    def save(content):
        (tmp_path / "saved").write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / "saved"

    return save


@pytest.mark.parametrize("form", JSON_FORMS)
def test_json_is_read_with_its_ids_whole_however_it_was_saved(save, form):
    text = JSON_FORMS[form]
    for content in (text, "\ufeff\r\n" + text.replace("\n", " \r\n"), gzip.compress(text.encode())):
        assert read_qrels(save(content)) == QRELS
        assert read_run(save(content)) == RUN


def test_one_line_of_json_is_one_record(save):
    assert read_qrels(save('{"qid": 4, "docno": "a", "label": 1, "notes": {}}')) == {"4": {"a": 1}}


@pytest.mark.parametrize("mark", [" ", "\t", ",", ";"])
@pytest.mark.parametrize("order", [("qid", "docid", "docno", "score", "rank", "name"), ("docno", "score", "qid")])
def test_a_run_is_read_by_the_names_in_its_header(save, mark, order):
    frame = read_run(RUN).to_frame().assign(docid=5, name="mine")[list(order)]
    assert read_run(save(frame.to_csv(sep=mark, index=mark != " "))) == RUN
    with pytest.raises(UserError, match="saved:5: "):
        read_run(save(frame.to_csv(sep=mark, index=False) + f"1{mark}a\n"))


def test_long_ids_stay_whole_in_columns(save):
    assert read_qrels(save("".join(f"{topic} 0 {docno} {grade}\n" for topic, docno, grade in ROWS))) == QRELS
    read_run(RUN).write(save("").with_name("run"))
    assert read_run(save("").with_name("run")) == RUN


def test_parquet_is_read_or_named(save, monkeypatch):
    pytest.importorskip("pyarrow")
    content = pandas.DataFrame(BEIR).to_parquet()
    assert (read_qrels(save(content)), read_run(save(content))) == (QRELS, RUN)
    with pytest.raises(UserError, match="saved: this Parquet file is damaged"):
        read_run(save(content[:-9]))
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(UserError, match="saved is a Parquet file, which needs pyarrow"):
        read_qrels(save(content))


@pytest.mark.parametrize("read", [read_qrels, read_run])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"1": {"a": 1, "a": 0}}', "saved:1: the key 'a' comes twice"),
        ('{"1": {"a": 1},\n"2": {"a": ', "saved:2: this is not JSON"),
        ('{"1": {"a": null}}', "saved, topic 1: the (grade|score)"),
        ('{"1": {"\\ud800": 1}}', "saved, topic 1: .*surrogate"),
        ('{"qid": 1, "docno": "a", "score": 1}\n\n{"qid": 1, "score": 1}', "saved:3: an id is missing"),
        ('[["1", "a", 1],\n["1", "a", 2]]', "saved:2: document a .*twice"),
        ('[["1", true, 1]]', "saved:1: True is not an id"),
        ('{"version": "0.1.0", "index": {}, "settings": {}}', "is the record of a run"),
        pytest.param("[" * 100_000, "nested too deeply", id="nested"),
        ("{}", "saved: (no judgments|the run is empty)"),
        ("[]", "saved: (no judgments|the run is empty)"),
    ],
)
def test_a_mistake_in_json_is_named(save, read, text, message):
    with pytest.raises(UserError, match=message):
        read(save(text))


@pytest.mark.parametrize(
    ("qrels", "run"),
    [
        ([("2", "b", 1)], [("2", "a", 0.5), ("2", "b", 0.25)]),
        ((Qrel("02", "b", 1),), [ScoredDoc("2", "b", -1), ScoredDoc("2", "a", 0)]),
        ([[2, 8, np.int64(1)]], [(np.int64(2), b"7", np.float32(2)), (2.0, 8, 1)]),
        ([{"qid": 2, "docno": "b", "label": 1}], {2: ["a", "b"]}),
        ([Qrel("2", "b", 0, "1"), Qrel("2", "b", 1, "2"), Qrel("2", "b", 1, "2")], {2: np.array([b"ac", b"b"])}),
    ],
)
def test_tuples_are_evaluated_as_ir_measures_gives_them(qrels, run):
    assert evaluate(qrels, run, "map")["map"] == 0.5
    assert evaluate(iter(qrels), run if isinstance(run, dict) else iter(run), "map")["map"] == 0.5
    assert testbed.compare(iter(qrels), {"only": run}, "map").figures["only"]["map"] == 0.5


@pytest.mark.parametrize("read", [read_qrels, read_run])
@pytest.mark.parametrize(
    "wrong",
    [None, 3, b"path", ["abc"], [("1", "a")], [("1", "0", "a", 1)], [("1", ["a"], 1)], [("1", "a", [1])], {1: "ab"}],
)
def test_any_other_object_is_a_users_error(read, wrong):
    with pytest.raises(UserError, match=r"the (qrels|run)"):
        read(wrong)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"levle": 2}, "no keyword 'levle'; .*level"),
        ({"level": "2"}, "level"),
        ({"depth": 2.5}, "depth"),
        ({"collection_size": 0}, "collection_size"),
        ({"residual": "first.txt:10"}, "residual"),
        ({"measures": 5}, "unknown measure '5'"),
    ],
)
def test_a_wrong_option_of_evaluate_is_a_users_error(options, message):
    with pytest.raises(UserError, match=message):
        evaluate(QRELS, RUN, **options)


def test_a_list_of_docnos_keeps_its_order_and_can_be_reranked(tmp_path):
    assert [docno for docno, _ in read_run({1: ["ab", "zz", 5]})["1"]] == ["ab", "zz", "5"]
    index = testbed.build(tmp_path / "index", [{"docno": f"d{n}", "text": "kelp " * n + "rock"} for n in (1, 2, 3)])
    assert [docno for docno, _ in index.run(["kelp"], rerank={"1": ["d1", "d2"]})["1"]] == ["d2", "d1"]


def test_a_run_is_written_only_if_it_can_be_read_back(tmp_path):
    for wrong in ({"1": ["a b"]}, {"1": [""]}, {"a b": ["c"]}):
        with pytest.raises(UserError, match="cannot be written"):
            read_run(wrong).write(tmp_path / "run")
    run = read_run({'{"1":': ["a\x1bb", "\x01", "c\0"]})
    run.write(tmp_path / "run")
    assert read_run(tmp_path / "run") == run


def test_a_file_of_results_can_be_taken_block_by_block(save, monkeypatch):
    monkeypatch.setattr(files, "_BLOCK", 22)
    path = save("01 Q0 a 1 1 t\n1 Q0 b 2 5 t\n\n2 Q0 a 1 1 t\n1 Q0 c 3 0 t\n")
    found = [
        (block.topics, block.sizes.tolist(), block.docnos.decode(), block.lines.tolist())
        for block in run_reader.result_blocks(path, files.Decoding())
    ]
    assert found == [(["1", "1", "2"], [1, 1, 1], ["a", "b", "a"], [1, 2, 4]), (["1"], [1], ["c"], [5])]


@given(st.sampled_from(sorted(JSON_FORMS.values())), st.integers(0, 200), st.integers(0, 60), st.text('{}[]":,1a\n'))
def test_damaged_json_gives_a_result_or_a_message(save, text, at, cut, inserted):
    for read in (read_qrels, read_run):
        try:
            assert read(save(text[:at] + inserted + text[at + cut :]))
        except UserError as error:
            assert "saved" in str(error)
