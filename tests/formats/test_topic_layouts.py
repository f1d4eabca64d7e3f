import json
import subprocess
import sys
from pathlib import Path

import pandas
import pytest

import testbed
from testbed import UserError, read_topics


@pytest.fixture
def read(tmp_path):
    def read(text, *fields, **options):
        (tmp_path / "topics").write_text(text, encoding="utf-8")
        return read_topics(tmp_path / "topics", *fields, **options)

    return read


TWO = {"1": "salt marsh", "2": "kelp"}
OBJECTS = [{"number": 1, "text": "#combine( salt marsh )"}, {"number": "2", "text": "kelp"}]


@pytest.mark.parametrize(
    "text",
    [
        "<DOC>\n<DOCNO> 1 </DOCNO>\n\n salt\nmarsh\n</DOC>\n<doc><docno>2</docno><text>kelp</text></doc>\n",
        json.dumps({"index": "/data", "requested": 10, "queries": OBJECTS}, indent=2),
        json.dumps({"topics": TWO}),
        "Shore topics\n\nqid,query\n1,salt marsh\nqid,query\n2,kelp\n",
        "qid,query,narrative\n-,,\n1,salt marsh,\n2,kelp,\n",
        "qid|query\n---|---\n1|salt marsh\n2|kelp\n",
        "qid\tquestion\tanswer\tdoc_id\n1\tsalt marsh\tyes\td1\n2\tkelp\tno\td2\n",
    ],
)
def test_other_tools_topics_are_read(read, text):
    assert read(text) == read(text, "all") == TWO


def test_indri_operators_are_noted(read, caplog):
    read(json.dumps({"queries": [{"number": 1, "text": "#od:1(salt marsh)"}]}))
    assert "#od:1() are Indri's" in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        '{"question": "salt marsh", "answer": ["mud"]}\n{"question": "kelp", "answer": ["sea"]}\n',
        '[{"query": "salt marsh"}, {"query": "kelp", "id": null}]',
        "<top><title>salt marsh</top><top><title>kelp</top>",
        "question\tanswers\nsalt marsh\tmud\nkelp\tsea\n",
        "query,text\nsalt marsh,mud\nkelp,sea\n",
        "Query\nsalt marsh\nkelp\n",
    ],
)
def test_topics_with_no_ids_need_renumbering(read, text):
    assert read(text, renumber=True) == TWO
    with pytest.raises(UserError, match=r"'salt marsh' has no id.*--renumber"):
        read(text)


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("where does kelp grow\t['at sea']\nwhat is salt\t['a mineral']\n", "where does kelp grow"),
        ("海带在哪里\t海里\n盐是什么\t矿物\n", "海带在哪里"),
        ("frost\tOslo\nfog\tLima\n", "frost"),
        ("1990年谁赢了\t德国\n", "1990年谁赢了"),
        ("who dug the canal,Ann Lee\nwhen did it open,1869\n", "who dug the canal"),
        ("who dug the canal;Ann Lee\nwhen, and why;1869\n", "who dug the canal"),
        ("kelp, dried\nsalt, coarse\n", "kelp"),
    ],
)
def test_renumbering_never_discards_what_may_be_the_query(read, text, first):
    with pytest.raises(UserError, match=r"topics:1: .* may be an id or the query.*--fields 1"):
        read(text, renumber=True)
    assert read(text, "1", renumber=True)["1"] == first


def test_columns_with_no_header_are_chosen_by_number(read):
    assert read("7\tsalt\tkelp\tmud\n", [4, 2]) == {"7": "mud\n\nsalt"}


@pytest.mark.parametrize(
    "text",
    [
        "<top><num>4</num><docid>9f3e</docid><url>https://a.example/b</url></top>",
        "<top><num>4</num><article>9f3e-77</article></top>",
        '{"qid": 4, "tweet_id": "abc"}',
        "qid,link\n4,https://a.example/b\n",
    ],
)
def test_a_reference_to_a_document_is_not_a_query(read, text):
    with pytest.raises(UserError, match=r"only (docid|article|tweetid|link)"):
        read(text)


def test_a_reference_is_searched_if_it_is_asked_for(read):
    assert read("<top><num>4</num><docid>9f3e</docid></top>", "docid") == {"4": "9f3e"}


def test_quotes_in_tsv_are_text_unless_the_whole_file_is_csv(read):
    assert read('1\t"the ""salt"" marsh"\n2\t"dry ""kelp""" price\n') == {
        "1": '"the ""salt"" marsh"',
        "2": '"dry ""kelp""" price',
    }
    for header in ("", "id\ttitle\n"):
        assert read(f'{header}1\t"salt\n\n# marsh"\n2\tkelp\n') == {"1": "salt\n\n# marsh", "2": "kelp"}


def test_options_settle_how_a_table_is_read(read):
    assert read('1\t"salt marsh"\n', quoting="csv") == {"1": "salt marsh"}
    assert read('1,"salt marsh" AND kelp\n', quoting="none") == {"1": '"salt marsh" AND kelp'}
    assert read("a:1,salt\nb:1,kelp\n", delimiter="comma") == {"a:1": "salt", "b:1": "kelp"}
    assert read("[a] salt marsh\n", delimiter="space") == {"[a]": "salt marsh"}
    assert read("1984 floods\n2 kelps\n", delimiter="tab", renumber=True) == {"1": "1984 floods", "2": "2 kelps"}


def test_the_options_reach_runs_and_training(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    index = testbed.build("index", [{"docno": "a", "text": "salt marsh"}, {"docno": "b", "text": "marsh salt"}])
    Path("topics").write_text('t,1~"salt marsh" NOT kelp\n')
    options = ["--topics", "topics", "--delimiter", "~", "--quoting", "none", "--syntax"]
    command = [sys.executable, "-m", "testbed", "run", "index", *options]
    assert subprocess.run(command, capture_output=True, text=True).stdout.split()[::6] == ["t,1"]
    with pytest.raises(UserError, match="--quoting none"):
        index.run("topics", delimiter="~", quoting="csv")
    assert len(index.train("topics", {"t,1": {"a": 1}}, method="rocchio", delimiter="~", quoting="none")) == 1


def test_parquet_is_read(tmp_path):
    pandas.DataFrame({"qid": [1, 2], "query": list(TWO.values())}).to_parquet(tmp_path / "topics")
    assert read_topics(tmp_path / "topics") == TWO


@pytest.mark.parametrize(
    "queries",
    [["inns in Bath, Maine", "ships of 1,000 tons"], ["inns in Bath, Maine", "salt"], ["sea salt,kelp", "mud"]],
)
def test_bare_queries_may_have_commas(read, queries):
    assert list(read("\n".join(queries), renumber=True).values()) == queries


def test_a_space_ends_only_an_id_that_has_a_digit(read):
    with pytest.raises(UserError, match="topics:2: 'salt' may be an id or the query"):
        read("1 kelp beds\nsalt marsh\n3 tides\n")


def test_ids_and_addresses_are_bookkeeping(read):
    ids = dict.fromkeys(["doc_id", "docid", "tweetId", "Source ID", "relevant_docids", "pmid", "page_url"], "x")
    topic = json.dumps({"qid": 1, "covid": "masks", "Hybrids": "cars", "article": "long"} | ids)
    assert read(topic, "all") == {"1": "masks\n\ncars\n\nlong"}
    assert read(topic, "source_id") == read(topic, "tweetid") == {"1": "x"}


def test_a_repeated_key_in_a_json_line_is_refused(read):
    with pytest.raises(UserError, match="topics:2: the key 'text' comes twice"):
        read('{"id": 1, "text": "salt"}\n{"id": 2, "text": "kelp", "text": "mud"}\n')
