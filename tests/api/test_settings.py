"""Every setting has an effect on each kind of work or is refused, and a wrong type is always a user's error."""

import json
import random
from pathlib import Path

import numpy as np
import pytest

import testbed
from testbed import UserError
from testbed.api.clustering import ClusterOptions
from testbed.pipeline import Retrieve
from testbed.pipeline.option import options_of
from testbed.pipeline.settings import SETTINGS

WORDS = "oil price rise gold mine strike port grain Rain rain rains 1987 the of bank loan debt ship coal".split()
TOPICS = {"1": "the Rain rain oil price 1987 title:strike", "2": "gold mine of grain^3 port ship"}


def make_documents(seed, count):
    rng = random.Random(seed)

    def words(size):
        return " ".join([*rng.choices(WORDS, range(len(WORDS), 0, -1), k=size), f"rare{rng.randrange(12)}x"])

    return [
        {"docno": str(n), "title": words(2), "text": f"{words(3)}. {words(rng.randrange(2, 7))}.\n\n{words(4)}."}
        | {"size": n % 7}
        for n in range(1, count + 1)
    ]


def by_size(tf, doc, term, collection):
    return tf * (1 + doc.size)


class Materials:
    def __init__(self, folder):
        self.folder, self.documents = folder, make_documents(1, 60)
        self.index = testbed.build(folder / "index", self.documents, case="keep", stem="none")
        rng = np.random.default_rng(1)
        self.index.embed(vectors=rng.normal(size=(60, 4)), docnos=range(1, 61))
        self.qrels = {topic: {str(n): 1 for n in range(int(topic), 60, 3)} for topic in TOPICS}
        self.topics = self.save("topics", "".join(self.tagged(topic) for topic in ("2", "1")))
        self.profiles = self.index.train(self.topics, self.qrels, method="paper", model="bm25")
        self.values = {
            "k": 3,
            "tag": "mine",
            "fields": "desc",
            "renumber": True,
            "syntax": True,
            "stop": "oil,gold",
            "numbers": False,
            "case": "fold",
            "stem": "english",
            "phrases": True,
            "phrase_budget": 1,
            "model": "dph",
            "position": "ip",
            "proximity": "sentence",
            "passages": "sentence",
            "doc_length": True,
            "field_weights": "title=4",
            "threshold": 8.0,
            "idf_from": testbed.build(folder / "other", make_documents(2, 20), case="keep", stem="none"),
            "thesaurus": self.save("thesaurus.tsv", "oil\tUF\tcoal\ngold\tUF\tdebt\n"),
            "feedback": "rm3",
            "judgments": self.qrels,
            "rerank": {topic: {"4": 2.0, "5": 1.0} for topic in TOPICS},
            "clusters": self.save("clusters", json.dumps({"docnos": [str(n) for n in range(1, 30)]})),
            "exclude_self": True,
            "smooth": "cosine",
            "preset": "best",
            "values": {"size": {str(n): n % 5 for n in range(1, 61)}},
            "missing": "size=9",
            "where": "size > 3",
            "dense": True,
            "topic_vectors": {topic: rng.normal(size=4) for topic in TOPICS},
            "boost": True,
            "boost_docs": 2,
            "boost_lead": 2,
            "boost_phrases": 2,
            "blend": True,
            "blend_weight": 0.9,
            "blend_feedback": 3,
            "rescore": "dph",
            "rescore_depth": 2,
            "stage": "cut:k=2",
            "stages": [Retrieve("dph")],
        }

    def save(self, name, text):
        (self.folder / name).write_text(text)
        return self.folder / name

    @staticmethod
    def tagged(topic):
        return f"<top>\n<num> {topic}\n<title> {TOPICS[topic]}\n<desc> bank loan\n</top>\n"

    def run(self, **options):
        run = self.index.run(self.topics, **options)
        return run.tag, dict(run)

    def search(self, **options):
        return self.index.search(TOPICS["1"], **{"k": 60, "syntax": False, "topic": 1} | options).to_dict()

    def train(self, **options):
        profiles = self.index.train(
            self.topics, self.qrels, **{"method": "paper:steps=1", "numbers": True, "phrases": False} | options
        )
        return dict(profiles)

    def run_profiles(self, **options):
        run = self.index.run(profiles=self.profiles, **options)
        return run.tag, dict(run)

    def route(self, **options):
        run = testbed.route(self.profiles, self.documents, **options)
        return run.tag, dict(run)

    def sweep(self, **options):
        result = testbed.sweep(self.index, self.topics, self.qrels, {"encoding_errors": ["strict"]}, **options)
        return result.best_score, result.best_settings.get("tag")

    def cluster(self, **options):
        return list(self.index.cluster(**options))


USES = ["run", "search", "train", "run_profiles", "route", "sweep"]
# These settings say how a file is read or name one to write, so the tests of those files cover them.
FOR_FILES = {"delimiter", "quoting", "encoding", "encoding_errors", "save_queries"}
FROM_TOPICS = "fields renumber syntax stop numbers phrases thesaurus"
LATER_STAGES = (
    "phrase_budget feedback judgments rerank clusters exclude_self smooth preset rescore rescore_depth stage stages "
    "dense topic_vectors boost boost_docs boost_lead boost_phrases blend blend_weight blend_feedback"
)
REFUSED = {
    "run": "",
    "sweep": "",
    "search": "tag fields renumber",
    "train": f"k tag threshold idf_from where {LATER_STAGES}",
    "run_profiles": f"case stem {FROM_TOPICS} {LATER_STAGES}",
    "route": f"k case stem proximity passages doc_length field_weights threshold idf_from {FROM_TOPICS} {LATER_STAGES}",
}
# These settings have an effect only beside others.
VECTORS = {"topic_vectors": {"1": [1, 0, 0, 0], "2": [0, 1, 0, 0]}}
BASES = {
    **{name: {"boost": True} for name in ("boost_docs", "boost_lead", "boost_phrases")},
    **dict.fromkeys(["blend_weight", "blend_feedback"], {"blend": True} | VECTORS),
    "blend": {"blend": False} | VECTORS,
    "dense": {"dense": False} | VECTORS,
    "topic_vectors": {"dense": True} | VECTORS,
    "phrase_budget": {"phrases": True},
    "rescore_depth": {"rescore": "dph"},
    "values": {"model": by_size},
    "missing": {"model": by_size, "values": {"size": {"1": 3, "2": 3}}, "missing": "size=0"},
}
WRONG_VALUES = [object(), b"bytes", [object()], {1: object()}, 1j, float("nan"), 2.5, -1, "no such thing", Path("gone")]


@pytest.fixture(scope="module")
def materials(tmp_path_factory):
    return Materials(tmp_path_factory.mktemp("settings"))


@pytest.mark.parametrize("use", USES)
def test_a_setting_changes_the_result_or_is_refused(materials, use):
    work, refused, ignored = getattr(materials, use), set(), set()
    for name in set(SETTINGS) - FOR_FILES:
        base = BASES.get(name, {})
        try:
            if work(**base | {name: materials.values[name]}) == work(**base):
                ignored.add(name)
        except UserError:
            refused.add(name)
    assert (ignored, refused) == (set(), set(REFUSED[use].split()))


@pytest.mark.parametrize("use", [*USES, "cluster"])
def test_a_wrong_type_is_a_users_error(materials, use, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    names = options_of(ClusterOptions) if use == "cluster" else [*SETTINGS, "method", "mispelt"]
    for name in set(names) - ({"encoding_errors"} if use == "sweep" else set()):
        for value in WRONG_VALUES[:6]:
            with pytest.raises(UserError):
                getattr(materials, use)(**{name: value})
        for value in WRONG_VALUES[6:]:  # Some settings take these, but none may crash on them.
            try:
                getattr(materials, use)(**{name: value})
            except UserError as error:
                assert str(error)


@pytest.mark.parametrize("use", USES)
def test_none_turns_a_method_off_everywhere(materials, use):
    work, names = (
        getattr(materials, use),
        ["position"] if use == "route" else ["position", "proximity", "feedback", "smooth"],
    )
    assert work(**dict.fromkeys(names, "none")) == work()


def test_none_overrides_what_profiles_remember(materials):
    profiles = materials.index.train(materials.topics, materials.qrels, method="paper", position="ip")
    remembered, off = (dict(materials.index.run(profiles=profiles, position=given)) for given in (None, "none"))
    profiles.scoring["position"] = None
    assert remembered != off == dict(materials.index.run(profiles=profiles))


def test_no_stop_list_means_the_same_in_training(materials):
    assert materials.train(stop=None) == materials.train(stop="none") != materials.train()


def test_a_phrase_weight_is_refused_by_a_method_that_would_not_use_it(materials):
    with pytest.raises(UserError, match="learns each phrase's weight"):
        materials.train(phrases=0.2)
    assert materials.train(method="rocchio", phrases=0.2) != materials.train(method="rocchio", phrases=True)


def test_no_feedback_stays_off_with_judgments(materials):
    run = materials.index.run(materials.topics, feedback="none", judgments=materials.qrels)
    assert dict(run) == materials.run()[1] == materials.run(**run.record["settings"])[1]
    grid = {"feedback": "none"}
    assert (
        testbed.sweep(materials.index, materials.topics, materials.qrels, grid, judgments=materials.qrels).best_score
        == materials.sweep()[0]
    )
    with pytest.raises(UserError, match="would ignore the documents"):
        materials.index.search("oil", like="4", feedback="none")


def test_the_phrase_budget_limits_the_pairs_of_sdm(materials, tmp_path):
    df = materials.index.stats("coal")["terms"]["coal"]["df"]
    materials.index.run({"1": "oil price coal"}, model="sdm", phrase_budget=df, save_queries=tmp_path / "saved")
    pairs = (tmp_path / "saved").read_text().split("=coal^0.85 ")[1]
    assert pairs == '="price coal"^0.1 (=price NEAR/7 =coal)^0.05\n'


def test_a_phrase_budget_with_no_phrases_is_refused_unless_they_were_turned_off(materials):
    with pytest.raises(UserError, match="add --phrases"):
        materials.run(phrase_budget=5)
    assert materials.run(phrase_budget=5, phrases=False) == materials.run()


@pytest.mark.parametrize("setting", ["model", "rescore"])
def test_a_phrase_budget_needs_a_users_model_to_choose_terms(materials, setting, tmp_path):
    (tmp_path / "own.py").write_text("from testbed.models.builtin import bm25, sdm\nbm25, sdm = bm25.bm25, sdm.sdm()\n")
    with pytest.raises(UserError, match="add --phrases"):
        materials.run(phrase_budget=0, **{setting: f"{tmp_path}/own.py:bm25"})
    chosen = {setting: f"{tmp_path}/own.py:sdm"}
    assert materials.run(phrase_budget=0, **chosen) != materials.run(**chosen)


def test_profiles_refuse_a_model_that_would_choose_other_terms(materials):
    with pytest.raises(UserError, match="train with it"):
        materials.run_profiles(model="sdm")
    trained = materials.index.train(materials.topics, materials.qrels, method="paper", model="sdm")
    assert len(materials.index.run(profiles=trained, model="sdm:mu=10")["1"]) > 0


@pytest.mark.parametrize("use", ["search", "train", "run_profiles", "route", "sweep"])
def test_only_a_run_of_topics_saves_its_queries(materials, use, tmp_path):
    with pytest.raises(UserError, match=r"save.queries"):
        getattr(materials, use)(save_queries=tmp_path / "saved")
