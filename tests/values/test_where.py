"""--where selects documents as SQL would, in every stage, and leaves the statistics alone."""

import random
import sqlite3
from collections import Counter
from dataclasses import dataclass

import pytest

import testbed
from testbed.errors import UserError
from testbed.pipeline import Fuse, RankingStage, Retrieve, StoredRun

WHERE = "year >= 2020 AND NOT (rank < 0.3 OR size = 2)"


def by_sql(values, condition):
    """Return the docnos for which SQLite finds the condition true."""
    database = sqlite3.connect(":memory:")
    database.execute("create table documents (docno, year, size, rank)")
    rows = [(docno, *map(own.get, ("year", "size", "rank"))) for docno, own in values.items()]
    database.executemany("insert into documents values (?, ?, ?, ?)", rows)
    return {docno for (docno,) in database.execute(f"select docno from documents where {condition}")}


def only(run, allowed, k=None):
    return {topic: [result for result in results if result[0] in allowed][:k] for topic, results in run.items()}


def random_condition(rng, depth=3):
    if not depth or rng.random() < 0.3:
        sides = rng.choice([["year", rng.randint(2018, 2022)], ["rank", rng.randint(0, 4) / 4], ["size", "rank"]])
        rng.shuffle(sides)
        return f"{sides[0]}{rng.choice(['=', ' == ', '!=', '<>', '<', ' <= ', '>', '>='])}{sides[1]}"
    parts = [random_condition(rng, depth - 1) for _ in range(2)]
    return rng.choice(["{} AND {}", "{} or {}", "({} OR {})", "NOT ({} and {})", "not {} OR {}"]).format(*parts)


@pytest.mark.parametrize("seed", range(4))
def test_any_condition_selects_what_sql_does_from_the_oracles_ranking(valued, seed, caplog):
    rng = random.Random(seed)
    whole = {topic: valued.oracle.search(Counter(text.split())) for topic, text in valued.topics.items()}
    for condition in dict.fromkeys(f"{random_condition(rng)}{' ' * seed}" for _ in range(15)):
        caplog.clear()
        run = valued.index.run(valued.topics, where=condition, k=(k := rng.choice([3, 1000])), **valued.file)
        assert dict(run) == only(whole, by_sql(valued.values, condition), k), condition
        unknown = len(by_sql(valued.values, f"({condition}) is null"))
        assert (f"leaves out {unknown} document" in caplog.text) if unknown else "leaves out" not in caplog.text


@pytest.fixture(scope="module")
def dated(tmp_path_factory):
    dates = ["2020-01-30T23:59:59.999", "2020-01-31", "2020-01-31T23:59:59.999", "2020-01-31T23:00-01:00", "2019", None]
    rows = [
        {"docno": docno, "text": "rain", "date": date, "Page Rank": at, "length": at, "stamp": 20200131}
        for at, (docno, date) in enumerate(zip("abcdef", dates, strict=True))
    ]
    return testbed.build(tmp_path_factory.mktemp("dated") / "index", rows)


@pytest.mark.parametrize(
    ("condition", "docnos"),
    [
        ("date >= 2020-01-31", "bcd"),
        ("date > 2020-01-31", "d"),
        ("date = '31 January 2020'", "bc"),
        ("date != 2020-01-31", "ade"),
        ("2020-01-31 >= date", "abce"),
        ("date<2020-01-31", "ae"),
        ("date = 2020-01", "abc"),
        ("date = 2020-02-01T00:00Z", "d"),
        ("2019 <= date < 2020", "e"),
        ("NOT date >= 2020", "e"),
        ("date < 2020 OR page_rank = 5", "ef"),
        ('"Page Rank" < 1 or doc.page_rank > 4', "af"),
        ("stamp = 20200131 AND page_rank < 20200131", "abcdef"),
        ("length = 2 OR length_ = 3", "cd"),
    ],
)
def test_dates_and_names(dated, condition, docnos):
    results = dated.search("rain", where=condition)
    assert ("".join(sorted(hit.docno for hit in results)), results.matches) == (docnos, len(docnos))


def test_a_default_holds_in_a_condition(dated):
    assert [hit.docno for hit in dated.search("rain", where="date < 2000", missing="date=1999-12-31")] == ["f"]


@pytest.mark.parametrize(
    ("condition", "column", "problem"),
    [
        ("date > 1 AND yaer > 1", 14, "no document has a value 'yaer'; the values are: date, length_, page_rank, st"),
        ("date > 03/04/05", 8, "cannot read 03/04/05"),
        ("date > 2021-02-29", 8, "cannot read 2021-02-29"),
        ("stamp > 2020-01-01", 1, "stamp holds no dates"),
        ("date < 20200131", 1, "date holds dates; compare it with a year or a date"),
        ("stamp > 1 AND 1580428800 > date", 28, "date holds dates"),
        ("date", 5, "expected one of =, !="),
        ("date => 1", 6, "expected one of =, !="),
        ("(date > 1", 10, r"expected AND, OR or \)"),
        ("date > 1 && date < 2", 10, "expected AND, OR or the end"),
        ("date > 1 AND", 13, "expected a value's name"),
        ("-date > 1", 1, "expected a value's name"),
        ("1 < 2", 1, "one side of a comparison must be the name"),
        ("", 1, "expected a value's name"),
        ("print('x') > 1", 6, "expected one of"),
        ("(" * 500, 52, "this is nested more than 50 deep"),
    ],
)
def test_a_mistake_is_shown_at_its_place(dated, condition, column, problem):
    with pytest.raises(UserError, match=f"--where, column {column}: {problem}"):
        dated.search("rain", where=condition)


def test_attached_dates_are_not_compared_with_a_number(dated, tmp_path):
    (tmp_path / "sent.tsv").write_text("a\t2020-01-30\nb\t2020-02-01\n")
    for source in (tmp_path / "sent.tsv", {"a": "2020-01-30"}):
        for missing in ({}, {"sent": 0}):
            with pytest.raises(UserError, match="sent holds dates"):
                dated.search("rain", where="sent < 20200131", values={"sent": source}, missing=missing)
    numbers = dated.search("rain", where="date < 20200131", values={"date": {"a": 5}})
    assert [hit.docno for hit in numbers] == ["a"]


@dataclass(frozen=True)
class Everything(RankingStage):
    docnos: tuple = ()

    def rerank(self, query, candidates):
        return dict.fromkeys(self.docnos, 1.0)


def test_no_stage_brings_in_another_document(valued):
    index, topics, allowed = valued.index, valued.topics, by_sql(valued.values, WHERE)
    options, plain = {"where": WHERE, **valued.file}, index.run(topics)
    for settings in (
        {"rerank": plain},
        {"stages": [StoredRun(plain)]},
        {"stage": Everything(tuple(valued.values))},
        {"model": "dirichlet", "phrases": True},
        {"position": "ip", "proximity": "sentence"},
        {"rescore": "dph:depth=1000"},
    ):
        expected = only(index.run(topics, **settings), allowed, 7)
        assert dict(index.run(topics, k=7, **settings, **options)) == expected, settings
    # These depend on the top results, so they must equal a run that is restricted to a list of the documents.
    matching = {topic: dict(results) for topic, results in only(plain, allowed).items()}
    listed = {topic: dict.fromkeys(allowed, 1.0) for topic in topics}
    for settings in ({"feedback": "rm3"}, {"smooth": True}, {"stage": Fuse([Retrieve("dph")])}):
        run = index.run(topics, k=5, **settings, **options)
        assert run == index.run(topics, k=5, rerank=listed if "feedback" in settings else matching, **settings)
    frame = index.features(topics, plain, ["bm25"], k=4, **options)
    rows = [(topic, *result) for topic, results in only(plain, allowed, 4).items() for result in results]
    assert list(frame.itertuples(index=False, name=None)) == rows


@pytest.mark.parametrize("query", ["w0x w3x", "w0x AND w1x", "w0x NOT w2x", '"w0x w1x"'])
def test_search_counts_only_the_selected_matches(valued, query):
    allowed, matches = by_sql(valued.values, WHERE), {hit.docno for hit in valued.index.search(query, k=1000)}
    assert valued.index.search(query, k=2, where=WHERE, **valued.file).matches == len(matches & allowed) > 0
    for own in (max(matches & allowed), max(matches - allowed)):
        results = valued.index.search(query, where=WHERE, topic=own, exclude_self=True, **valued.file)
        assert results.matches == len(matches & allowed - {own})


def test_routing(valued):
    index, allowed, options = valued.index, by_sql(valued.values, WHERE), {"where": WHERE, **valued.file}
    profiles = index.train(valued.topics, valued.qrels, method="rocchio")
    assert dict(index.run(profiles=profiles, k=5, **options)) == only(index.run(profiles=profiles), allowed, 5)
    delivered = testbed.route(profiles, valued.rows, **options)
    assert len(delivered.scores) and dict(delivered) == only(testbed.route(profiles, valued.rows), allowed)
    # One day's documents may all lack a value.
    undated = [{key: row[key] for key in ("docno", "title", "text")} for row in valued.rows]
    assert testbed.route(profiles, undated, where="year = 1", missing="year=1") == testbed.route(profiles, undated)
