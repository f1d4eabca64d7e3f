"""Users' files from end to end: index, run and eval. Each reader's own tests have the finer cases."""

import bz2
import gzip
import json
import lzma
import time

import ncompress
import pytest
import zstandard

import testbed
from testbed.cli.main import testbed as commands
from testbed.formats import files

DOCUMENTS = (
    "<DOC>\n<DOCNO> 007 </DOCNO>\n<HL>Café prices</HL>\n"
    "<TEXT>\n   U.S. officials don’t drink coffee.\n</TEXT>\n</DOC>\n"
    "<DOC>\n<DOCNO>7</DOCNO>\n<TEXT>\n   Coffee &amp; tea: a < b. Кофе, 咖啡.\n</TEXT>\n</DOC>\n"
    "<DOC>\n<DOCNO>é#1</DOCNO>\n<TEXT>\n   Tea alone.\n</TEXT>\n</DOC>\n<DOC>\n<DOCNO>empty</DOCNO>\n</DOC>\n"
)
QUERIES = {
    "051": 'cafe\u0301 don\'t (AND "x / y"? -',
    "52": "the of",
    "53": "unheardof",
    "54": "КОФЕ",
    "55": "alone",
    "56": "咖啡",
}
TOPICS = "".join(f"<top>\n<num> Number: {n}\n<title> Topic:\n{text}\n</top>\n" for n, text in QUERIES.items())
QRELS = "51 0 007 1\n51 0 7 -1\n052 0 7 1\n54 Q0 7 2\n55 0 é#1 1\n"
FOUND = [("51", "007"), ("54", "7"), ("55", "é#1"), ("56", "7")]

SAVINGS = {
    "windows": lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode(),
    "untidy": lambda text: ("\n\n" + text.replace("\n", "  \n").rstrip()).encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    **{
        library.__name__: lambda text, library=library: library.compress(text.encode())
        for library in (gzip, bz2, lzma, zstandard, ncompress)
    },
}


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """The command within this process, which spares its start-up. Returns what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        commands(list(map(str, arguments)), standalone_mode=False)
        return capsys.readouterr().out

    return run


def whole_way(command, folder, save, *options):
    folder.mkdir()
    for name, text in (("my docs", DOCUMENTS), ("my topics", TOPICS), ("my qrels", QRELS)):
        (folder / name).write_bytes(save(text))
    command("index", folder / "my [index]", folder / "my docs", *options)
    command("run", folder / "my [index]", "--topics", folder / "my topics", "--out", folder / "my run", *options)
    run = (folder / "my run").read_text("utf-8")
    (folder / "my run").write_bytes(save(run))
    return run, command("eval", folder / "my qrels", folder / "my run", "-m", "map", *options).split()


@pytest.mark.parametrize("saving", SAVINGS)
def test_how_files_were_saved_makes_no_difference(command, tmp_path, saving):
    run, figures = whole_way(command, tmp_path / "clean", str.encode)
    assert [tuple(line.split()[0:3:2]) for line in run.splitlines()] == FOUND
    assert figures == ["map", "all", "0.7500"]  # topic 52 has only stop words, and counts as zero
    options = ["--encoding", saving] if saving == "utf-16" else []
    assert whole_way(command, tmp_path / "saved", SAVINGS[saving], *options) == (run, figures)


def test_the_c_locale_and_awkward_paths_make_no_difference(cli, command, tmp_path):
    def in_c_locale(*arguments):
        return cli(*arguments, env={"LC_ALL": "C"}, ranks=2 if arguments[0] == "index" else None).stdout

    expected = whole_way(command, tmp_path / "clean", str.encode)
    assert whole_way(in_c_locale, tmp_path / "Zoë's $files (2)", str.encode) == expected
    assert "Deleted 1" in cli("delete", "clean/my [index]", "é#1", env={"LC_ALL": "C"}).stderr


def test_a_document_of_50_megabytes_is_counted_exactly(command, tmp_path):
    lines = 2_000_000
    text = "Echo after echo goes on.\n" * lines
    (tmp_path / "docs").write_text(f"<DOC><DOCNO>big</DOCNO><TEXT>\n{text}finis</TEXT></DOC>{DOCUMENTS}", "utf-8")
    command("index", "index", "docs")
    command("delete", "index", "7")
    command("compact", "index")
    terms = json.loads(command("stats", "index", "echo", "after echo", "--json"))["terms"]
    assert [(counts["cf"], counts["max_tf"]) for counts in terms.values()] == [(2 * lines, 2 * lines), (lines, lines)]
    last = testbed.open("index").coordinates("finis")
    assert last.word.tolist() == [5 * lines + 1]


def test_a_topic_of_5000_terms_and_a_k_above_the_collections_size(command, tmp_path):
    (tmp_path / "docs.tsv").write_text("".join(f"d{number}\tterm{number}x\n" for number in range(6000)))
    (tmp_path / "topics.tsv").write_text("id\tquery\n1\t" + " ".join(f"term{number}x" for number in range(5000)))
    command("index", "index", "docs.tsv")
    lines = command("run", "index", "--topics", "topics.tsv", "-k", 10**9).splitlines()
    assert [line.split()[2] for line in lines] == sorted((f"d{number}" for number in range(5000)), reverse=True)


@pytest.mark.parametrize(
    "arguments",
    [
        "run index --topics bomb",
        "run index --topics topics --stop bomb",
        "eval bomb run",
        "eval qrels bomb",
        "delete index --from bomb",
        "add index bomb --format jsonl",
    ],
)
def test_a_decompression_bomb_is_refused_quickly(command, tmp_path, arguments):
    (tmp_path / "bomb").write_bytes(zstandard.compress(b"a " * (1 << 23)) * 1024)  # 16 GiB
    for name, text in (("topics", TOPICS), ("qrels", QRELS), ("run", "51 Q0 7 1 1 tag")):
        (tmp_path / name).write_text(text, "utf-8")
    testbed.build("index", [{"docno": "7", "text": "coffee"}])
    start = time.process_time()
    with pytest.raises(testbed.UserError, match=r"bomb.* limit of \d+ MiB"):
        command(*arguments.split())
    assert time.process_time() - start < 10


def test_a_large_file_is_no_bomb(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "ALWAYS_READ", 100)
    text = "".join(f"1 Q0 d{number} {number} {1 / number} tag\n" for number in range(1, 5000))
    for content in (text.encode(), lzma.compress(text.encode())):
        (tmp_path / "run").write_bytes(content)
        assert files.read_text(tmp_path / "run", files.Decoding()) == text
