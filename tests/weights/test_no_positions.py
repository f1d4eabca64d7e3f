"""An index without positions answers as a full one does, or says why it cannot."""

import generate
import pytest

import testbed
from testbed.errors import UserError

TOPICS = {"1": "w1x w4x w9x", "2": "w2x w30x", "3": "w0x"}


@pytest.fixture(scope="module")
def indexes(tmp_path_factory):
    documents, folder = generate.documents(5, 300), tmp_path_factory.mktemp("positions")
    small = testbed.build(folder / "small", documents[:200], positions=False, store_text=True)
    small.add([*documents[200:], {"docno": "gone", "text": "w1x only"}])
    small.delete("gone")
    small.compact()
    return testbed.build(folder / "full", documents, store_text=True), small


@pytest.mark.parametrize("settings", [{}, {"model": "smart"}, {"feedback": "rm3"}, {"model": "dirichlet", "k": 5}])
def test_runs_are_those_of_the_full_index(indexes, settings):
    full, small = indexes
    assert small.run(TOPICS, **settings) == full.run(TOPICS, **settings)


def test_it_is_smaller_sound_and_searchable(indexes):
    full, small = indexes
    small.check()
    assert small.stats()["bytes"] < full.stats()["bytes"]
    assert small.stats()["fields"] == full.stats()["fields"]
    query = "(w1* OR SYN(w2x w3x)) NOT w9x"
    assert [hit[:4] for hit in small.search(query, explain=True)] == [hit[:4] for hit in full.search(query)]


def test_a_preset_goes_without_its_boost(indexes):
    full, small = indexes
    assert small.run(TOPICS, preset="best") == full.run(TOPICS, preset="best", boost=False)


def test_characters_are_searched_for_without_their_pairs(tmp_path):
    index = testbed.build(tmp_path / "index", [{"docno": "d1", "text": "東京都"}], positions=False)
    assert (
        [docno for docno, _ in index.run({"1": "東京"})["1"]] == [hit.docno for hit in index.search("東京")] == ["d1"]
    )


@pytest.mark.parametrize(
    ("query", "settings", "cause"),
    [
        ('"w1x w2x"', {}, 'searching for "w1x w2x"'),
        ("w3x AND (w1x NEAR/3 w2x)", {}, "searching for .w1x NEAR/3"),
        ("w3x NOT (w1x /s w2x)", {}, "searching for .w1x /s"),
        ("title:w1x", {}, "searching for title:w1x"),
        ("w1x w2x", {"phrases": True}, "--phrases"),
        ("w1x w2x", {"phrases": True, "preset": "best"}, "--phrases"),
        ("w1x w2x", {"model": "sdm"}, 'searching for "w1x w2x"'),
        ("w1x", {"model": "bm25f"}, "the model bm25f"),
        ("w1x", {"model": "bm25tp"}, "the model bm25tp"),
        ("w1x", {"position": "ip"}, "--position"),
        ("w1x", {"proximity": "sentence"}, "--proximity"),
        ("w1x", {"passages": "paragraph"}, "--passages"),
        ("w1x", {"field_weights": "title=2"}, "--field-weights"),
    ],
)
def test_asking_for_positions_is_a_clear_error(indexes, tmp_path, query, settings, cause):
    with pytest.raises(UserError, match=f"{cause}.* needs word positions, and the index was built with --no-positions"):
        indexes[1].search(query, **settings)
    with pytest.raises(UserError, match=f"{cause}.* needs word positions, and an index of term vectors"):
        testbed.build(tmp_path / "index", [{"id": "d1", "vector": {"w1x": 1, "w2x": 1}}]).search(query, **settings)


def test_there_are_no_coordinates(indexes):
    with pytest.raises(UserError, match="listing coordinates needs word positions"):
        indexes[1].coordinates("w1x")
