"""No rank has every term or every docno, and the answers are still those of one rank."""

import json

import generate
import pytest
from oracle import as_text

import testbed
from testbed.errors import UserError
from testbed.learning.clusters import grouping
from testbed.learning.term_dictionary import term_dictionary
from testbed.machine.world import world

DOCUMENTS = list(map(as_text, generate.documents(5, 300)))
TOPICS = generate.topics(5, 7)


@pytest.fixture(scope="module")
def indexes(tmp_path_factory):
    """Each document has a word that only one other shares, so the ranks' vocabularies differ."""
    documents = [
        document | {"rare": f"rare{number % 150}x", "class": f"c{number % 7} c{number % 3}" * (number % 5 > 0)}
        for number, document in enumerate(DOCUMENTS)
    ]
    path = tmp_path_factory.mktemp("shares") / "index"
    with testbed.build(path, documents, ranks=3) as three:
        three.delete(document["docno"] for document in documents[::17])
        yield testbed.open(path), three


@pytest.mark.parametrize(
    "settings",
    [{"feedback": name} for name in ("rm3", "rocchio", "rsj", "bo1:docs=200")] + [{"smooth": True}, {"preset": "best"}],
    ids=str,
)
def test_feedback_and_smoothing(indexes, settings):
    one, three = indexes
    for topics in TOPICS | {"rare": "rare140x rare3x unheard", "none": "unheard"}, {"lone": "rare3x"}:
        assert three.run(topics, **settings) == one.run(topics, **settings)


@pytest.mark.parametrize(
    "options", [{}, {"k": 2, "threshold": 0.3}, {"similarity": "dice"}, {"field": "class"}], ids=str
)
def test_clusters(indexes, options, monkeypatch):
    one, three = indexes
    assert list(three.cluster(**options)) == (whole := list(one.cluster(**options)))
    monkeypatch.setattr(grouping, "split_by_size", lambda sizes, most: [slice(at, at + 1) for at in range(len(sizes))])
    assert list(one.cluster(**options)) == whole


def test_a_rank_holds_only_its_own_terms_with_the_counts_of_all(indexes):
    def read(index):
        dictionary = term_dictionary(index.snapshot.corpus())
        return world().allgather(dict(zip(dictionary.terms.decode(), dictionary.df.tolist(), strict=True)))

    one, three = indexes
    [whole] = read(one)
    shares = three._team.call(dict, read, three)
    assert all(own.items() <= whole.items() for own in shares) and min(map(len, shares)) < len(whole)


def test_the_dictionarys_cf_adds_whole_weights_and_fractions(tmp_path):
    def check(index, expected):
        dictionary = term_dictionary(index.snapshot.corpus())
        own = dict(zip(dictionary.terms.decode(), dictionary.cf.tolist(), strict=True))
        assert world().union(own.items()) == expected.items()

    whole = [{"docno": f"w{number}", "vector": {"both": 2, "whole": 3}} for number in range(9)]
    fractions = [{"docno": f"f{number}", "vector": {"both": 0.25, "part": 1.5}} for number in range(3)]
    paths = [tmp_path / "whole", tmp_path / "fractions"]
    first, _ = map(testbed.build, paths, (whole, fractions))
    for left in 9, 8:  # The stored counts serve until a document is deleted.
        expected = {"both": 2 * left + 0.75, "whole": 3 * left, "part": 4.5}
        check(testbed.open(paths), expected)
        with testbed.open(paths, ranks=3) as three:
            three._team.call(dict, check, three, expected)
        first.delete(f"w{left - 1}")


def test_more_ranks_than_documents_and_topics(tmp_path):
    documents = [{"docno": "a", "text": "wheat corn", "class": "x"}, {"docno": "b", "text": "wheat corn rice"}]
    with testbed.build(tmp_path / "index", documents, ranks=5) as five:
        one = testbed.open(tmp_path / "index")
        assert five.run({"1": "rice"}, preset="best") == one.run({"1": "rice"}, preset="best")
        for options in {"k": 9}, {"field": "class"}:
            assert list(five.cluster(**options)) == list(one.cluster(**options))


def test_a_docno_of_two_indexes_is_named_with_both_until_it_is_deleted(tmp_path):
    paths = [tmp_path / name for name in ("first", "second", "third")]
    for path, docnos in zip(paths, ("abc", "dxy", "zyx"), strict=True):
        testbed.build(path, [{"docno": docno, "text": "word"} for docno in docnos])
    with pytest.raises(UserError, match=r"docno x is in both \S*second and \S*third"):
        testbed.open(paths, ranks=3)
    testbed.open(paths[1]).delete(["x", "y"])
    with testbed.open(paths, ranks=3) as index:
        assert len(index) == 7


def test_a_function_that_reads_texts_opens_only_their_partitions(tmp_path, python):
    with testbed.build(tmp_path / "index", [{"docno": "first", "text": "wanted"}], store_text=True) as index:
        for number in range(5):
            index.add([{"docno": f"d{number}", "text": f"filler {'and more ' * 10**number}"}])
    script = """
import sys, testbed
from testbed.storage.partition import Partition
index, opened, open_one = testbed.open(sys.argv[1]), [], Partition.__init__
Partition.__init__ = lambda self, *given: (opened.append(given), open_one(self, *given))[1]
run = index.run(["wanted", "wanted"], rescore=lambda query, candidates: [len(text) for text in candidates.texts])
assert run["1"] == run["2"] == [("first", 6.0)] and len(opened) <= 1 < index.stats()["partitions"]
"""
    python("-c", script, tmp_path / "index", ranks=2)


ASKING = """
import json, sys, testbed
from testbed.learning import batching
from testbed.reader.snapshot import Snapshot
index, topics = testbed.open(sys.argv[1]), json.loads(sys.argv[2])
Snapshot.__init__, batching._WORDS_AT_ONCE = None, 3000  # No rank can open the index again, and scans are many.
own = testbed.weighting(lambda tf, doc, term, collection: tf / term.df)

def expand(query, documents):
    words = {term for vector in documents.vectors for term in vector}
    return {term: 1 / df for term, df in query.df(sorted(words)).items()}

def rescore(query, candidates):
    turn = list(topics).index(query.id)  # The ranks ask for different things at the same meeting.
    if turn % 3 == 0:
        return [sum(vector.values()) for vector in candidates.vectors]
    try:
        return candidates.values("year" if turn % 2 else "absent")
    except testbed.UserError:
        return candidates.features(["bm25", own]).sum(axis=1)

run = index.run(topics, feedback=expand, rescore=rescore)
try:
    index.run(topics, rescore=lambda query, some: some.values("absent" if query.id == list(topics)[3] else "year"))
except testbed.UserError as error:
    if testbed.machine.world.world().rank == 0:
        print(len(run), hash(tuple(score for found in run.values() for _, score in found)), error)
"""


def test_what_a_function_asks_for_is_found_by_all_ranks_in_their_own_documents(tmp_path, python):
    testbed.build(tmp_path / "index", [document | {"year": 1900 + at % 97} for at, document in enumerate(DOCUMENTS)])
    one, three = (python("-c", ASKING, tmp_path / "index", json.dumps(TOPICS), ranks=n).stdout for n in (None, 3))
    assert one == three and one.startswith(f"{len(TOPICS)} ") and "no document has a value 'absent'" in one


def test_a_search_through_clusters(indexes):
    one, three = indexes
    clusters = one.cluster(field="class"), 2
    assert three.run(TOPICS, clusters=clusters) == one.run(TOPICS, clusters=clusters) != one.run(TOPICS)


def test_many_added_docnos_meet_the_old_ones_by_hash(tmp_path):
    def documents(numbers, text):
        return [{"docno": f"d{number:04}", "text": text} for number in numbers]

    with testbed.build(tmp_path / "index", documents(range(1000), "old"), ranks=3) as index:
        index.add(documents(range(1000, 1010), "old"))
        index.delete("d0902")
        with pytest.raises(UserError, match=r"already has d0900, d0901, d0903, .*d0908 and 101 more"):
            index.add(documents(range(900, 2000), "new"))
        assert index.add(documents(range(900, 2000), "new"), replace=True) == (1100, 109)
        assert sorted(dict(index.run({"1": "old"})["1"])) == [f"d{number:04}" for number in range(900)]


def test_a_rank_that_is_told_only_of_its_own_files_reads_as_one_rank_does(tmp_path):
    (folder := tmp_path / "documents").mkdir()
    for name in "ab":
        (folder / name).write_text("".join(f"<DOC><DOCNO>{name}{at}</DOCNO>word</DOC>\n" for at in range(9)))
    (folder / "notes.txt").write_text("The last rank has nothing but this, and it is no document. " * 9)
    with testbed.build(tmp_path / "index", folder, ranks=3) as index:
        assert len(index) == 18
        (folder / "c").write_text("<DOC><DOCNO>c</DOCNO></DOC>\n<DOC><DOCNO>c d</DOCNO></DOC>\n")
        with pytest.raises(UserError, match="documents/c:2: "):
            index.add(folder)
