"""The commands that change an index: what they refuse, what they cost, and one writer at a time."""

import os
import shutil
import threading

import numpy as np
import pytest

import testbed
from testbed import UserError
from testbed.api import checking
from testbed.engine.match.list_reader import ListReader
from testbed.storage import manifest, merge_policy
from testbed.storage.container import FileChecksum
from testbed.storage.transaction import transaction


def documents(*docnos, text="some words"):
    return [{"docno": str(docno), "text": text} for docno in docnos]


def files_of(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def path(tmp_path):
    return testbed.build(tmp_path / "index", documents("a", "b", "c")).paths[0]


@pytest.mark.mpi
def test_the_commands(cli, path, tmp_path):
    (tmp_path / "more.tsv").write_text("c\tother words\nno\u00a0break\tmore\ne\tmore\n")
    (tmp_path / "doomed").write_text("\ufeffno\u00a0break \r\n\r\ne")
    assert "Added 2 and replaced 1" in cli("add", path, "more.tsv", "--replace", ranks=2, cwd=tmp_path).stderr
    assert "Deleted 3" in cli("delete", path, "a", "--from", "doomed", cwd=tmp_path).stderr
    cli("compact", path)
    assert cli("check", path, "-n", 2).stdout == f"{path} is sound: 2 documents.\n"
    assert testbed.open(path).postings("other").docnos.tolist() == ["c"]
    assert len(files_of(path)) == 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda index: index.add(documents("d", "b")), "already has b.*--replace"),
        (lambda index: index.add(documents("d", "d"), replace=True), "--duplicates"),
        (lambda index: index.add(documents("d", "e f")), "space"),
        (lambda index: index.add([]), "No documents"),
        (lambda index: index.delete(["a", "z"]), "does not have z. Nothing was deleted"),
        (lambda index: testbed.build(index.paths[0], documents("d")), "--overwrite"),
        (lambda index: testbed.build(index.paths[0], documents("d", "d"), overwrite=True), "--duplicates"),
    ],
)
def test_a_refused_change_changes_nothing(path, change, message):
    before = files_of(path)
    with pytest.raises(UserError, match=message):
        change(testbed.open(path))
    assert files_of(path) == before


def test_an_emptied_index_can_be_searched_and_filled_again(tmp_path):
    index = testbed.build(tmp_path / "index", [{"docno": "a", "title": "x1", "text": "x2"}], fields="title,text")
    index.delete("a")
    index.compact()
    index.check()
    for model in ("bm25", "dirichlet", "smart:scheme=ltc.ltc"):
        assert not len(index.run({"1": "x1"}, model=model).scores)
    assert (index.stats("x1")["terms"]["x1"]["df"], len(index)) == (0, 0)
    index.add([{"docno": "a", "text": "x3", "author": "x4"}])
    assert index.vocabulary().terms.tolist() == ["x3"]


def test_files_that_we_did_not_write_stay(path):
    for name in ("notes.txt", "part-1.h5"):
        (path / name).write_text("mine")
    index = testbed.build(path, documents("d", "e"), overwrite=True)
    index.delete("d")
    index.compact()
    assert [content for content in files_of(path).values() if len(content) < 9] == [b"mine"] * 2


def test_a_change_rewrites_no_large_partition_and_small_ones_stay_few(tmp_path):
    index = testbed.build(tmp_path / "index", documents(*range(3000)))
    large, written = next(index.paths[0].glob("*.h5")), {}
    for number in range(100):
        index.add(documents(f"new{number}"))
        records = index.snapshot.manifests[0].partitions
        written |= {record.seal.file: record.stored for record in records}
        assert len(records) <= 12
    index.delete(range(0, 3000, 10))
    assert large.exists()
    assert sum(written.values()) <= 3000 + 100 * 5  # a document is rewritten only as its partition triples


def test_one_add_does_not_merge_a_whole_index_built_on_many_ranks():
    records = [manifest.PartitionRecord(FileChecksum(str(number), 0, 0, ""), 1, 1, 2_000_000) for number in range(256)]
    assert 4 <= len(merge_policy.due_for_merging(records, 1 << 30)) <= 16


def test_indexes_that_cannot_be_one_collection_are_refused(path, tmp_path):
    testbed.build(tmp_path / "unstemmed", documents("d"), stem="none")
    with pytest.raises(UserError, match=r"--stem english.*--stem none"):
        testbed.open(path, tmp_path / "unstemmed")
    other = testbed.build(tmp_path / "other", documents("b", "d"))
    with pytest.raises(UserError, match=r"the docno b is in both"):
        testbed.open(path, other.paths[0])
    for again in path, path / ".." / path.name:
        with pytest.raises(UserError, match=r"the index .* is named twice"):
            testbed.open(path, again)
    other.delete("b")
    assert len(testbed.open(path, other.paths[0])) == 4


@pytest.mark.parametrize("name", ["index", "not yet built"])
def test_a_second_writer_is_refused_and_disturbs_nothing(path, name):
    with transaction(path.with_name(name)) as change:
        unpublished = change.new_file(".h5")
        unpublished.touch()
        for _ in range(2):
            with pytest.raises(UserError, match="another job is writing"):
                testbed.build(path.with_name(name), documents("d"), overwrite=True)
        assert unpublished.exists()
        assert len(testbed.open(path)) == 3
    assert not unpublished.exists()


def test_a_copy_made_by_hard_links_is_an_index_of_its_own(path):
    copy = shutil.copytree(path, path.with_name("copy"), copy_function=os.link)
    with transaction(path):
        testbed.open(copy).delete("a")
    assert (len(testbed.open(path)), len(testbed.open(copy))) == (3, 2)


def test_racing_writers_lose_no_change(tmp_path):
    counter, failures = tmp_path / "counter", []
    counter.write_text("0")

    def write():
        done = 0
        while done < 30 and not failures:
            try:
                with transaction(tmp_path / "index") as change:
                    counter.write_text(str(int(counter.read_text()) + 1))
                    if done > 20:  # until then, writers give up and take their folder away
                        change.commit(manifest.Manifest(testbed.text.analysis.Analysis(), False, None, []))
                done += 1
            except Exception as error:
                if "another job is writing" not in str(error):
                    failures.append(error)

    writers = [threading.Thread(target=write) for _ in range(3)]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    assert (failures, counter.read_text()) == ([], "90")


REWRITER = """
import sys, testbed
index = testbed.open(sys.argv[1])
for turn in range(60):
    index.add([{"docno": docno, "text": f"word turn{turn}"} for docno in "abc"], replace=True, memory="1K")
    index.compact()
"""


def test_readers_see_whole_states_while_another_process_writes(python, path):
    writer = threading.Thread(target=python, args=("-c", REWRITER, path))
    writer.start()
    seen = set()
    while writer.is_alive():
        index = testbed.open(path)
        vocabulary = index.vocabulary()
        assert vocabulary.df.tolist() == [3, 3]
        seen.add(vocabulary.terms[0])
        index.check()
    assert len(seen) > 2
    assert len(testbed.open(path).postings("turn59").docnos) == 3


def test_check_follows_a_writer_that_took_its_files_away(path):
    earlier = manifest.read_manifest(path)
    testbed.build(path, documents("d"), overwrite=True)
    checking.check(path, earlier)


@pytest.mark.parametrize(
    ("shift", "message"), [(lambda found: found + 99, "beyond the end"), (np.zeros_like, "do not fill")]
)
def test_check_holds_the_positions_to_the_documents(path, monkeypatch, shift, message):
    read = ListReader.occurrences
    monkeypatch.setattr(ListReader, "occurrences", lambda *given: shift(read(*given)))
    with pytest.raises(UserError, match=message):
        testbed.open(path).check()


def test_check_holds_the_counts_to_the_postings(path):
    state = manifest.read_manifest(path)
    record = state.partitions[0]
    for partitions, message in (([record._replace(words=5)], "totals"), ([record, record], "docno a too")):
        (path / "manifest.json").write_bytes(state._replace(partitions=partitions).encode())
        with pytest.raises(UserError, match=message):
            testbed.open(path).check()
