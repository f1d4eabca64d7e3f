"""A small project that has one of every kind of input."""

import shutil
from pathlib import Path

import pytest

import testbed
from testbed.cli.main import testbed as commands

WORDS = "barley wheat harvest drought river canal bridge ferry".split()
TEXTS = {
    "topics.tsv": "1\tbarley harvest\n2\triver ferry\n",
    "qrels.txt": "1 0 d0 1\n1 0 d1 1\n1 0 d5 0\n2 0 d4 1\n2 0 d5 1\n2 0 d0 0\n",
    "judged.txt": "1 0 d0 1\n2 0 d4 1\n",
    "stop.txt": "canal\n",
    "stop-too.txt": "bridge\n",
    "thesaurus.tsv": "barley\tRT\twheat\n",
    "rank.tsv": "d0\t1\nn3\t2\n",
    "factor.txt": "2\n",
    "mine.py": "SCALE = float(open('factor.txt').read())\n\ndef f(tf, doc, term, collection):\n    return SCALE * tf\n",
    "early.py": "def f(paragraph):\n    return 1 / paragraph\n",
    "new/a/b/deep.sgml": "<DOC><DOCNO>n1</DOCNO><TEXT>barley harvest</TEXT></DOC>\n",
    "elsewhere/linked.sgml": "<DOC><DOCNO>n2</DOCNO><TEXT>river ferry</TEXT></DOC>\n",
    "single.sgml": "<DOC><DOCNO>n3</DOCNO><TEXT>wheat</TEXT></DOC>\n",
    "plan.toml": 'index = "ix"\ntopics = "topics.tsv"\nqrels = "qrels.txt"\n[variants]\nplain = {}\n',
}


@pytest.fixture(scope="session")
def template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("template")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for name, text in TEXTS.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text)
        Path("new/outside").symlink_to("../elsewhere")
        documents = [{"docno": f"d{at}", "text": " ".join((WORDS * 2)[at % 8 :][:3])} for at in range(12)]
        for name in ("other", "ix"):
            index = testbed.build(name, documents, store_text=True)
            index.delete("d11")
        index.run("topics.tsv").write("first.run")
        index.run("topics.tsv", k=3).write("second.run")
        index.train("topics.tsv", "qrels.txt", method="rocchio").write("profiles.json")
        index.cluster(clusters=2).write("clusters.jsonl")
    return folder


@pytest.fixture
def fresh_project(template, tmp_path, monkeypatch):
    """Each call moves to a new copy, of which this process has read nothing."""

    def enter():
        monkeypatch.chdir(shutil.copytree(template, tmp_path / str(len(list(tmp_path.iterdir()))), symlinks=True))

    return enter


@pytest.fixture
def project(fresh_project):
    fresh_project()


@pytest.fixture
def command():
    """Run a command in this process."""
    return lambda line, *more: commands.main([*line.split(), *map(str, more)], standalone_mode=False)


@pytest.fixture
def files():
    """Give the inode and content of each file under the current folder."""
    return lambda: {str(path): (path.stat().st_ino, path.read_bytes()) for path in Path().rglob("*") if path.is_file()}
