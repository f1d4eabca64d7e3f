import gzip
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from testbed import UserError, read_qrels

JUDGED = {"51": {"007": 2, "a#1": 0}, "52": {"7": 1}}
FORMS = {
    "trec": "051 0 007 2\n52 Q0 7 1\n51 0.5 a#1 0\n",
    "header": "# by Ann\nquery Q0 docno rel\n51\t0\t007\t2.0\n51\t0\ta#1\t0\n52\t0\t7\t1\n",
    "beir": "query-id\tcorpus-id\tscore\n51\t007\t2\n51\ta#1\t0\n52\t7\t1\n",
    "worded header": "Score\tCorpus ID\tQuery ID\n2\t007\t51\n0\ta#1\t51\n1\t7\t52\n",
    "named columns": "docno qid label iteration\n007 51 2 0\na#1 51 0 0\n7 52 1 0\n",
    "csv": 'Query ID,Doc ID,Relevance\n51,"007",2\n51, a#1, 0\n,,\n52,7,1\n',
    "csv with an index": ',qid,docno,label,note\n0,51,007,2,"yes, very"\n1,51,a#1,0,\n2,52,7,1\n',
    "tsv with an index": "\tqid\tdocno\tnote\tlabel\n0\t51\t007\ton topic\t2\n1\t51\ta#1\t\t0\n2\t52\t7\t\t1\n",
    "a judged run": "qid docno rank score label\n51 007 1 9 2\n51 a#1 2 8 0\n52 7 1 3 1\n",
    "semicolons": "51;0;007;2\n51;0;a#1;0\n52;0;7;1\n",
}


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "my qrels"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_qrels(path, **options)

    return read


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_judgments_however_it_was_saved(read, form):
    text = FORMS[form]
    assert read(text) == JUDGED
    assert read("\ufeff\n" + text.replace("\n", "  \r\n\r\n").rstrip()) == JUDGED
    assert read(gzip.compress(text.encode())) == JUDGED
    assert read(text.encode("utf-16"), encoding="utf-16") == JUDGED


def test_smart_lines_are_all_relevant_and_their_ids_are_integers(read):
    assert read("01 0756  0 0\n02 12 0 0.000000\n") == {"1": {"756": 1}, "2": {"12": 1}}


def test_what_only_resembles_another_form(read):
    assert read("1 0 0 0\n") == {"1": {"0": 0}}
    assert read("1 0 Paris,_Texas 1\n") == {"1": {"Paris,_Texas": 1}}
    assert read("1 0 a -1\n1 0 b -2\n") == {"1": {"a": -1, "b": -2}}


def test_two_columns_are_all_relevant(read, caplog):
    assert read("1 a\n1 b\n") == {"1": {"a": 1, "b": 1}}
    assert "no column of grades" in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        "7 1 a 0\n7 2 a 2\n7 3 a 1\n7 1 b -2\n7 2 b 0\n",
        "7 1 b 0\n7 1 a 2\n07 2 a -2\n",
        "topic,doc,subtopic,grade\n7,a,x,1\n7,a,y,2\n7,b,x,0\n",
    ],
)
def test_a_document_judged_under_several_subtopics_has_its_highest_grade(read, text):
    assert read(text) == {"7": {"a": 2, "b": 0}}


def test_quoted_cells_between_spaces(read):
    assert read('"qid" "docno" "rel"\n"1" "a" 2\n') == {"1": {"a": 2}}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1 0 a 1\n\n01 0 a 1\n", "qrels:3: document a is judged twice"),
        ("1 0 a 1\n1 Q0 a 0\n", "qrels:2: document a is judged twice"),
        ("1 1 a 1\n1 2 a 0\n1 2 a 1\n", r"qrels:3: document a is judged twice .*qrels:2\)"),
        ("1 a 1\n1 a 2\n", "qrels:2: document a is judged twice"),
        ("1 5 0 0\n" * 21 + "1 6 a 1\n", "qrels:22: .*SMART"),
        ("MB007 0 a 1\n7 0 b 1\n", "topics MB007 and 7"),
        ("1 0 a 1\n1 0 b\n", "qrels:2: '1 0 b' does not have the 4 columns"),
        ("1 0 a yes\n", "qrels:1: the grade is 'yes'"),
        ("1 0 a 0.5\n", "qrels:1: the grade is '0.5'.*swapped"),
        ("1 0 a 99999999999\n", "qrels:1: the grade is"),
        ("1 Q0 a 1 2.5 tag\n", "qrels:1: .*swapped"),
        ("qid Q0 docno rank score tag\n1 Q0 a 1 2 tag\n", "qrels:.*swapped"),
        ("qid pid rank\n1 a 1\n", "qrels:2: .*swapped"),
        ("query-id corpus-id score\n", "no judgments"),
        ("\n", "no judgments"),
        (b"1 0 a 1\n1 0 \xe9 1\n", "qrels:2.*--encoding"),
    ],
)
def test_mistakes_are_named(read, content, message):
    with pytest.raises(UserError, match=message):
        read(content)


def test_mappings():
    assert read_qrels({"051": {7: 1.0, "a": True}, 52: {}}) == {"51": {"7": 1, "a": 1}}
    for wrong in [{1: ["a"]}, {1: {"a": None}}, {1: {"a": 1}, "01": {"b": 1}}]:
        with pytest.raises(UserError, match="the qrels, topic"):
            read_qrels(wrong)


@settings(max_examples=200)
@given(st.sampled_from(sorted(FORMS.values())), st.integers(0, 40), st.integers(0, 30), st.text('01-.e,;"# \t\nq\0é'))
def test_a_damaged_file_gives_judgments_or_a_message(read, text, at, cut, inserted):
    try:
        qrels = read(text[:at] + inserted + text[at + cut :])
    except UserError as error:
        assert "my qrels" in str(error)
    else:
        assert {type(grade) for judged in qrels.values() for grade in judged.values()} == {int}


@pytest.mark.parametrize(
    ("name", "topics", "grades"),
    [
        ("cacm/qrels.text", 52, {1: 796}),
        ("cranfield/cranqrel", 225, {1: 128, 2: 387, 3: 734, 4: 363, -1: 225}),
        ("nfcorpus/qrels.test.tsv", 323, {1: 11758, 2: 576}),
        ("vaswani/qrels", 93, {1: 2083}),
        ("trec/qrels/qrels.adhoc.51-100.txt.gz", 50, {0: 72793, 1: 16386}),
        ("trec/qrels/qrels.covid-round5.txt.gz", 50, {-1: 2, 0: 12239, 1: 4233, 2: 6677}),
        ("trec/qrels/qrels.dl19-passage.txt.gz", 43, {0: 5158, 1: 1601, 2: 1804, 3: 697}),
        ("trec/qrels/qrels.web.51-100.txt.gz", 48, {-2: 1431, 0: 18665, 1: 4018, 2: 1077, 3: 138}),
    ],
)
def test_public_qrels(collections, name, topics, grades):
    qrels = read_qrels(collections / name)
    assert len(qrels) == topics
    assert Counter(grade for judged in qrels.values() for grade in judged.values()) == grades


def test_a_caption_and_a_row_of_units_are_no_judgments(read):
    assert read("Round two\t\t\nqid\tdocno\tgrade\n\t\t-\n1\ta\t2\n") == {"1": {"a": 2}}


def test_a_header_out_of_the_usual_order_must_name_every_column(read):
    with pytest.raises(UserError, match="needs a column docno; it has story, qid, grade"):
        read("story qid grade\na 1 2\n")
