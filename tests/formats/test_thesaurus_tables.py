from itertools import permutations

import pytest

import testbed
from testbed.formats.files import Decoding
from testbed.formats.thesauri import read_thesaurus


@pytest.fixture
def read(tmp_path):
    def read(*rows):
        (tmp_path / "table").write_text("\n".join(map(",".join, rows)))
        return read_thesaurus(tmp_path / "table", Decoding())

    return read


@pytest.mark.parametrize(
    "headings",
    [
        "term related relation weight",
        "Source Target Type Score",
        "term_1 term_2 relation_type strength",
        "word synonym rel weight",
        "term related relation weight notes",
        "term other relation weight editor",
    ],
)
def test_columns_may_come_in_any_order(read, headings):
    for columns in permutations(zip(headings.split(), ["boat", "punt", "NT", "0.25", "Ann"], strict=False)):
        assert read(*zip(*columns, strict=True)) == [("boat", "NT", "punt", 0.25)]


def test_a_column_for_each_relation_may_come_in_any_order(read):
    for columns in permutations([("Term", "boat"), ("UF", "ship|craft"), ("BT", "vehicle"), ("weight", "0.5")]):
        links = {("boat", "UF", "ship", 0.5), ("boat", "UF", "craft", 0.5), ("boat", "BT", "vehicle", 0.5)}
        assert set(read(*zip(*columns, strict=True))) == links


@pytest.mark.parametrize("first", [("type", "UF", "kind"), ("term", "RT", "link"), ("word", "NT", "noun")])
def test_a_link_between_words_that_could_be_headings_is_kept(read, first):
    assert [link[::2] for link in read(first, ("boat", "NT", "punt"))] == [first[::2], ("boat", "punt")]


def test_columns_that_cannot_be_told_apart_are_refused(read):
    with pytest.raises(testbed.UserError, match="table: cannot tell which two columns"):
        read(("editor", "term", "relation", "x"), ("Ann", "boat", "NT", "punt"))


def test_parameters_settle_how_the_table_is_read(tmp_path):
    index = testbed.build(tmp_path / "index", [{"docno": "d", "text": "punt"}])
    (tmp_path / "table").write_text('boat~UF~"flat" punt')
    found = index.search("boat", thesaurus=f"{tmp_path / 'table'}:delimiter=~,quoting=none")
    assert found.query == '=boat ="flat punt"'


def test_the_mark_around_a_relation_is_the_delimiter(read):
    assert read(["boats, steam;NT;tugs"]) == [("boats, steam", "NT", "tugs", None)]
