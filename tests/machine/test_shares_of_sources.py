"""Under a real mpirun, a rank reads and receives its own share of sources, docnos and values, and no more."""

import gzip
import json
import random
import zlib

import numpy as np
import pytest

import testbed
from testbed.ecosystem.ciff import export
from testbed.errors import UserError

pytestmark = pytest.mark.mpi

RANKS, COUNT = 5, 6000
_choose = random.Random(3)
TEXTS = {
    f"document-{_choose.getrandbits(96):024x}": " ".join(f"w{_choose.randrange(900)}" for _ in range(40))
    for _ in range(COUNT)
}
LINES = [f"{docno}\t{text}\n" for docno, text in TEXTS.items()]
REORDERED = " ".join(sorted(next(iter(TEXTS.values())).split()))
TOPICS = {"1": "w1 w2 w3", "2": "w899"}

# Each piece of work leaves, for each rank, its bytes decompressed, bytes received, files opened, records and error.
JOB = """
import json, sys, zlib, ir_datasets, numpy as np, testbed
from collections import Counter
from types import SimpleNamespace
from testbed.api import embedding
from testbed.ecosystem.ciff import export, ranges
from testbed.formats import decompression, value_files, vector_arrays
from testbed.formats.documents import reader
from testbed.machine.world import world
from testbed.storage.manifest import Embedding

ranks, counts, found, read_into = world(), Counter(), {}, decompression._Decompressed.readinto
sys.addaudithook(lambda event, given: event == "open" and counts.update([str(given[0]).rpartition(".")[2]]))
value_files._ROWS_AT_ONCE, value_files._PARTS_OF_A_BLOCK, vector_arrays._BLOCK = 250, 2, 500
ranges._POSTINGS_A_RANGE = 9000
reader._SMALLEST_CIFF_CREW = 5

def count_read(self, buffer):
    counts["decompressed"] += (size := read_into(self, buffer))
    return size

def records():
    for line in open("all.tsv"):
        counts["records"] += 1
        yield ir_datasets.formats.GenericDoc(*line.split("\\t"))

def encode(texts, **_):
    return np.array([[zlib.crc32(text.strip().encode()) % 9973, 1] for text in texts])

decompression._Decompressed.readinto = count_read
ir_datasets.registry.register("own", ir_datasets.Dataset(SimpleNamespace(docs_iter=records, docs_handler=records)))
embedding.describe_encoder = lambda name: Embedding(2, "dot", name)
embedding.encoding.Encoder = lambda _: SimpleNamespace(encode_documents=encode)
for name, work in json.load(open("works.json")).items():
    counts.clear()
    before, error = ranks.bytes_received, ""
    try:
        exec(work)
    except (testbed.UserError, OSError) as raised:
        error = str(raised)
    found[name] = ranks.gather(counts | Counter(received=ranks.bytes_received - before)), error
if ranks.rank == 0:
    json.dump(found, open("found.json", "w"))
"""
STREAMS = "all.tsv.gz", "all.csv.gz", "all.ciff.gz", "irds:own"
WORKS = {
    **{name: f"testbed.build('from-{name}', '{name}')" for name in STREAMS},
    "between": "testbed.build('between', ['parts/00.tsv', 'middle.tsv.gz', 'parts/19.tsv'])",
    "remark": "testbed.build('remark', 'blanks.jsonl.gz')",
    "cut short": "testbed.build('never', 'cut.tsv.gz')",
    "bad docno": "testbed.build('never', 'bad.tsv.gz')",
    "bad before": "testbed.build('never', ['bad.tsv', 'all.tsv.gz'])",
    "file twice": "testbed.build('never', ['parts', 'parts/../parts/07.tsv'])",
    "own documents": "testbed.build('never', ({'docno': f'{ranks.rank}-{n}', 'text': 'a'} for n in range(9)))",
    "own order": "testbed.build('ordered', iter(['parts/00.tsv', 'parts/01.tsv'][:: (-1) ** ranks.rank]))",
    "open": "index = testbed.open('many')",
    "check": "index.check()",
    "values": f"index.run({TOPICS}, k=3, values='x=values.tsv', where='x < 3000').write('values.run')",
    "from": "testbed.open('between').embed(vectors='vectors.npy', docnos='docnos.txt')",
    "encode": "index.embed('any', sources='parts')",
    "keep last": "testbed.open('ordered').embed('any', sources=['parts', 'later.tsv'], duplicates='last')",
    "export": "export(index, 'many.ciff.gz')",
    "full disk": "export(index, '/dev/full')",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, whole = tmp_path_factory.mktemp("sources"), "".join(LINES)
    (folder / "parts").mkdir()
    blanks = "".join(f'{{"id": "{docno}", "text": "{text}"}}\n' for docno, text in TEXTS.items()) + '{"id": ""}\n'
    contents = {
        **{f"parts/{number:02}.tsv": "".join(LINES[300 * number :][:300]) for number in range(20)},
        **dict.fromkeys(["all.tsv", "all.tsv.gz", "cut.tsv.gz"], whole),
        "all.csv.gz": "docno,text\n" + whole.replace("\t", ","),
        "middle.tsv.gz": "".join(LINES[300:-300]),
        "blanks.jsonl.gz": blanks,
        "bad.tsv.gz": "".join([*LINES[:3000], "a b\tc\n", *LINES[3000:]]),
        "bad.tsv": "a\tb\na b\tc\n",
        "later.tsv": f"{next(iter(TEXTS))}\t{REORDERED}\n",
        "values.tsv": "".join(f"{docno}\t{number}\n" for number, docno in enumerate(TEXTS)),
        "docnos.txt": "\n".join(TEXTS),
        "works.json": json.dumps(WORKS),
    }
    for name, text in contents.items():
        content = gzip.compress(text.encode(), 1) if name.endswith(".gz") else text.encode()
        (folder / name).write_bytes(content[:-9999] if name.startswith("cut") else content)
    np.save(folder / "vectors.npy", np.arange(COUNT, dtype=np.float32)[:, None])
    export(testbed.build(folder / "many", folder / "all.tsv", memory="4M"), folder / "all.ciff.gz")
    return folder


@pytest.fixture(scope="module")
def found(folder, python):
    done = python("-c", JOB, ranks=RANKS, cwd=folder, env={"IR_DATASETS_HOME": str(folder)})
    return json.loads((folder / "found.json").read_text()) | {"notes": done.stderr}


def counts_of(found, work, name):
    counts, error = found[work]
    assert not error
    return sorted(own.get(name, 0) for own in counts)


@pytest.mark.parametrize("name", STREAMS)
def test_one_rank_reads_a_stream_for_all(folder, found, name):
    *others, dealer = counts_of(found, name, "records" if name.startswith("irds") else "decompressed")
    assert max(others) < dealer / 8
    assert testbed.open(folder / f"from-{name}").run(TOPICS) == testbed.open(folder / "many").run(TOPICS)


def test_a_stream_between_other_files(folder, found):
    assert counts_of(found, "between", "decompressed")[-2] < 200_000
    assert testbed.open(folder / "between").run(TOPICS) == testbed.open(folder / "many").run(TOPICS)


def test_only_the_first_rank_reads_again_to_find_a_line(found):
    assert f"Blank records, skipped: blanks.jsonl.gz:{COUNT + 1}" in found["notes"]
    assert all(own["decompressed"] < 200_000 for own in found["remark"][0][1:-1])


@pytest.mark.parametrize(
    ("work", "message"),
    [
        ("cut short", "cut.tsv.gz: the archive is damaged or cut short"),
        ("bad docno", "bad.tsv.gz:3001: the docno 'a b'"),
        ("bad before", "bad.tsv:2: the docno 'a b'"),
        ("file twice", "the file parts/../parts/07.tsv is given twice"),
        ("own documents", "the ranks were given different documents"),
    ],
)
def test_a_mistake_stops_all_ranks_and_they_can_go_on(found, work, message):
    assert found[work][1].startswith(message)


def test_the_first_ranks_order_of_paths_counts(folder, found):
    assert sorted(testbed.open(folder / "ordered").documents().docnos) == sorted(list(TEXTS)[:600])


@pytest.mark.parametrize("work", ["values", "from"])
def test_no_rank_receives_every_docno(found, work):
    """A rank gets a fifth of them as they are dealt, a fifth to enter in the directory, and a fifth to look up."""
    assert counts_of(found, work, "received")[-1] < 1.2 * len("".join(TEXTS))


def test_values_and_vectors_reach_their_documents(folder, found):
    alone = testbed.open(folder / "many").run(TOPICS, k=3, values={"x": folder / "values.tsv"}, where="x < 3000")
    assert testbed.read_run(folder / "values.run") == alone
    assert testbed.open(folder / "between").embeddings(list(TEXTS))[:, 0].tolist() == list(range(COUNT))


def test_a_rank_opens_its_own_sources_and_partitions(folder, found):
    partitions = testbed.open(folder / "many").stats()["partitions"]
    assert partitions >= 4 * RANKS
    assert counts_of(found, "encode", "tsv")[-1] <= 20 // RANKS + 2
    for work, readings in ("check", 3), ("encode", 3):
        assert counts_of(found, work, "h5")[-1] <= readings * (partitions // RANKS + 2)


def test_the_ranks_export_what_one_does(folder, found):
    assert (folder / "many.ciff.gz").read_bytes() == (folder / "all.ciff.gz").read_bytes()
    assert counts_of(found, "export", "h5") == [0] * RANKS  # Each has its share open already.
    assert "No space left" in found["full disk"][1]


def test_each_document_is_encoded_from_its_own_text(folder, found):
    def codes(texts):
        return [zlib.crc32(text.encode()) % 9973 for text in texts]

    assert testbed.open(folder / "many").embeddings(list(TEXTS))[:, 0].tolist() == codes(TEXTS.values())
    kept = testbed.open(folder / "ordered").embeddings(list(TEXTS)[:2])[:, 0].tolist()
    assert kept == codes([REORDERED, list(TEXTS.values())[1]])


def test_ranks_without_a_launcher_deal_too(folder, tmp_path):
    with testbed.build(tmp_path / "index", folder / "all.tsv.gz", ranks=4) as index:
        for name, message in ("cut.tsv.gz", "cut short"), ("bad.tsv.gz", "bad.tsv.gz:3001"):
            with pytest.raises(UserError, match=message):
                index.add(folder / name, replace=True)
        assert index.run(TOPICS) == testbed.open(folder / "many").run(TOPICS)


def test_two_documents_of_one_line_have_one_place(tmp_path):
    (tmp_path / "one.sgml").write_text("<DOC><DOCNO>a</DOCNO>word</DOC>" * 2)
    with pytest.raises(UserError, match=r"the docno a is twice at \S*one.sgml:1\. "):
        testbed.build(tmp_path / "index", tmp_path / "one.sgml")
