"""Every term that the API gives out can be given back, and plain words still mean words."""

import pickle

import pytest

import testbed
from testbed.errors import UserError

# "environment" is the stem of "environmental" and has the stem "environ". "acceler" has the stem "accel".
TEXTS = {
    "a": "accelerated environmental decay",
    "b": "the environment and the environment",
    "c": "accelerated environmental decay ⑴ ½ ﷺ",
    "d": "crude oil prices",
}


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    documents = [{"docno": docno, "text": text} for docno, text in TEXTS.items()]
    return testbed.build(tmp_path_factory.mktemp("terms"), documents)


def holders(index, term):
    return "".join(index.postings(term).docnos)


@pytest.mark.parametrize("route", [lambda term: term, str, lambda term: pickle.loads(pickle.dumps(term)), "=".__add__])
def test_the_vocabulary_can_be_given_back(index, route, caplog):
    for term, cf, df, max_tf in zip(*index.vocabulary(), strict=True):
        given = route(term)
        assert index.stats(given)["terms"] == {given: {"cf": cf, "df": df, "max_tf": max_tf}}
        assert (len(index.postings(given).docnos), len(index.coordinates(given).word)) == (df, cf)
    assert not caplog.text


def test_terms_of_vectors_clusters_and_profiles_can_be_given_back(index):
    profile = index.train({"1": "environmental"}, {"1": {"a": 1}}, method="paper")["1"]
    clustered = [term for cluster in index.cluster(clusters=2) for term in cluster.terms]
    for terms in (index.vector("a").terms, index.vectors(["a"]).terms, clustered, profile.terms):
        [term] = [term for term in terms if term == "environment"]
        assert holders(index, term) == "ac"


def test_the_terms_of_an_explanation_can_be_given_back(index):
    query = 'environmental "accelerated environmental" text:environmental accel* (environmental NEAR/2 decay)'
    parts = index.search(query, explain=True)[0].explanation
    assert len(parts) == 5
    for part in parts:
        assert holders(index, part.term) == "ac"
        assert index.stats(part.term)["terms"][part.term]["cf"] == len(index.coordinates(part.term).word) == part.cf


def test_a_plain_string_is_a_word_unless_only_the_term_is_there(index, caplog):
    assert [holders(index, text) for text in ("Prices", "crude oil", "acceler", "(1)")] == ["d", "d", "ac", "c"]
    assert not caplog.text
    assert holders(index, "environment") == "b"
    assert "write =environment" in caplog.text


def test_exact_terms_are_written_as_in_queries(index):
    texts = ('="acceler environment"', "text:=environment", '"accelerating =environment"', "=Prices", "=accel")
    assert [holders(index, text) for text in texts] == ["ac", "ac", "ac", "", ""]
    with pytest.raises(UserError, match="not one term"):
        index.postings("=crude =oil")


def test_a_printed_query_keeps_terms_with_brackets_and_spaces(index):
    results = index.search('⑴ ﷺ "½ ﷺ" "decay ⑴"')
    assert list(index.search(results.query)) == list(results) != []


@pytest.mark.parametrize(
    ("returned", "query"),
    [
        ("Prices", "=price"),
        ("Crude Oil", '="crude oil"'),
        ("=environ", "=environ"),
        ("acceler", "=acceler"),
        ("environment", "=environment"),
        ("acceler environment", '="acceler environment"'),
    ],
)
def test_a_string_from_query_terms_is_searched_for(index, returned, query):
    @testbed.weighting
    def model(tf, doc, term, collection):
        return tf

    @model.query_terms
    def replace(words, pairs):
        return {returned: 1}

    results = index.search("decay", model=model)
    assert (results.query, bool(results)) == (query, True)


@pytest.mark.mpi
def test_ranks_agree_on_what_a_string_means(index, cli):
    printed = cli("stats", *index.paths, "acceler", "environment", "=environment", ranks=2)
    assert [line.split()[-2] for line in printed.stdout.splitlines()[-3:]] == ["2", "1", "2"]
    assert printed.stderr.count("write =environment") == 1


def test_exact_terms_side_by_side_form_a_phrase(index):
    assert index.search("=acceler =environment", phrases=True).query.endswith('="acceler environment"')
