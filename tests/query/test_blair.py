"""Blair's twelve rules. The commands are read from the manual, so it is they that are tested."""

import json
import math
import re
import shlex

import pytest
from click.testing import CliRunner

import testbed
from testbed.cli.search import command

TEXTS = {
    "all": "drinking water bank loan",
    "two": "water drinking water water",
    "one": "water",
    "loan": "bank loan",
    "bank": "bank",
    "rail": "railway",
    "synonym": "railroad",
    "narrower": "tram",
    "related": "freight",
}


@pytest.fixture(scope="module")
def rule(root, tmp_path_factory):
    """{docno: score}, best first, from the documented command of that number."""
    folder = tmp_path_factory.mktemp("blair")
    testbed.build(folder / "index", [{"docno": docno, "text": text} for docno, text in TEXTS.items()])
    manual = (root / "docs" / "query-language.md").read_text()
    (folder / "rail.tsv").write_text(
        re.search(r"printf '(.*)' > rail.tsv", manual)[1].encode().decode("unicode_escape")
    )
    commands = dict(re.findall(r"^# (\d+)\. .*\ntestbed search partitions/demo (.*)", manual, re.MULTILINE))

    def ask(number):
        arguments = [word.replace("rail.tsv", str(folder / "rail.tsv")) for word in shlex.split(commands[str(number)])]
        done = CliRunner().invoke(command, [str(folder / "index"), *arguments, "--json"], catch_exceptions=False)
        return {hit["docno"]: hit["score"] for hit in json.loads(done.stdout)["results"]}

    return ask


def test_1_a_single_term_retrieves_an_unranked_set(rule):
    assert rule(1) == {"all": 1, "two": 1, "one": 1}


def test_2_every_term_is_needed(rule):
    assert rule(2).keys() == {"all", "two"}


def test_3_overlap_above_a_cutoff_is_unranked(rule):
    assert rule(3) == {"all": 0, "two": 0}


def test_4_the_same_documents_are_ranked_by_overlap(rule):
    assert list(rule(4).items()) == [("all", 3), ("two", 2)]


def test_5_the_requests_weights_are_summed_and_frequency_is_ignored(rule):
    assert rule(5) == {"all": 4, "two": 3, "one": 3, "loan": 1, "bank": 1}


def test_6_the_documents_weights_are_summed(rule):
    assert rule(6) == {"two": 3, "all": 2, "one": 1, "loan": 1, "bank": 1}


def test_7_products_of_both_weights_are_summed(rule):
    assert rule(7) == {"two": 9, "all": 4, "one": 3, "loan": 1, "bank": 1}


def test_8_the_score_is_the_cosine(rule):
    products = {"one": 3, "two": 9 / math.sqrt(10), "all": 4 / 2, "bank": 1, "loan": 1 / math.sqrt(2)}
    assert rule(8) == pytest.approx({docno: product / math.sqrt(10) for docno, product in products.items()})


def test_9_a_boolean_expression_selects(rule):
    assert rule(9).keys() == {"two", "one", "bank"}


def test_10_words_must_be_adjacent_and_in_order(rule):
    assert rule(10).keys() == {"all"}


def test_11_a_thesaurus_adds_terms_as_equals(rule):
    assert rule(11) == {"rail": 1, "synonym": 1}


def test_12_links_weigh_and_weak_ones_are_cut(rule):
    assert rule(12) == pytest.approx({"rail": 1, "synonym": 1, "narrower": 0.7})
