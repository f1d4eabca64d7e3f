import json

import pytest

import testbed

DOCUMENTS = [
    {"docno": "1", "title": "Jaguar \x1b[2Jcars", "text": "Fast. The jaguar\x07 engine roars."},
    {"docno": "2", "title": "Big cats", "text": "The jaguar hunts in the jungle at night by the river."},
    {"docno": "3", "title": "Tigers", "text": "The tiger hunts in the jungle."},
    {"docno": "4", "title": "Garages", "text": "An engine roars."},
]


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    return testbed.build(tmp_path_factory.mktemp("command") / "index", DOCUMENTS, store_text=True).paths[0]


def test_results_are_plain_text_in_a_pipe(cli, index):
    hit = testbed.open(index).search("jaguar")[0]
    assert cli("search", index, "jaguar", "-k", 1).stdout.splitlines() == [
        f"1  1  {hit.score:.6f}  Jaguar \ufffd[2Jcars",
        "     The **jaguar**\ufffd engine roars.",
        "Found 2 matching documents.",
    ]


def test_a_person_steers_the_query_on_two_ranks(cli, index, tmp_path):
    typed = f"+2 -1\n+9\nsave {tmp_path}/query\nnew engine\n+=4\n"
    done = cli("search", index, "jaguar", "--interactive", "--json", input=typed, ranks=2)
    rounds = [json.loads(line) for line in done.stdout.splitlines()]
    docnos = [[hit["docno"] for hit in results["results"]] for results in rounds]
    assert docnos[0] == ["1", "2"] and docnos[1][0] == "2" and "3" in docnos[1] and docnos[2] == ["4", "1"]
    assert "=jungl" in rounds[1]["query"] and "=jungl" not in rounds[3]["query"] and "=garag" in rounds[3]["query"]
    assert done.stderr.count("no document 9") == 1
    again = testbed.open(index).run(tmp_path / "query", syntax=True)
    assert dict(again["1"]) == pytest.approx({hit["docno"]: hit["score"] for hit in rounds[1]["results"]}, rel=1e-4)


def test_like_needs_no_query(cli, index):
    lines = cli("search", index, "--like", "3", "--explain").stdout.splitlines()
    assert lines[0].startswith("Query: =tiger") and any(line.startswith("2  2  ") for line in lines)
    assert lines[3].split() == "value term query_weight tf df cf length weight norm".split()


def test_a_saved_query_spares_the_inputs(cli, index, tmp_path):
    (table := tmp_path / "table").write_text("jaguar\tRT\ttiger\n")
    done = cli("search", index, "jaguar", "--thesaurus", f"{table}:depth=2", "--save-query", table, ok=False)
    assert "one of the inputs" in done.stderr and table.read_text() == "jaguar\tRT\ttiger\n"


def test_unquoted_words_get_advice(cli, index):
    assert "in quotes" in cli("search", index, "big", "cats", ok=False).stderr


def test_show(cli, index, tmp_path):
    assert cli("show", index, "4").stdout == "docno   4\ntitle   Garages\nlength  4 words\n\n[text]\nAn engine roars.\n"
    bare = testbed.build(tmp_path / "bare", [DOCUMENTS[0] | {"docno": "5"}])
    done = cli("show", index, tmp_path / "bare", "5")
    assert "title   Jaguar \ufffd[2Jcars" in done.stdout and "--store-text" in done.stderr
    assert bare.show("5").text is None and bare.search("jaguar")[0].sentence is None
    with pytest.raises(testbed.UserError, match="no document 6"):
        bare.show("6")


def test_the_winning_passage_and_every_part_are_shown(cli, tmp_path):
    text = "A quiet start.\n\nOwls hunt mice. Owls sleep.\n\nThe end."
    testbed.build(tmp_path / "index", [{"docno": "1", "text": text}], store_text=True)
    options = "owls mice", "--passages", "paragraph", "--model", "bm25tp", "--position", "ip", "--explain"
    first, passage, header, *parts, _ = cli("search", tmp_path / "index", *options).stdout.splitlines()
    assert passage.strip() == "[best passage: words 4-8] **Owls** hunt **mice**. **Owls** sleep."
    assert header.split()[:5] == ["value", "term", "query_weight", "occurrences", "tf"]
    rows = {row[1]: row for row in map(str.split, parts)}
    assert (rows["owl"][3:5], rows["mice"][3:5]) == (["2", "1"], ["1", "0.5"]) and "(positions)" in rows
    assert sum(float(row[0]) for row in rows.values()) == pytest.approx(float(first.split()[2]), abs=3e-6)
