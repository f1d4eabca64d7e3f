"""An experiment reuses only what it knows to be unchanged, and a repeated run is the recorded run or an error."""

import json
import os
import sys
from pathlib import Path

import ir_datasets
import pytest
from ir_datasets.formats import GenericDoc, GenericQuery

import testbed

DOCUMENTS = "id\ttitle\ttext\na\towls\tbarn owls hunt mice\nb\tmice\tfield mice hide\nc\tbarns\ta red barn and a cat\n"
HEAD = 'topics = "topics.tsv"\nqrels = "qrels.txt"\nmeasures = "map"\n'
INDEX = 'path = "ix", sources = "docs.tsv"'
POSITION = "def weight(paragraph):\n    return float(open('weight.txt').read())\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, no_report):
    monkeypatch.chdir(tmp_path)
    Path("docs.tsv").write_text(DOCUMENTS)
    Path("topics.tsv").write_text("1\tbarn mice\n2\tred cat\n")
    Path("qrels.txt").write_text("1 0 a 1\n2 0 c 1\n")
    Path("own.py").write_text(POSITION)
    Path("weight.txt").write_text("1")


def carry_out(variants="plain = {}", index=INDEX, **options):
    Path("x.toml").write_text(f"{HEAD}indexes.main = {{ {index} }}\n[variants]\n{variants}")
    return testbed.experiment("x.toml", **options)


def run_of(name):
    return dict(testbed.read_run(f"runs/x/runs/{name}.txt"))


def identity():
    return Path("ix/manifest.json").read_bytes()


def test_a_run_of_users_code_follows_the_data_that_the_code_reads():
    variants = 'plain = {}\nown = { position = "own.py:weight" }'
    carry_out(variants)
    assert run_of("own") == run_of("plain")
    Path("weight.txt").write_text("3")
    assert carry_out(variants).reused == ["plain"]
    assert run_of("own") == dict(testbed.open("ix").run("topics.tsv", position=lambda paragraph: 3)) != run_of("plain")


@pytest.mark.parametrize("grid", ['stop = "none,words.txt"', 'idf_from = ["other"]', 'position = "own.py:weight"'])
def test_what_a_grid_names_is_an_input(grid):
    variants = f'tuned = {{ tune = {{ qrels = "qrels.txt", grid = {{ {grid} }} }} }}'
    Path("words.txt").write_text("barn\n")
    other = testbed.build("other", [{"docno": "z", "text": "barn"}])
    carry_out(variants)
    assert carry_out(variants).reused == ([] if ".py" in grid else ["tuned"])
    Path("words.txt").write_text("mice\n")
    other.add([{"docno": "y", "text": "mice"}])
    assert carry_out(variants).reused == []


def test_a_source_is_known_by_its_content_and_not_by_its_size_and_time():
    carry_out()
    before = Path("docs.tsv").stat()
    Path("docs.tsv").write_text(DOCUMENTS.replace("hide", "cats"))
    os.utime("docs.tsv", ns=(before.st_atime_ns, before.st_mtime_ns))
    carry_out()
    assert [docno for docno, _ in run_of("plain")["2"]] == ["c", "b"]
    built = identity()
    os.utime("docs.tsv", (1, 1))
    assert carry_out().reused == ["plain"] and identity() == built


def test_a_data_set_is_known_by_its_records(monkeypatch, tmp_path):
    documents, queries = [GenericDoc("a", "owls"), GenericDoc("c", "cats")], [GenericQuery("1", "owls")]

    class Live:
        def docs_iter(self):
            return iter(documents)

        def queries_iter(self):
            return iter(queries)

        docs_handler = queries_handler = lambda self: self
        docs_cls, queries_cls = lambda self: GenericDoc, lambda self: GenericQuery

    monkeypatch.setenv("IR_DATASETS_HOME", str(tmp_path / "irds"))
    monkeypatch.setitem(ir_datasets.registry._registered, "live", ir_datasets.Dataset(Live()))

    def found():
        reused = carry_out('plain = { topics = "irds:live" }', 'sources = "irds:live"').reused
        return reused, [docno for docno, _ in run_of("plain")["1"]]

    assert [found(), found()] == [([], ["a"]), (["plain"], ["a"])]
    queries[0] = GenericQuery("1", "cats")
    assert found() == ([], ["c"])
    documents[0] = GenericDoc("a", "cats cats")
    assert found() == ([], ["a", "c"])


def test_a_new_version_of_the_stemmer_makes_everything_again(monkeypatch, tmp_path):
    carry_out()
    built = identity()
    (installed := tmp_path / "site/PyStemmer-99.0.dist-info").mkdir(parents=True)
    (installed / "METADATA").write_text("Name: PyStemmer\nVersion: 99.0\n")
    monkeypatch.setattr(sys, "path", [str(installed.parent), *sys.path])
    assert carry_out().reused == [] and identity() != built


def test_a_variant_may_not_read_what_a_later_one_writes():
    carry_out("plain = {}\nlast = { k = 1 }")
    with pytest.raises(testbed.UserError, match=r"variant 'early'.*'last'.*after"):
        carry_out('early = { rerank = "runs/x/runs/last.txt" }\nlast = { k = 2 }')


@pytest.mark.parametrize(
    ("built_with", "stated", "message"),
    [
        ({}, ', stem = "none"', "stem english.* none"),
        ({"stem": "none"}, "", "stem none.* english"),
        ({}, ', fields = "title"', "fields"),
        ({"case": "keep"}, ', case = "fold"', "case keep.* fold"),
        ({"stem": "none"}, ', stem = "none", language = "de"', "language english.* german"),
        ({}, ", store_text = true", "store_text"),
        ({"documents": [{"docno": "a", "title": "owls", "text": "owls"}]}, "", "documents 1.* 3"),
    ],
)
def test_an_index_that_was_built_otherwise_is_an_error_and_is_kept(built_with, stated, message):
    testbed.build("ix", **{"documents": "docs.tsv"} | built_with)
    built = identity()
    with pytest.raises(testbed.UserError, match=f"index ix: .*{message}"):
        carry_out(index=INDEX + stated)
    assert identity() == built and not Path("runs/x/runs").exists()
    assert list(carry_out(index='path = "ix"').figures) == ["plain"]


def test_the_users_own_index_serves_while_it_matches_its_sources():
    testbed.build("ix", "docs.tsv", stem="none", fields="text,title", store_text=True)
    built, index = identity(), INDEX + ', stem = "none", fields = ["title", "text"]'
    assert [carry_out(index=index).reused, carry_out(index=index).reused] == [[], ["plain"]]
    Path("docs.tsv").write_text(DOCUMENTS.replace("hide", "sing"))
    with pytest.raises(testbed.UserError, match="words"):
        carry_out(index=index)
    assert identity() == built


def edit(path, old, new):
    return lambda: Path(path).write_text(Path(path).read_text().replace(old, new))


def add_to(index):
    return lambda: testbed.open(index).add([{"docno": "new", "text": "mice"}])


@pytest.mark.parametrize(
    ("settings", "change", "message"),
    [
        ({}, edit("topics.tsv", "cat", "cat unicorn"), "topics.tsv"),
        ({"stop": "words.txt"}, edit("words.txt", "barn", "mice"), "words.txt"),
        ({"judgments": "qrels.txt"}, edit("qrels.txt", "a 1", "b 1"), "qrels.txt"),
        ({"rerank": "first.txt"}, edit("first.txt", " a ", " b "), "first.txt"),
        ({"position": "own.py:weight"}, edit("own.py", "return", "return 2 *"), "own.py"),
        ({"position": "own.py:weight"}, edit("weight.txt", "1", "2"), "own.py reads"),
        ({"idf_from": "other"}, add_to("other"), "other"),
        ({}, add_to("ix"), "index ix"),
    ],
)
def test_a_run_is_not_repeated_from_changed_inputs(settings, change, message):
    Path("words.txt").write_text("barn\n")
    Path("first.txt").write_text("1 Q0 a 1 1 t\n2 Q0 c 1 1 t\n")
    testbed.build("other", "docs.tsv")
    testbed.build("ix", "docs.tsv").run("topics.tsv", **settings).write("run")
    testbed.experiment("run.json", out="again", allow_code=True)
    change()
    with pytest.raises(testbed.UserError, match=f"{message}.*--force"):
        testbed.experiment("run.json", out="again", allow_code=True)
    assert Path("again").read_bytes() == Path("run").read_bytes()
    forced = testbed.experiment("run.json", allow_code=True, force=True)
    assert dict(forced) == dict(testbed.open("ix").run("topics.tsv", **settings))


def test_a_rebuilt_index_and_reformatted_topics_repeat_the_run():
    run = testbed.build("ix", "docs.tsv").run("topics.tsv")
    run.write("run")
    testbed.build("ix", "docs.tsv", overwrite=True)
    Path("topics.tsv").write_bytes(b"1\tbarn mice\r\n\r\n2\tred cat")
    assert dict(testbed.experiment("run.json")) == dict(run)


def test_a_record_of_the_first_release_is_checked_against_the_run_beside_it():
    run = testbed.build("ix", "docs.tsv").run("topics.tsv")
    run.write("run.gz")
    record = json.loads(Path("run.gz.json").read_text())
    old = {key: record[key] for key in ("version", "index", "topics", "ranks", "seconds", "bytes_sent")}
    Path("run.gz.json").write_text(json.dumps(old | {"settings": {"k": 1000, "model": "bm25:k1=1.2,b=0.75"}}))
    assert dict(testbed.experiment("run.gz.json")) == dict(run)
    Path("topics.tsv").write_text("1\tcat\n")
    with pytest.raises(testbed.UserError, match="results differ"):
        testbed.experiment("run.gz.json")
    Path("run.gz").unlink()
    assert list(testbed.experiment("run.gz.json")) == ["1"]


def test_a_run_of_profiles_repeats_although_a_default_has_changed_since():
    index = testbed.build("ix", "docs.tsv")
    index.train("topics.tsv", "qrels.txt", method="rocchio", position="ip").write("profiles.json")
    run = index.run(profiles="profiles.json", position="none")
    run.record["settings"]["stop"] = "english"  # Release 0.1.0 recorded this.
    run.write("run")
    assert dict(testbed.experiment("run.json")) == dict(run)


@pytest.mark.parametrize("stop", ["auto", "lucene", "french", "red,cat"])
def test_a_stop_list_that_is_not_a_file_is_not_taken_for_a_missing_one(stop):
    variants = f'plain = {{ stop = "{stop}" }}'
    assert [carry_out(variants).reused, carry_out(variants).reused] == [[], ["plain"]]
    assert json.loads(Path("runs/x/runs/plain.txt.json").read_text())["fingerprints"]["files"] == {}
