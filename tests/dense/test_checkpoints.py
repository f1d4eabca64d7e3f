"""The checkpoints of an interrupted `embed`, with an encoder that needs no torch."""

import zlib
from types import SimpleNamespace

import numpy as np
import pytest

import testbed
from testbed.api import embedding
from testbed.storage.checkpoints import CHECKPOINTS
from testbed.storage.manifest import Embedding

DOCUMENTS = [{"docno": f"d{n}", "text": f"oil price w{n}"} for n in range(6)]
DOCNOS = [document["docno"] for document in DOCUMENTS]


def vectors_of(texts):
    return np.array([[zlib.crc32(text.encode()) % 9973, 1] for text in texts], np.float32)


@pytest.fixture
def encoded(monkeypatch):
    """These are the texts that the encoder was given. It is interrupted once, after two pieces."""
    texts, calls = [], []

    def encode(given, **_):
        calls.append(given)
        if len(calls) == 3:
            raise KeyboardInterrupt
        texts.extend(given)
        return vectors_of(given)

    monkeypatch.setattr(embedding, "describe_encoder", lambda name: Embedding(2, "dot", name))
    monkeypatch.setattr(embedding.encoding, "Encoder", lambda _: SimpleNamespace(encode_documents=encode))
    monkeypatch.setattr(embedding.encoding, "_PIECE", 2)
    return texts


@pytest.fixture
def index(tmp_path, encoded):
    index = testbed.build(tmp_path / "index", DOCUMENTS)
    with pytest.raises(KeyboardInterrupt):
        index.embed("any", sources=DOCUMENTS)
    encoded.clear()
    return index


def test_a_job_resumes_after_a_change_that_kept_the_partition(index, encoded):
    index.add(more := [{"docno": "new", "text": "coal"}])
    assert index.embed("any", sources=DOCUMENTS + more) == 7
    assert len(encoded) == 3
    assert not (index.paths[0] / CHECKPOINTS).exists()


def test_a_checkpoint_of_other_texts_is_not_used(index):
    sources = [document | {"text": document["text"].upper()} for document in DOCUMENTS]
    index.embed("any", sources=sources)
    assert np.array_equal(index.embeddings(DOCNOS), vectors_of(source["text"] for source in sources))


@pytest.mark.parametrize(
    "change",
    [
        lambda index: testbed.build(index.paths[0], DOCUMENTS, overwrite=True),
        lambda index: (index.delete(["d0"]), index.compact()),
        lambda index: index.embed(vectors=np.ones((6, 2), np.float32), docnos=DOCNOS),
    ],
    ids=["overwrite", "compact", "given vectors"],
)
def test_checkpoints_go_when_no_job_can_use_them(index, change):
    assert len(list((index.paths[0] / CHECKPOINTS).iterdir())) == 2
    change(index)
    assert not (index.paths[0] / CHECKPOINTS).exists()
