import random
from types import SimpleNamespace

import generate
import pytest
from oracle import Oracle, as_text

import testbed


@pytest.fixture(scope="module")
def valued(tmp_path_factory):
    """An index that has been added to and deleted from, its oracle, and each live document's values.

    `year` and `size` are stored. `rank` is in a file, and only `size` is never missing.
    """
    rng, folder, documents = random.Random(3), tmp_path_factory.mktemp("valued"), generate.documents(3, 260)
    values = {document["docno"]: {"size": rng.randint(1, 4)} for document in documents}
    for own in values.values():
        own |= {"year": rng.randint(2018, 2022)} if rng.random() < 0.8 else {}
    rows = [as_text(document) | values[document["docno"]] for document in documents]
    index = testbed.build(folder / "index", rows[:200], store_text=True)
    index.add([*rows[200:], {"docno": "gone", "text": "w0x w1x"}])
    index.delete(["gone", *(document["docno"] for document in documents[:10])])
    values = {document["docno"]: values[document["docno"]] for document in documents[10:]}
    ranks = {docno: rng.randint(0, 8) / 8 for docno in values if rng.random() < 0.8}
    (folder / "rank.tsv").write_text("".join(f"{docno}\t{rank}\n" for docno, rank in ranks.items()))
    values = {docno: own | ({"rank": ranks[docno]} if docno in ranks else {}) for docno, own in values.items()}
    topics = generate.topics(3, 6)
    qrels = {topic: dict.fromkeys(rng.sample(sorted(values), 30), 1) for topic in topics}
    (folder / "topics").write_text("".join(f"{topic}\t{text}\n" for topic, text in topics.items()))
    (folder / "qrels").write_text("".join(f"{topic} 0 {docno} 1\n" for topic in qrels for docno in qrels[topic]))
    return SimpleNamespace(
        folder=folder,
        index=index,
        oracle=Oracle(documents[10:]),
        rows=rows[10:],
        values=values,
        topics=topics,
        qrels=qrels,
        file={"values": f"rank={folder / 'rank.tsv'}"},
    )
