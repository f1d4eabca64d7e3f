"""Every output option of every command is thrown at every input and at the files of two indexes."""

import os
import random
import re
from pathlib import Path

import click
import pytest

from testbed import UserError
from testbed.cli.main import testbed as commands

WEIGHTING = "--model mine.py:f --position early.py:f --stop stop.txt --values rank=rank.tsv"
RETRIEVAL = (
    f"{WEIGHTING} --thesaurus thesaurus.tsv:depth=1 --judgments judged.txt --feedback rocchio --rerank first.run "
    "--clusters clusters.jsonl:top=2"
)
# A new command that writes something needs a line here, with all the files that it can read.
LINES = {
    "export": ["ix"],
    "run": [f"ix --topics topics.tsv {RETRIEVAL}", "ix --profiles profiles.json"],
    "features": [f"ix --topics topics.tsv --rerank first.run --qrels qrels.txt {WEIGHTING}"],
    "search": [f"ix barley --topic 1 {RETRIEVAL}"],
    "route train": [f"ix --topics topics.tsv --qrels qrels.txt --method rocchio {WEIGHTING}"],
    "route apply": ["profiles.json new single.sgml --values rank=rank.tsv"],
    "cluster": ["ix --stop stop.txt"],
    "fuse": ["first.run second.run"],
    "eval": ["qrels.txt first.run --residual second.run:1"],
    "compare": ["qrels.txt first.run second.run --resamples 10"],
    "sweep": ["ix --topics topics.tsv --qrels qrels.txt --rerank first.run --grid stop=stop.txt,stop-too.txt"],
    "experiment": ["first.run.json"],
}
READ_THROUGH = {
    "mine.py": ["factor.txt"],
    "new": ["new/a/b/deep.sgml", "elsewhere/linked.sgml"],
    "first.run": ["first.run.json"],
    "first.run.json": ["topics.tsv"],
}
SUFFIXES = {"--plot": ".svg", "--report": ".html"}
FOLDER_COMMANDS = {"experiment", "scale"}


def leaves(group, prefix=""):
    for name in group.list_commands(None):
        found = group.get_command(None, name)
        yield from leaves(found, f"{name} ") if isinstance(found, click.Group) else [(prefix + name, found)]


def is_output(option):
    sounds_so = re.match(r"out|save|plot|report", option.name) or re.match(
        r"(Also )?(write|save|draw) ", option.help or "", re.I
    )
    return (sounds_so and not option.is_flag) or getattr(option.callback, "__name__", "").startswith("output_")


OUTPUTS = {
    (name, option.opts[0]): option
    for name, found in leaves(commands)
    for option in found.params
    if isinstance(option, click.Option) and is_output(option)
}


def targets(line):
    named = [word for word in re.split(r"[ :,=]", line) if Path(word).exists() and word != "ix"]
    reached = [*named, *(path for name in named for path in READ_THROUGH.get(name, ()))]
    of_indexes = [str(path) for index in ("ix", "other") for path in sorted(Path(index).iterdir())]
    return [*(path for path in reached if Path(path).is_file()), *of_indexes, "other/writer.lock"]


def other_names(target, rng, suffix):
    """Return a link to the file, with a suffix that the option takes, and one way of spelling the file's own path."""
    link = os.symlink if target.startswith(("ix/", "other/")) else rng.choice([os.symlink, os.link])
    link(target, f"alias{suffix}")
    Path("here").symlink_to(".")
    return [f"alias{suffix}", rng.choice(["", f"{Path.cwd()}/", "new/a/../../", "here/"]) + target]


def test_each_output_option_is_checked_before_the_work(project):
    assert {("run", "--out"), ("search", "--save-query"), ("sweep", "--plot"), ("compare", "--report")} < OUTPUTS.keys()
    for (name, flag), option in OUTPUTS.items():
        if name not in FOLDER_COMMANDS:
            with pytest.raises(UserError, match="not a folder"):
                option.callback(None, option, f"topics.tsv/below{SUFFIXES.get(flag, '')}")


@pytest.mark.parametrize(("name", "flag"), [key for key in OUTPUTS if key[0] != "scale"])
def test_no_input_and_no_file_of_an_index_is_replaced(fresh_project, command, files, name, flag):
    rng, suffix = random.Random(name + flag), SUFFIXES.get(flag, "")
    for line in LINES[name][: 1 if flag == "--save-queries" else None]:  # A run of profiles has no queries to save.
        fresh_project()
        harmless = Path(f"harmless{suffix}")
        harmless.write_text("an older output")
        command(f"{name} {line} {flag}", harmless)
        assert harmless.read_bytes() != b"an older output"
        for target in targets(line):
            fresh_project()
            outputs = other_names(target, rng, suffix)
            if "RUN" in OUTPUTS[name, flag].metavar and target.endswith(".json"):
                outputs.append(target.removesuffix(".json"))  # The run's record would replace it.
            before = files()
            for output in outputs:
                with pytest.raises(UserError, match=r"one of the inputs|file of an index|suffix|must end in"):
                    command(f"{name} {line} {flag}", output)
                assert files() == before, (target, output)


@pytest.mark.parametrize(
    ("line", "names"),
    [
        ("experiment plan.toml", "table.txt table.tex report.html runs/plain.txt runs/plain.txt.json"),
        ("scale ix --topics topics.tsv --ranks 1 --repeats 1", "scaling.csv projection.csv speedup.png"),
    ],
)
def test_nothing_is_replaced_through_a_link_in_an_output_folder(fresh_project, command, files, line, names):
    rng = random.Random(5)
    for name in names.split():
        fresh_project()
        Path("results/runs").mkdir(parents=True)
        target = rng.choice(targets("topics.tsv qrels.txt plan.toml")[:-1])
        rng.choice([os.link, os.symlink])(Path(target).absolute(), f"results/{name}")
        before = files()
        with pytest.raises(UserError, match=r"one of the inputs|file of an index"):
            command(f"{line} --out results")
        assert files() == before, (name, target)


def test_two_outputs_of_one_command_must_differ(project, command):
    with pytest.raises(UserError, match="same file"):
        command("run ix --topics topics.tsv --out both --save-queries ./both.json")


def test_a_bad_output_is_refused_before_any_document_is_scored(project, command):
    Path("bad.py").write_text("def f(tf, doc, term, collection):\n    return tf / (doc.length - 3)\n")
    for out in ("topics.tsv", "other/manifest.json", "topics.tsv/below", "profiles"):
        with pytest.raises(UserError, match=r"one of the inputs|file of an index|not a folder"):
            command("run ix --topics topics.tsv --model bad.py:f --out", out)


def test_a_run_that_is_its_own_output_is_refused_under_its_own_name(fresh_project, command):
    fresh_project()
    with pytest.raises(UserError, match=r"^first\.run is one of the inputs"):
        command("fuse first.run second.run --out", "first.run")
