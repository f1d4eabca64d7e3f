"""Only the set of documents counts: any history of changes, on any ranks, gives the runs of a fresh build."""

import json
import random
import shutil
import tempfile
from pathlib import Path

import generate
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from oracle import as_text

import testbed

TOPICS = generate.topics(7, 6) | {"7": '"w0x w1x" OR (w2x /s w0x)', "8": "w1* NOT w0x", "9": "lonely żółw"}
SETTINGS = [
    {"syntax": True},
    {"k": 3, "model": "coordination"},  # the cut falls inside a tie
    {"model": "smart:scheme=ltc.ltc"},  # cosine, whose norms depend on every df
    {"model": "smart:scheme=atc.atc"},  # a document's maximum tf
    {"model": "smart:scheme=Lnu.ltu"},
    {"model": "dirichlet"},
    {"model": "bm25f"},
    {"phrases": True, "position": "ip", "proximity": "paragraph", "doc_length": True},
    {"feedback": "rm3:docs=3,terms=5"},
]
MEMORIES = ["1G", "2M", "200K"]  # one partition, a few, or one for every few documents


def documents(seed, count, prefix=""):
    """Docnos recur from one call to the next. One word is in one document only, for a deletion to take away."""
    made = list(map(as_text, generate.documents(seed, count, prefix)))
    made[0]["text"] += " lonely"
    return made


def answers(index):
    vocabulary, docnos = index.vocabulary(), index.documents().docnos.tolist()
    return {
        "runs": [dict(index.run(TOPICS, **options)) for options in SETTINGS],
        "vocabulary": [column.tolist() for column in vocabulary],
        "coordinates": [column.tolist() for column in index.coordinates("w1x")],
        "stored": [index.show(docno) for docno in docnos[::7]],
        "counts": (docnos, index.stats()["words"], index.stats("w0x", "w0x w1x", "lonely")["terms"]),
    }


def fresh(folder, held, **options):
    return testbed.build(folder / "fresh", list(held.values()), overwrite=True, **options)


class History(RuleBasedStateMachine):
    """Two indexes that change, and a reader who opened them earlier."""

    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.reader = None

    def teardown(self):
        shutil.rmtree(self.folder)

    @initialize(seed=st.integers(0, 99), store_text=st.booleans(), memory=st.sampled_from(MEMORIES))
    def build(self, seed, store_text, memory):
        self.store_text, self.held = store_text, {}
        for name in "AB":
            made = documents(seed + ord(name), 30, name)
            testbed.build(self.folder / name, made, store_text=store_text, memory=memory)
            self.held |= {document["docno"]: document for document in made}

    def docnos_in(self, name):
        return sorted(docno for docno in self.held if docno.startswith(name))

    names = st.sampled_from("AB")

    @rule(name=names, seed=st.integers(0, 99), count=st.sampled_from([1, 5, 60]), memory=st.sampled_from(MEMORIES))
    def add_or_replace(self, name, seed, count, memory):
        made = {document["docno"]: document for document in documents(seed, count, name)}
        index, known = testbed.open(self.folder / name), len(made.keys() & self.held.keys())
        if known:
            with pytest.raises(testbed.UserError, match="--replace"):
                index.add(list(made.values()), memory=memory)
        assert index.add(list(made.values()), replace=bool(known), memory=memory) == (count, known)
        self.held |= made

    @rule(name=names, seed=st.integers(0, 99), share=st.sampled_from([0.05, 0.5, 1.0]))
    def delete(self, name, seed, share):
        docnos = self.docnos_in(name)
        doomed = random.Random(seed).sample(docnos, round(share * len(docnos)))
        assert testbed.open(self.folder / name).delete(doomed) == len(doomed)
        for docno in doomed:
            del self.held[docno]

    @rule(name=names, memory=st.sampled_from(MEMORIES))
    def compact(self, name, memory):
        index = testbed.open(self.folder / name)
        index.compact(memory)
        assert index.stats()["deleted"] == 0

    @precondition(lambda self: self.held)
    @invariant()
    def is_as_if_fresh(self):
        if self.reader:  # it has read nothing yet, and its files may be gone
            assert answers(self.reader[0]) == self.reader[1]
        index, expected = self.both(), answers(fresh(self.folder, self.held, store_text=self.store_text))
        assert answers(index) == expected
        index.check()
        self.reader = self.both(), expected

    def both(self):
        return testbed.open(self.folder / "A", self.folder / "B")


TestHistory = History.TestCase
TestHistory.settings = settings(max_examples=8, stateful_step_count=10)

STEPS = """
import json, testbed
job = json.load(open("job.json"))
for number, (name, change, arguments, keywords) in enumerate(job["steps"]):
    getattr(testbed.open(name), change)(*arguments, **keywords)
    both = testbed.open("A", "B")
    for setting, options in enumerate(job["settings"]):
        both.run(job["topics"], **options).write(f"run-{number}-{setting}")
both.check()
"""


def random_step(rng, held, name, change):
    """Also makes the change to `held`."""
    if change == "compact":
        return name, change, [rng.choice(MEMORIES)], {}
    if change == "add":
        made = documents(rng.randrange(99), rng.choice([1, 9, 80]), name)
        held |= {document["docno"]: document for document in made}
        return name, change, [made], {"replace": True, "memory": rng.choice(MEMORIES)}
    doomed = [docno for docno in held if docno.startswith(name) and (change == "empty" or rng.random() < 0.3)]
    for docno in doomed:
        del held[docno]
    return name, "delete", [doomed], {}


@pytest.mark.mpi
def test_a_history_made_on_changing_numbers_of_ranks_gives_the_run_files_of_a_fresh_build(python, tmp_path):
    rng, held, options = random.Random(5), {}, SETTINGS[:4]
    for name in "AB":
        made = documents(ord(name), 100, name)
        testbed.build(tmp_path / name, made, store_text=True, memory="2M")
        held |= {document["docno"]: document for document in made}
    for ranks in (3, 2, 4):
        steps, expected = [], []
        for change in rng.sample(["add", "add", "add", "delete", "delete", "compact", "empty"], 7):
            steps.append(random_step(rng, held, "B" if change == "empty" else rng.choice("AB"), change))
            index = fresh(tmp_path, held, store_text=True)
            expected.append([index.run(TOPICS, **each) for each in options])
        (tmp_path / "job.json").write_text(json.dumps({"steps": steps, "settings": options, "topics": TOPICS}))
        python("-c", STEPS, ranks=ranks, cwd=tmp_path)
        for number, runs in enumerate(expected):
            for setting, run in enumerate(runs):
                run.write(tmp_path / "expected")
                found = (tmp_path / f"run-{number}-{setting}").read_bytes()
                assert found == (tmp_path / "expected").read_bytes() != b"", (ranks, steps[number][:2], setting)
        assert answers(testbed.open(tmp_path / "A", tmp_path / "B")) == answers(index)


@pytest.mark.parametrize("analysis", [{}, {"case": "keep", "stem": "none"}])
def test_real_text_with_several_fields_comes_through_a_merge_unchanged(root, tmp_path, analysis):
    (tmp_path / "more.smart").write_text(".I 1\n.A\nMr. Lee\n.W\nU.S. ﬁrms' wind 3.5 pct. Café\n.K\n\n.I 2\n")
    sources = [root / "demo/train.sgml", tmp_path / "more.smart", root / "demo/test.sgml"]
    index = testbed.build(tmp_path / "index", sources[0], store_text=True, **analysis)
    for source in [*sources[1:], [{"docno": "gone", "text": "unheardof"}]]:
        index.add(source)
    index.delete("gone")
    index.compact()
    index.check()
    whole = testbed.build(tmp_path / "whole", sources, store_text=True, **analysis)
    assert index.stats() == whole.stats() | {"bytes": index.stats()["bytes"], "fields": index.stats()["fields"]}
    for view in (
        lambda index: [column.tolist() for column in index.vocabulary()],
        lambda index: [column.tolist() for word in ("the", "wind", "Lee") for column in index.coordinates(word)],
        lambda index: [index.show(docno) for docno in index.documents().docnos],
    ):
        assert view(index) == view(whole)
    assert b"unheardof" not in next((tmp_path / "index").glob("*.h5")).read_bytes()
