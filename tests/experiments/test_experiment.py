import json
import shutil
from pathlib import Path

import pytest

import testbed

HEAD = """
topics = "topics/demo.txt"
qrels = "qrels/demo-test.txt"
index = "test"
[variables]
k = 20
[indexes]
test = { sources = "demo/test.sgml" }
train = { sources = ["demo/train.sgml"] }
[settings]
k = "${k}"
[variants]
"""
VARIANTS = """
plain = {}
stopped = { stop = "stop.txt" }
own = { position = "own.py:early:power=2" }
thesaurus = { thesaurus = "thesaurus.tsv:depth=2" }
judged = { feedback = "rocchio", judgments = "judgments.txt" }
idf = { idf_from = "train" }
reranked = { rerank = "stopped", model = "tfidf" }
routed = { train = { index = "train", qrels = "qrels/demo-train.txt", method = "paper" } }
profiled = { profiles = "runs/x/profiles/routed.json" }
"""


@pytest.fixture(autouse=True)
def folder(root, tmp_path, monkeypatch, no_report):
    for name in ("demo", "topics", "qrels", "experiments"):
        shutil.copytree(root / name, tmp_path / name)
    monkeypatch.chdir(tmp_path)
    shutil.copy("qrels/demo-test.txt", "judgments.txt")
    Path("stop.txt").write_text("port\n")
    Path("thesaurus.tsv").write_text("port\tUF\tharbor\n")
    Path("own.py").write_text("open('started', 'w').close()\ndef early(p, power=1):\n    return p ** -power\n")


def carry_out(variants, head=HEAD, **options):
    Path("x.toml").write_text(head + variants)
    return testbed.experiment("x.toml", **options)


def append(path, text):
    with Path(path).open("a") as file:
        file.write(text)


def test_a_run_is_made_again_just_when_one_of_its_inputs_changes():
    first = carry_out(VARIANTS)
    everything = set(first.figures) - {"own"}  # A run of the user's code is never reused.

    def made(variants=VARIANTS, **options):
        return everything - set(carry_out(variants, **options).reused)

    again = carry_out(VARIANTS)
    assert (first.reused, set(again.reused), again.table("csv")) == ([], everything, first.table("csv"))
    story = "<DOC><DOCNO>new</DOCNO><TEXT>port strikes</TEXT></DOC>\n"
    for path, text, expected in [
        ("qrels/demo-test.txt", "1 0 x 0\n", set()),
        ("stop.txt", "strikes\n", {"stopped", "reranked"}),
        ("thesaurus.tsv", "strike\tUF\twalkout\n", {"thesaurus"}),
        ("judgments.txt", "1 0 x 0\n", {"judged"}),
        ("runs/x/runs/plain.txt", "1 Q0 x 1 0 plain\n", {"plain"}),
        ("demo/train.sgml", story, {"idf", "routed", "profiled"}),
        ("topics/demo.txt", "<top><num>9<title>port</top>\n", everything),
        ("demo/test.sgml", story, everything),
    ]:
        append(path, text)
        assert made() == expected, path
    assert made(VARIANTS.replace("depth=2", "depth=1")) == {"thesaurus"}
    assert made(variables={"k": "7"}) == made(variables={"k": 7}, force=True) == everything


def test_each_record_repeats_its_run():
    variants = VARIANTS + 'inline = { topics = { 1 = "port strike" } }\nbest = { preset = "best", smooth = false }'
    for name in carry_out(variants).figures:
        testbed.experiment(f"runs/x/runs/{name}.txt.json", out="again", allow_code=name == "own")
        assert Path("again").read_bytes() == Path(f"runs/x/runs/{name}.txt").read_bytes(), name


def test_a_record_starts_no_code_unless_allowed():
    carry_out('own = { position = "own.py:early" }')
    Path("started").unlink()
    with pytest.raises(testbed.UserError, match="--allow-code"):
        testbed.experiment("runs/x/runs/own.txt.json")
    assert not Path("started").exists()


def test_a_record_writes_only_the_run():
    testbed.build("index", ["demo/test.sgml"]).run("topics/demo.txt", save_queries="queries.txt").write("run")
    Path("queries.txt").unlink()
    testbed.experiment("run.json")
    assert not Path("queries.txt").exists()


@pytest.mark.parametrize("content", ["{", "[]", '{"index": {"paths": [1]}, "settings": {}}'])
def test_other_json_is_not_taken_for_a_record(content):
    Path("other.json").write_text(content)
    with pytest.raises(testbed.UserError, match=r"other\.json.*RUN\.json"):
        testbed.experiment("other.json")


def test_tuning_sees_only_the_training_half():
    """Training judgments that only the second value can satisfy."""
    Path("made-up").write_text("1 0 DEMO-A001 1\n")
    word = next(iter(testbed.build("t", ["demo/train.sgml"], stem="none").vector("DEMO-A001").terms))
    tune = f'index = "train", qrels = "made-up", topics.1 = {{ title = "zzz", desc = "{word}" }}'
    carry_out(f'tuned = {{ stop = "none", tune = {{ {tune}, grid.fields = "title,desc" }} }}')
    assert json.loads(Path("runs/x/runs/tuned.txt.json").read_text())["settings"]["fields"] == "desc"


@pytest.mark.parametrize(
    ("variants", "message"),
    [
        ("a = {", "not TOML"),
        ("", "give a value for variants"),
        ('a = "bm25"', "variant 'a': this must be a table"),
        ('a = { modle = "bm25" }', "variant 'a': .*did you mean model"),
        ('a = { phrases = "false" }', "True, False or a weight"),
        ("a = { model = 3 }", "model must be .*, not 3"),
        ('a = { stop = "${list}" }', r"\$\{list\} has no value"),
        ("a = { train = {} }", "train: give a value for qrels"),
        ("a = { published = { AP = 0.2 } }", "published takes a number"),
        ('"a b" = {}\n"A/b" = {}', "same file"),
        ('a = { topics = "runs/x/runs/a.txt" }', "input"),
    ],
)
def test_mistakes_are_found_before_any_work(variants, message):
    Path("runs/x/runs").mkdir(parents=True)
    Path("runs/x/runs/a.txt").write_text("1\tport\n")
    with pytest.raises(testbed.UserError, match=rf"x\.toml: .*{message}"):
        carry_out(variants)
    assert not Path("runs/x/indexes").exists()


def test_the_papers_tables_have_every_row():
    names = "routing", "adhoc", "cosine", "structure"
    tables = [testbed.experiment(f"experiments/paper-{name}.toml") for name in names]
    assert [(len(table.figures), len(table.published)) for table in tables] == [(5, 10), (14, 28), (8, 0), (13, 0)]
    record = json.loads(Path("runs/paper-demo/adhoc/runs/stem-ip.txt.json").read_text())["settings"]
    assert [record[key] for key in ("case", "stem", "position", "numbers")] == ["fold", "english", "ip", False]


@pytest.mark.mpi
def test_the_command_gives_the_same_files_on_two_ranks(cli):
    variants = (
        'plain = {}\n"../routed" = { train = { index = "train", qrels = "qrels/demo-train.txt", method = "paper" } }'
    )
    alone = carry_out(variants, variables={"k": 5})
    assert cli("experiment", "x.toml", "--out", "two", "--set", "k=5", ranks=2).stdout.count(alone.table()) == 1
    for name in ("runs/plain.txt", "runs/routed.txt", "table.csv", "table.tex"):
        assert Path("two", name).read_bytes() == Path("runs/x", name).read_bytes()
    assert "../routed" in Path("two/report.html").read_text()
    assert cli("experiment", "two/runs/plain.txt.json").stdout == Path("two/runs/plain.txt").read_text()


SEVERAL = """
topics = "topics/demo.txt"
qrels = "qrels/demo-${half}.txt"
index = "${half}"
measures = ["map", "RR@10"]
[indexes]
test = { sources = "demo/test.sgml" }
train = { sources = "demo/train.sgml" }
[collections."A & B"]
variables.half = "test"
[collections.second]
variables.half = "train"
settings.fields = "desc"
variants.extra = { model = "dph", published = { map = 0.5 } }
[variants]
"""


def test_several_collections_give_one_table():
    variants = "short = { k = 1 }\nplain = {}\n"
    result = carry_out(variants, SEVERAL)
    means = []
    for name, half, fields in [("A-B", "test", "title"), ("second", "train", "desc")]:
        assert [path.name for path in Path(f"runs/x/{name}/indexes").glob("[!.]*")] == [half]
        run = testbed.open(f"runs/x/{name}/indexes/{half}").run("topics/demo.txt", fields=fields)
        means.append(testbed.evaluate(f"qrels/demo-{half}.txt", run, "map")["map"])
    assert [part.figures["plain"]["map"] for part in result.values()] == means and list(result) == ["A & B", "second"]

    header, _, _, plain, extra = (line.split(" | ") for line in result.table("markdown").splitlines()[:5])
    cells = {heading: cell.strip("*†") for heading, cell in zip(header, plain, strict=True)}
    assert (cells[r"A \& B map"], cells["mean map"]) == (f"{means[0]:.4f}", f"{sum(means) / 2:.4f}")
    assert extra[header.index("second map, published")] == "0.5000" and not extra[header.index("mean map")]
    assert r"\multicolumn{2}{c}{A \& B} & \multicolumn{3}{c}{second}" in Path("runs/x/table.tex").read_text()
    assert result.to_frame().groupby("collection").size().to_dict() == {"A & B": 4, "second": 6}
    assert carry_out(variants, SEVERAL)["second"].reused == ["short", "plain", "extra"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('qrels = "missing.txt"', "collection 'second': there is no qrels file"),
        ('baseline = "extra"', "baseline is for all collections"),
    ],
)
def test_a_mistake_in_a_later_collection_is_found_before_any_work(line, message):
    with pytest.raises(testbed.UserError, match=message):
        carry_out("plain = {}\n", SEVERAL.replace('settings.fields = "desc"', line))
    assert not Path("runs").exists()
