"""Nothing that a user's file or its name holds can give orders to the terminal."""

import json
import os
import pty
import re
import subprocess
import sys

import pytest

import testbed

ORDERS = "\x1b]0;title\x07\x9b2J\u202e"
UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]")


def test_errors_and_notes_are_harmless_in_python(tmp_path, caplog):
    with pytest.raises(testbed.UserError, match="cannot read") as caught:
        testbed.read_topics(tmp_path / f"topics{ORDERS}\udc9b")
    (tmp_path / "docs.jsonl").write_text(json.dumps({"id": "a", "text": "rye"}))
    (tmp_path / f".hidden{ORDERS}").touch()
    testbed.build(tmp_path / "index", tmp_path)
    assert "hidden" in caplog.text
    assert not UNSAFE.search(str(caught.value) + caplog.text) and "\udc9b" not in str(caught.value)


def test_what_commands_print_is_harmless_and_json_is_exact(cli, tmp_path):
    (tmp_path / "docs.jsonl").write_text(json.dumps({"id": "a", "text": f"rye {ORDERS}", f"key{ORDERS}": "oats"}))
    index = tmp_path / f"index{ORDERS}"
    said = [
        cli("index", index, tmp_path / "docs.jsonl", "--store-text"),
        cli("stats", index),
        cli("check", index),
        cli("check", index, ORDERS, ok=False),
        shown := cli("show", index, "a", "--json"),
    ]
    assert not [done.args for done in said if UNSAFE.search(done.stdout + done.stderr)]
    assert f"rye {ORDERS}" in json.loads(shown.stdout)["text"]


def test_a_terminal_gets_our_colours_and_none_of_the_users_orders(tmp_path):
    def on_terminal(*arguments):
        ours, theirs = pty.openpty()
        subprocess.run([sys.executable, "-m", "testbed", *arguments], stdout=theirs, check=True, cwd=tmp_path)
        printed = os.read(ours, 1 << 16).decode()
        os.close(ours), os.close(theirs)
        return printed

    testbed.build(tmp_path / "index", [{"docno": "a\u202eb", "text": f"rye {ORDERS}"}], store_text=True)
    (tmp_path / "topics.tsv").write_text("1\trye\n")
    assert on_terminal("run", "index", "--topics", "topics.tsv").startswith("1 Q0 a\ufffdb 1 ")
    found = on_terminal("search", "index", "rye")
    assert "\x1b[1mrye\x1b[0m" in found and "\x1b]" not in found
