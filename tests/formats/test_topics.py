import gzip
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from testbed import UserError, read_topics
from testbed.formats.ids import topic_id

TWO = {"51": "kite ferries", "52": "salt & clay, crème"}
FORMS = {
    "sgml": "<top>\n<num> Number: 051\n<title> Topic: kite\nferries\n</top>\n"
    "<top>\n<num> Number: 052\n<title>\nsalt & clay, crème\n</top>\n",
    "closed": "<TOP><NUM>51</NUM><TITLE>kite ferries</TITLE></TOP>\n"
    "<top><num>52</num><title>salt &amp; clay, cr&#232;me</title></top>\n",
    "unclosed": "Our topics\n<top>\n<num>51\n<title>kite <b>ferries</b>\n<top>\n<num>52\n<title>salt & clay, crème\n",
    "xml": '<?xml version="1.0"?>\n<topics>\n<!-- <topic number="9"> -->\n<topic number="51" type="x">\n'
    "<query>kite ferries</query><question>why?</question></topic>\n"
    "<topic number='52'><query><![CDATA[salt & clay, crème]]></query></topic>\n</topics>\n",
    "indri": "<parameters><query><number>51</number><text>kite ferries</text></query>\n"
    "<query><number>52</number><text>salt &amp; clay, crème</text></query></parameters>\n",
    "smart": ".I 051\n.T\nignored\n.W\n kite\nferries\n.N\n 1. Asked by Ann\n.I 52\n.W salt & clay, crème\n",
    "tsv": "051\tkite ferries\n52\tsalt & clay, crème\n",
    "tsv header": "qid\tquery\n51\tkite ferries\n52\tsalt & clay, crème\n",
    "odd header": "Nr\tQuery\n51\tkite ferries\n52\tsalt & clay, crème\n",
    "csv": '51,kite ferries\n52,"salt & clay, crème"\n',
    "csv unquoted": "Query ID,Query text\n51,kite ferries\n52,salt & clay, crème\n",
    "csv reordered": ',"query","qid"\n0,kite ferries,51\n,,\n1,"salt & clay, crème",52\n',
    "semicolons": "sep=;\nid;title;\n51;kite ferries;\n52;salt & clay, crème;\n",
    "colon": "# a log\n51:kite ferries\n52:salt & clay, crème\n",
    "priorities": "51:1:kite ferries\n52:4:salt & clay, crème\n",
    "jsonl": '# exported\n{"_id": "051", "title": "", "text": "kite ferries", "metadata": {"query": "no"}}\n'
    '{"_id": 52, "text": "salt & clay, cr\\u00e8me"}\n',
}
TIPSTER = """<top>
<head> Tipster Topic Description
<num> Number:  007
<dom> Domain: Law & Weather
<title> Topic:  Storm
Damage
<desc> Description:
Document reports losses > 5 or <3 from
a storm; it is NOT a forecast.
<con> Concept(s)
1.  gale, storm
    surge

2. 3.5 metre waves (NOT tides), hail
3.  NOT earthquakes, tremors, or
landslides
4. flood, NOT drought; sleet
5. NOT-Mars
<fac> Factor(s):
<nat> Nationality: U.S.
<Time> Time: current
</fac>
<def> Definition(s):
</top>
"""


@pytest.fixture
def read(tmp_path):
    def read(content, *fields, **options):
        path = tmp_path / "my topics"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_topics(path, *fields, **options)

    return read


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_topics_however_it_was_saved(read, form):
    text = FORMS[form]
    assert read(text) == TWO
    assert read("\ufeff\n" + text.replace("\n", "  \r\n\r\n").replace("kite  \r\n\r\n", "kite\r\n").rstrip()) == TWO
    assert read(gzip.compress(text.encode())) == TWO
    assert read(text.encode("utf-16"), encoding="utf-16") == TWO
    assert read(text, renumber=True) == dict(zip("12", TWO.values(), strict=True))


def test_bytes_that_do_not_decode(read):
    content = FORMS["tsv"].encode("latin-1")
    with pytest.raises(UserError, match=r"my topics:2.*--encoding.*--encoding-errors"):
        read(content)
    assert read(content, encoding="latin-1") == TWO
    assert read(content, encoding_errors="replace")["52"].endswith("cr\ufffdme")


def test_concepts_lose_their_numbers_and_what_is_negated(read):
    assert read(TIPSTER, "con") == {"7": "gale, storm surge\n\n3.5 metre waves, hail\n\nflood, sleet"}
    assert read("<top><num>1<con>\nNOT rain\nwind\n  chill\nsnow", "con") == {"1": "wind chill\n\nsnow"}


def test_fields_are_joined_by_blank_lines_under_either_name(read):
    text = "Storm Damage\n\nDocument reports losses > 5 or <3 from a storm; it is NOT a forecast."
    assert read(TIPSTER, "title,desc") == read(TIPSTER, ["Query", "description", "desc"]) == {"7": text}
    everything = read(TIPSTER, "all")["7"]
    assert everything.startswith(f"Law & Weather\n\n{text}\n\ngale")
    assert everything.endswith("sleet\n\nU.S.\n\ncurrent")


def test_a_field_that_no_topic_has_is_an_error_that_lists_the_others(read):
    with pytest.raises(UserError, match=r"'narr'.*dom, title, desc, con, fac$"):
        read(TIPSTER, "title,narr")


def test_a_field_that_some_topics_lack_is_a_note(read, caplog):
    assert read(FORMS["xml"], "question") == {"51": "why?", "52": ""}
    assert "no desc in topics 52" in caplog.text


def test_the_default_is_the_title_or_the_only_text(read):
    assert read("<top><num>1<desc>only this</top>") == {"1": "only this"}
    assert read(".I 1\n.W\nwings\n", "title") == {"1": "wings"}
    assert read(FORMS["smart"], "all")["51"] == "ignored\n\nkite ferries"
    with pytest.raises(UserError, match="choose among desc, narr with --fields"):
        read("<top><num>1<desc>this<narr>that</top>")


@pytest.mark.parametrize("text", ['"a b" AND (c/d: -e?)', '"a b"', '"open', "1. NOT x &amp; <b>", "w " * 4999 + "w"])
@pytest.mark.parametrize("separator", "\t:")
def test_text_stays_as_typed(read, text, separator):
    assert read(f"1{separator}{text}\n") == {"1": text}


def test_quotes_that_a_spreadsheet_added_are_removed(read):
    assert read('1\t"""a b"" c"\n') == read('1,"""a b"" c"\n') == {"1": '"a b" c'}


def test_only_ids_of_digits_lose_zeros():
    assert list(map(topic_id, ["051", " 7 ", "000", 12, "0a", "MC001", "01.1"])) == [
        "51",
        "7",
        "0",
        "12",
        "0a",
        "MC001",
        "01.1",
    ]


def test_a_file_cut_short_is_noted(read, caplog):
    assert read("<top><num>1<title>a</top>\n<top><num>2<title>b") == {"1": "a", "2": "b"}
    assert ":2: the last topic has no </top>" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1\ta\n\n01\tb\n", r"topics:3: topic 1 comes twice \(first in .*topics:1\)"),
        ("<top><num>1<title>a</top>\n<top><num>1<title>b</top>", "topics:2: topic 1 comes twice"),
        (".I 1\n.W\na\n.I\n.W\nb\n", "topics:4: the topic's id is ''"),
        ("1\ta\n2 b\n", "topics:2: '2 b' does not have the 2 columns.*--delimiter"),
        ("just words\n", "topics:1: the topic 'just words' has no id"),
        ("my id\ta\n", "topics:1: the topic's id is 'my id'"),
        ('1,a\n2,"b\n3,c\n', "topics:2: cannot read this row as CSV"),
        ("id,title,desc\n1,a,b,c\n", "topics:2: '1 a b c' does not have the 3 columns"),
        ("<top>\n<title>a</top>", "topics:1: the topic 'a' has no id"),
        ("<top><num>1<title>a\n<num>2<title>b</top>", "topics:1: this topic has 2 numbers"),
        ("<top><num>1<title>a</top>\n<num>2<title>b</top>", "topics:2: <num> is outside any topic"),
        ('{"id": 1, "text": "a"}\n{"id": 2, "te', "topics:2: this is not JSON"),
        ('{"text": "a"}', "topics:1: the topic 'a' has no id"),
        ('// exported\n{"id": 1, "text": "a"}', "topics:1: this is not JSON"),
        ("q1:a b\nq1:c d\n", "topics:2: topic q1 comes twice"),
        ("", "no topics found"),
        ("qid\tquery\n", "no topics found"),
        ("<DOC><DOCNO>1</DOCNO></DOC>", "topics:1: no topic has any text"),
    ],
)
def test_mistakes_are_named(read, content, message):
    with pytest.raises(UserError, match=message):
        read(content)


def test_mappings():
    assert read_topics({}) == {}
    assert read_topics({"051": "a\nb", 52: ""}) == {"51": "a\nb", "52": ""}
    assert read_topics({9: {"query": "a", "narrative": "b"}}, "narr,title", renumber=True) == {"1": "b\n\na"}
    for wrong, message in [({1: "a", "01": "b"}, "twice"), ({"a b": "c"}, "one word"), ({1: None}, "string")]:
        with pytest.raises(UserError, match=message):
            read_topics(wrong)


PIECES = sorted({piece for text in [*FORMS.values(), TIPSTER] for piece in re.findall(r"<[^<>]*>|\w+|\W", text)})


@settings(max_examples=300)
@given(
    st.sampled_from(sorted(FORMS.values())),
    st.integers(0, 80),
    st.integers(0, 20),
    st.lists(st.sampled_from([*PIECES, "\0", "[", "null", "&#0;", "\x1c"]), max_size=6),
    st.sampled_from([None, "all"]),
)
def test_a_damaged_file_gives_topics_or_a_message(read, text, at, cut, pieces, fields):
    try:
        topics = read(text[:at] + "".join(pieces) + text[at + cut :], fields)
    except UserError as error:
        assert "my topics" in str(error)
    else:
        assert topics and all(topic.split() == [topic] and isinstance(topics[topic], str) for topic in topics)


@pytest.mark.parametrize(
    ("name", "count"),
    {
        "trec/topics/topics.adhoc.51-100.txt": 50,
        "trec/topics/topics.adhoc.101-150.txt": 50,
        "trec/topics/topics.adhoc.151-200.txt": 50,
        "trec/topics/topics.robust04.txt": 250,
        "trec/topics/topics.web.51-100.txt": 50,
        "trec/topics/topics.covid-round5.xml": 50,
        "trec/topics/topics.dl19-passage.txt": 43,
        "trec/topics/topics.mq.1-10000.txt": 10_000,
        "trec/topics/topics.msmarco-passage.dev-subset.txt": 6980,
        "cacm/query.text": 64,
        "cranfield/cran.qry": 225,
        "nfcorpus/queries.jsonl": 3237,
        "reuters-routing/topics.txt": 24,
        "vaswani/query-text.trec": 93,
    }.items(),
)
def test_public_topics(collections, name, count):
    encoding = "latin-1" if ".mq." in name else "utf-8"
    titles, whole = (read_topics(collections / name, fields, encoding=encoding) for fields in (None, "all"))
    assert len(titles) == count and all(titles.values())
    assert not re.search(r"</?\w+>|(Topic|Description|Narrative|Summary):|\w\(s\):|\S\n\S", " ".join(whole.values()))
