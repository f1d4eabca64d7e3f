"""The manual's examples run as they are written, its links lead somewhere, and its page of options is current."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import testbed
from scripts.options_page import make_page

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
HEADING = re.compile(r"(?m)^#+ (.*)")


def find_examples(text):
    return re.findall(r"(?ms)^```(sh|python)\n(.*?)^```", text)


def find_prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text())


def make_anchor(heading):
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


# A page's examples run in order, but each recipe must work alone.
TEXTS = {page.name: page.read_text() for page in PAGES}
TEXTS |= {make_anchor(recipe.split("\n")[0]): recipe for recipe in TEXTS.pop("recipes.md").split("\n## ")}


@pytest.fixture(scope="module")
def workspace(cli, tmp_path_factory):
    """This is all that a user with only the package has after step 1 of the tutorial."""
    folder = tmp_path_factory.mktemp("workspace")
    cli("demo", folder)
    testbed.build(folder / "partitions/demo", folder / "demo/test.sgml", store_text=True)
    testbed.build(folder / "partitions/demo-train", folder / "demo/train.sgml")
    return folder


@pytest.mark.parametrize("name", [name for name, text in TEXTS.items() if find_examples(text)])
def test_examples_run(workspace, name, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(workspace, tmp_path / "copy"))
    monkeypatch.setenv("PATH", os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]))
    namespace = {"__name__": "example"}
    for language, code in find_examples(TEXTS[name]):
        if language == "python":
            exec(compile(code, name, "exec"), namespace)
        else:
            command = ["bash", "-e", "-o", "pipefail", "-c", code]
            done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=400)
            assert done.returncode == 0, code + done.stderr


def test_the_package_has_the_checkouts_demo_files(workspace):
    files = [
        *ROOT.glob("demo/*"),
        *ROOT.glob("topics/demo*"),
        *ROOT.glob("qrels/demo*"),
        ROOT / "experiments/demo.toml",
    ]
    assert [file for file in files if (workspace / file.relative_to(ROOT)).read_bytes() != file.read_bytes()] == []


def test_the_demo_replaces_no_file_of_the_users(cli, tmp_path):
    (tmp_path / "topics").mkdir()
    (tmp_path / "topics/demo.txt").write_text("mine")
    assert "will not be overwritten" in cli("demo", tmp_path, ok=False).stderr
    assert [path.read_text() for path in tmp_path.glob("*/*")] == ["mine"]


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", re.sub(r"`[^`]*`", "", find_prose(page))):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in map(make_anchor, HEADING.findall(find_prose(target)))


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


def test_the_page_of_options_is_current():
    assert TEXTS["options.md"] == make_page() + "\n", "run: python -m scripts.options_page > docs/options.md"
