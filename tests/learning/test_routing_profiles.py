"""The profile format, and applying it. The stored file is what users of format 1 have: it must never be changed."""

import math
from pathlib import Path

import pytest

import testbed
from testbed import UserError

STORED = Path(__file__).with_name("test_routing_format_1.json")
NEWS = [
    {"docno": "a", "title": "Prices", "text": "Crude oil rose.\n\nOil is dear."},
    {"docno": "b", "title": "Salad", "text": "Olive oil."},
    {"docno": "c", "text": "Crude oil and cocoa."},
]
TEN = math.log(10)  # the idf of one document in ten


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    return testbed.build(tmp_path_factory.mktemp("news") / "index", NEWS)


@pytest.fixture
def edited(tmp_path):
    def edit(old, new):
        assert old in STORED.read_text()
        (tmp_path / "edited.json").write_text(STORED.read_text().replace(old, new, 1))
        return tmp_path / "edited.json"

    return edit


def test_format_1_scores_with_its_training_statistics(index):
    run = index.run(profiles=STORED)
    assert dict(run["51"]) == pytest.approx({"a": (6 + 2 + 1.5) * TEN, "c": (6 + 1) * TEN, "b": (1 - 3) * TEN})
    assert run["52"] == [("b", pytest.approx(2 * TEN))]
    assert testbed.read_profiles(STORED).as_text() == STORED.read_text()


def test_delivery_does_not_depend_on_what_else_arrives():
    together = testbed.route(STORED, NEWS)
    assert [docno for docno, _ in together["51"]] == ["a", "c"] and together["52"] == []
    assert testbed.route(STORED, NEWS[2:])["51"] == together["51"][1:]  # no document here has a title
    assert testbed.route(STORED, NEWS[1:2])["51"] == []


def test_delivery_has_no_cap():
    assert len(testbed.route(STORED, [{"docno": f"d{n}", "text": "crude oil"} for n in range(1500)])["51"]) == 1500


def test_arrivals_are_read_in_the_fields_of_training(edited):
    profiles = edited('"only_fields": null', '"only_fields": ["text", "summary"]')
    assert dict(testbed.route(profiles, NEWS)["51"])["a"] == pytest.approx((6 + 1.5) * TEN)


def test_an_added_term_is_analysed_and_counts_as_seen_once(index, edited):
    run = index.run(profiles=edited('"=oil": 1.0', '"=oil": 2, "Cocoas": 1'))
    assert dict(run["51"])["c"] == pytest.approx((6 + 2 + 3) * TEN)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"=oil": 1.0', '"=oil": "1.0"', r"json:34: topics > 51 > terms > =oil: expected a number"),
        ('"=oil": 1.0', '"=oil": NaN', "json:34: .*expected a number"),
        ('"=oil": 1.0,', '"=oil": 1.0', "json:35: this is not JSON"),
        ('"=oil": 1.0', '"=oil": 1, "=oil": 2', "json:34: .*given twice"),
        ('"=oil": 1.0', '"=oil": 1, "oils": 2', "json:34: .*same term as =oil"),
        ('"=oil": 1.0', '"palm oil": 1', "json:34: .*one term for each weight"),
        ('"=oil": 1.0', '"(oil": 1', "json:34: .*never closed"),
        ('"=oil": 1.0', '"titel:oil": 1', "no field 'titel'"),
        ('"threshold": 5.0', '"treshold": 5.0', "json:30: .*no such key"),
        ("[12, 10, 2]", "[12, 10]", "json:47: .*three counts"),
        ('"format": 1', '"format": 3', "json:3: .*upgrade"),
        ('"tfidf"', '"tfdif"', "edited.json: .*no 'tfdif'"),
        ('"english"', '"none"', "edited.json: the index was built with"),
        ('"kind"', '"sort"', "not profiles"),
    ],
)
def test_bad_edits_are_explained(index, edited, old, new, message):
    with pytest.raises(UserError, match=message):
        index.run(profiles=edited(old, new))


@pytest.mark.parametrize(("setting", "old", "name"), [("model", '"tfidf"', "flat"), ("position", '"ip"', "even")])
def test_code_runs_only_when_the_user_names_it(index, edited, tmp_path, setting, old, name):
    code, mark = tmp_path / "own.py", tmp_path / "ran"
    functions = "def flat(tf, doc, term, collection): return 1.0\ndef even(paragraph): return 1.0\n"
    code.write_text(f"open({str(mark)!r}, 'w').close()\n{functions}")
    profiles = edited(old, f'"{code}:{name}"')
    for apply in (lambda: index.run(profiles=profiles), lambda: testbed.route(profiles, NEWS)):
        with pytest.raises(UserError, match=f"own code.*--{setting}"):
            apply()
    assert not mark.exists()
    assert index.run(profiles=profiles, **{setting: f"{code}:{name}"})["51"][0][0] == "a"
    assert mark.exists()


def test_settings_that_would_be_ignored_are_refused(index):
    with pytest.raises(UserError, match="--phrases has no part"):
        index.run(profiles=STORED, phrases=True)
