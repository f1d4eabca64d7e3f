"""The commands that make a run hold one batch at a time. Batches are made small here, so that the runs can be too."""

import random
import tracemalloc

import pytest

import testbed
from testbed import UserError
from testbed.api import running
from testbed.cli.main import testbed as command
from testbed.learning import batching

WORDS = [f"w{n}x" for n in range(6000)]
FEW, MANY = 40, 400


def run_command(*arguments):
    command(list(map(str, arguments)), standalone_mode=False)


def peak_of(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(running, "_FEWEST_STREAMED", 1 << 12)


class Collection:
    """Topics match a thousand short documents, and their best results are ten very long ones."""

    def __init__(self, folder):
        rng, self.folder = random.Random(7), folder
        short = [" ".join([*rng.sample(WORDS[:3], 2), *rng.choices(WORDS, k=3)]) for _ in range(1500)]
        long = [" ".join(rng.sample(WORDS, 5000) + WORDS[3:60] * 200) for _ in range(10)]
        self.index = testbed.build(
            folder / "index", [{"docno": f"d{n}", "text": t} for n, t in enumerate(short + long)]
        )
        self.index.cluster(clusters=4).write(folder / "clusters")
        self.texts = {str(n): " ".join([WORDS[n % 3], *rng.sample(WORDS[3:60], 3)]) for n in range(1, MANY + 1)}
        trained = self.index.train(self.texts, {topic: {"d1500": 1} for topic in self.texts}, method="paper:depth=1")
        for count in (MANY, FEW):
            texts = dict(list(self.texts.items())[:count])
            (folder / f"topics{count}").write_text("".join(f"{topic}\t{text}\n" for topic, text in texts.items()))
            self.index.run(folder / f"topics{count}").write(folder / f"first{count}")
            trained.topics = {topic: trained[topic] for topic in texts}
            for topic, profile in trained.items():
                profile.terms = dict.fromkeys(texts[topic].split(), 1.0)
            trained.write(folder / f"profiles{count}")

    def options(self, case, count):
        """Return the keywords of `Index.run`, in which @ stands for the folder and # for the number of topics."""
        given = {} if "profiles" in case else {"topics": "@/topics#"}
        return {
            key: value.replace("#", str(count)).replace("@", str(self.folder)) for key, value in (given | case).items()
        }

    def run(self, case, count, *more):
        options = (f"--{key.replace('_', '-')}={value}" for key, value in self.options(case, count).items())
        run_command("run", self.folder / "index", *options, *more)


CASES = [
    {},
    *({"feedback": name} for name in ("rm3", "rocchio", "ide", "ide-dec-hi", "rsj")),
    {"smooth": "dice"},
    {"rescore": "dph:depth=500"},
    {"stage": "threshold:score=0.5"},
    {"preset": "best"},
    {"feedback": "rm3", "save_queries": "@/saved"},
    {"rerank": "@/first#"},
    {"clusters": "@/clusters:top=3"},
    {"profiles": "@/profiles#"},
]


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    return Collection(tmp_path_factory.mktemp("batches"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: ",".join(case.values()))
def test_ten_times_the_topics_take_little_more_memory(collection, tmp_path, monkeypatch, case):
    monkeypatch.setattr("testbed.reader.run_documents._IN_MEMORY", 1)
    collection.run(case, FEW, "--out", tmp_path / "warm")
    few, many = (peak_of(lambda n=n: collection.run(case, n, "--out", tmp_path / f"run{n}")) for n in (FEW, MANY))
    # To hold the larger run would take 8 MB more, and to give each topic its own feedback vectors 150 MB.
    assert many < few + 2_000_000
    assert (tmp_path / f"run{MANY}").read_bytes().startswith((tmp_path / f"run{FEW}").read_bytes())


@pytest.mark.parametrize("case", CASES[::2] + CASES[-3::2], ids=lambda case: ",".join(case.values()))
def test_the_batches_make_the_run_that_python_does(collection, tmp_path, capfdbinary, case):
    collection.index.run(**collection.options(case, FEW)).write(tmp_path / "whole")
    saved = (collection.folder / "saved").read_bytes() if "save_queries" in case else None
    collection.run(case, FEW)
    assert capfdbinary.readouterr().out == (tmp_path / "whole").read_bytes()
    assert saved is None or (collection.folder / "saved").read_bytes() == saved
    run_command("experiment", tmp_path / "whole.json")
    assert capfdbinary.readouterr().out == (tmp_path / "whole").read_bytes()


def test_a_repeated_run_is_not_held(collection, tmp_path):
    def repeat(count):
        run_command("experiment", collection.folder / f"first{count}.json", "--out", tmp_path / "again")

    repeat(FEW)
    assert peak_of(lambda: repeat(MANY)) < peak_of(lambda: repeat(FEW)) + 2_000_000
    assert (tmp_path / "again").read_bytes() == (collection.folder / f"first{FEW}").read_bytes()


def test_a_mistake_in_the_last_topic_leaves_no_output(collection, tmp_path, capfd):
    (tmp_path / "topics").write_text((collection.folder / f"topics{FEW}").read_text() + "last\tcolour:red\n")
    (tmp_path / "run").write_text("the earlier run")
    for output in ([], ["--out", tmp_path / "run", "--save-queries", tmp_path / "saved"]):
        with pytest.raises(UserError, match="no field 'colour'"):
            run_command("run", collection.folder / "index", "--topics", tmp_path / "topics", "--syntax", *output)
    assert capfd.readouterr().out == "" and (tmp_path / "run").read_text() == "the earlier run"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["run", "topics"]


def test_one_sweep_serves_a_batch_and_more_give_the_same(collection, monkeypatch):
    from testbed.learning import term_dictionary

    sweeps, sweep = [], term_dictionary.local_cells
    monkeypatch.setattr(term_dictionary, "local_cells", lambda *given: sweeps.append(given[1]) or sweep(*given))
    topics = {str(n): f"{WORDS[100 + n]} {WORDS[900 + n]}" for n in range(30)}
    together = dict(collection.index.run(topics, feedback="rm3:docs=3"))
    assert len(sweeps) == 1
    monkeypatch.setattr(batching, "_WORDS_AT_ONCE", 50_000)
    assert dict(collection.index.run(topics, feedback="rm3:docs=3")) == together
    lengths = collection.index.snapshot.shard.lengths
    assert len(sweeps) > 2 and max(lengths[documents].sum() for documents in sweeps[1:]) <= 50_000


SCRIPT = """
import sys
from testbed.api import running
from testbed.cli.main import main
running._FEWEST_STREAMED = 1 << 12
main()
"""


@pytest.mark.mpi
def test_ranks_write_the_same_batches(collection, python, tmp_path):
    (tmp_path / "topics").write_text((collection.folder / f"topics{FEW}").read_text() + "d1501\tw5x w0x\n")
    first = collection.index.run(tmp_path / "topics")
    first.write(tmp_path / "first")
    options = {"rerank": tmp_path / "first", "clusters": collection.folder / "clusters", "preset": "best"}
    alone = collection.index.run(tmp_path / "topics", exclude_self=True, save_queries=tmp_path / "alone", **options)
    assert "d1501" in dict(first["d1501"]).keys() - dict(alone["d1501"]).keys()
    typed = [f"--{key}={value}" for key, value in options.items()] + ["--exclude-self", "--topics", tmp_path / "topics"]
    outputs = ["--out", tmp_path / "run", "--save-queries", tmp_path / "shared"]
    python("-c", SCRIPT, "run", collection.folder / "index", *typed, *outputs, ranks=3)
    assert dict(testbed.read_run(tmp_path / "run")) == dict(alone)
    assert (tmp_path / "shared").read_bytes() == (tmp_path / "alone").read_bytes()
    assert python("-c", SCRIPT, "experiment", tmp_path / "run.json", ranks=2).stdout == (tmp_path / "run").read_text()
