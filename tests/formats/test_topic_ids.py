import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import testbed
from testbed import UserError, read_qrels, read_run, read_topics


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ids")

    def save(text, name="topics"):
        (folder / name).write_text(text, encoding="utf-8")
        return folder / name

    return save


@pytest.mark.parametrize("judged", ["7", "007", "MB007", "MB7", "MB0007"])
@pytest.mark.parametrize("ranked", ["7", "MB007"])
def test_microblog_ids_pair_with_their_numbers(save, judged, ranked):
    topics = read_topics(save("<top><num> Number: MB007 </num><query>ferry</query><querytime>Feb 1</querytime></top>"))
    assert topics == {"7": "ferry"}
    assert read_qrels(save(f"{judged} 0 d 1\n", "qrels")) == {"7": {"d": 1}}
    assert list(read_run(save(f"{ranked} Q0 d 1 2.5 tag\n", "run"))) == ["7"]


def test_ids_that_differ_are_not_merged():
    distinct = dict.fromkeys(["7", "MB", "mb007", "RTS007", "XMB007", "MB007a"], "ferry")
    assert read_topics(distinct) == distinct
    with pytest.raises(UserError, match="has topics MB007 and 7"):
        read_topics({"7": "kites", "MB007": "ferry"})


CAR = {"enwiki:Salt%20marsh/Plants": "salt marsh plants", "enwiki:Salt%20marsh/Bird%27s%20nests": "nests"}


@pytest.mark.parametrize("delimiter", "\t,;| ")
def test_an_id_with_a_colon_is_kept_whole(save, delimiter):
    assert read_topics(save("".join(f"{topic}{delimiter}{text}\n" for topic, text in CAR.items()))) == CAR


def test_a_list_of_car_ids_searches_their_headings(save):
    assert read_topics(save("enwiki:Bath,%20Maine/Ships%2Fboats\nenwiki:Kelp/Uses\n")) == {
        "enwiki:Bath,%20Maine/Ships%2Fboats": "Bath, Maine\n\nShips/boats",
        "enwiki:Kelp/Uses": "Kelp\n\nUses",
    }
    assert read_topics(save("1:sea%20salt\n2:kelp\n")) == {"1": "sea%20salt", "2": "kelp"}
    assert read_topics(save("a:salt, fine\nb:kelp, dry\n")) == {"a": "salt, fine", "b": "kelp, dry"}


def test_long_numbers_in_json_are_kept_whole(save):
    topics = [{"id": 10**29 + last, "text": "kelp", "year": 1990} for last in (1, 2)]
    for text in (json.dumps(topics), "\n".join(map(json.dumps, topics))):
        assert read_topics(save(text), "all") == {str(topic["id"]): "kelp" for topic in topics}


@pytest.mark.parametrize("topic", ["a\x1b[2Jb", "a\0", "\x01", "a\x7fb", "a\x9bb", "a\u202eb", "a\ud800", "#"])
def test_an_id_that_a_run_cannot_hold_is_refused(save, topic):
    for source in ({topic: "kelp"}, save(json.dumps({"id": topic, "text": "kelp"}))):
        with pytest.raises(UserError, match=r"the topic's id is|surrogate") as caught:
            read_topics(source)
        assert str(caught.value).isprintable()


def test_joined_files_leave_no_mark_in_an_id(save):
    assert read_topics(save("\ufeff1\tsalt\n\ufeff02\tkelp\n")) == {"1": "salt", "2": "kelp"}


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    return testbed.build(tmp_path_factory.mktemp("index") / "index", [{"docno": "d", "text": "kelp"}])


@given(st.lists(st.sampled_from([*'#{["<,;%:=0\x1b\x1f\x85\ufeffé', "MB001", "qid", "sep="]), max_size=3).map("".join))
def test_every_id_that_is_accepted_comes_back_from_its_run(index, save, topic):
    try:
        run = index.run({topic: "kelp"})
    except UserError as error:
        assert "the topic's id is" in str(error)
    else:
        run.write(path := save("", "written"))
        assert list(read_run(path)) == list(run)


def test_the_id_that_starts_a_comment_is_refused_as_that():
    with pytest.raises(UserError, match="comments"):
        read_topics({"#": "kelp"})
