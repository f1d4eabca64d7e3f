"""Real encoders. These need the extra [neural] and a download, so only `pytest -m neural` runs them."""

import json
import os
import pickle
import shutil

import numpy as np
import pytest

import testbed
from testbed import UserError
from testbed.api.embedding import encoding
from testbed.learning import encoders
from testbed.storage.checkpoints import CHECKPOINTS

pytestmark = pytest.mark.neural

ENCODER, CROSS_ENCODER = "sentence-transformers/all-MiniLM-L6-v2", "cross-encoder/ms-marco-MiniLM-L6-v2"
TEXTS = """
    The automobile would not start. | Rain fell on the wheat fields all week. | Dockers walked out over pay.
    | The central bank raised its rate. | A kitten slept by the stove. | | Crude prices fell after the talks failed.
""".split("|")
DOCUMENTS = [{"docno": f"d{n}", "title": "News" * (n % 2), "text": text.strip()} for n, text in enumerate(TEXTS)]
TOPICS = {"1": "broken car", "2": "a strike at the port, which has now lasted for many weeks", "3": "cat"}


@pytest.fixture(scope="module")
def model():
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(ENCODER)


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    index = testbed.build(tmp_path_factory.mktemp("encoded") / "index", DOCUMENTS, store_text=True)
    assert index.embed(ENCODER) == len(DOCUMENTS)
    return index


@pytest.fixture
def index(tmp_path):
    return testbed.build(tmp_path / "index", DOCUMENTS, store_text=True)


@pytest.fixture
def folder(model, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)  # A folder needs no network.
    model.save(str(tmp_path / "model"), create_model_card=False)
    return tmp_path / "model"


@pytest.fixture
def encoded(monkeypatch):
    """These are the texts of each call of the encoder. Pieces are small, so that a few documents make several."""
    calls, encode = [], encoders.Encoder.encode_documents
    monkeypatch.setattr(encoding, "_PIECE", 2)
    monkeypatch.setattr(
        encoders.Encoder, "encode_documents", lambda *given, **more: calls.append(given[1]) or encode(*given, **more)
    )
    return calls


def texts_of(index):
    return index.texts(index.documents().docnos)


def edit(path, change):
    path.write_text(json.dumps(change(json.loads(path.read_text()))))


def test_the_digest_that_stored_indexes_hold_never_changes():
    assert encoders.describe_encoder(ENCODER).weights == "9731bf8341dea75808ec6a7cd7c07d0e"


def test_a_run_has_the_encoders_cosines_for_any_batch(embedded, model):
    run, docnos = embedded.run(TOPICS, dense=True), embedded.documents().docnos
    assert [run[topic][0][0] for topic in TOPICS] == ["d0", "d2", "d4"]
    cosines = model.similarity(model.encode(list(TOPICS.values())), model.encode(texts_of(embedded)))
    assert np.allclose([[dict(run[topic])[docno] for docno in docnos] for topic in TOPICS], cosines, atol=1e-5)
    for topic, text in TOPICS.items():
        encoders._encode_query.cache_clear()
        assert embedded.run({topic: text}, dense=True)[topic] == run[topic]


def test_a_job_resumes_and_then_encodes_only_what_is_new(index, embedded, encoded, monkeypatch):
    def fail_at_the_third_piece():
        if len(encoded) == 2:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(encoding.world(), "stop_if_another_failed", fail_at_the_third_piece)
        index.embed(ENCODER)
    assert testbed.open(index.paths).snapshot.embedding is None
    cut_short = min((index.paths[0] / CHECKPOINTS).iterdir())
    cut_short.write_bytes(cut_short.read_bytes()[:-100])
    encoded.clear()
    assert index.embed(ENCODER) == 7
    assert sum(map(len, encoded)) == 5
    assert np.allclose(index.embeddings(), embedded.embeddings(), atol=1e-5)
    assert not (index.paths[0] / CHECKPOINTS).exists()
    encoded.clear()
    index.add([{"docno": "d0", "text": "A lorry stalled."}], replace=True)
    index.compact()
    assert (index.embed(), index.embed(), encoded) == (1, 0, [["A lorry stalled."]])
    index.check()


def test_an_index_without_text_is_encoded_from_its_sources(embedded, tmp_path):
    index = testbed.build(tmp_path / "index", DOCUMENTS)
    for sources, message in [
        (None, "does not store its documents' text"),
        (DOCUMENTS[1:], "the sources lack d0"),
        ([*DOCUMENTS, DOCUMENTS[3] | {"title": "NEWS"}], "two texts for d3"),
        ([*DOCUMENTS[1:], {"docno": "d0", "text": "The automobile would not stop."}], "text of d0 is not what"),
        ([*DOCUMENTS[1:], {"docno": "d0", "text": "An older text."}], "text of d0 is not what"),
    ]:
        with pytest.raises(UserError, match=message):
            index.embed(ENCODER, sources=sources)
    index.embed(ENCODER, sources=DOCUMENTS[::-1])
    assert np.array_equal(index.embeddings(), embedded.embeddings())
    index.add(later := [DOCUMENTS[1] | {"docno": "d0"}], replace=True)
    assert index.embed(sources=[*later, *DOCUMENTS]) == 1
    assert np.allclose(index.embeddings("d0"), index.embeddings("d1"), rtol=0, atol=1e-6)


def test_prompts_are_recorded_and_used(index, model, folder):
    index.embed(family := shutil.copytree(folder, folder.with_name("e5-small-v2")))
    assert np.allclose(index.embeddings(), model.encode(texts_of(index), prompt="passage: "), atol=1e-5)
    given = index.run(TOPICS, dense=True, topic_vectors=[model.encode(f"query: {text}") for text in TOPICS.values()])
    assert np.allclose(index.run(TOPICS, dense=True).scores, given.scores, atol=1e-5)
    with pytest.raises(UserError, match="--overwrite"):
        index.embed(family, document_prompt="")
    own = {"prompts": {"query": "ask: ", "passage": "tell: "}, "similarity_fn_name": "dot"}
    edit(folder / "config_sentence_transformers.json", lambda config: config | own)
    index.embed(folder, overwrite=True)
    recorded = index.stats()["embedding"]
    assert [recorded[key] for key in ("query_prompt", "document_prompt", "similarity")] == ["ask: ", "tell: ", "dot"]


def test_a_folder_may_move_but_not_change(index, folder):
    index.embed(folder)
    before, moved = dict(index.run(TOPICS, dense=True)), folder.rename(folder.with_name("moved"))
    with pytest.raises(UserError, match="no model's folder"):
        index.run(TOPICS, dense=True)
    assert (index.embed(moved), dict(index.run(TOPICS, dense=True))) == (0, before)
    weights = bytearray((moved / "model.safetensors").read_bytes())
    weights[len(weights) // 2] ^= 1
    (moved / "model.safetensors").write_bytes(weights)
    with pytest.raises(UserError, match="has changed since"):
        index.run(TOPICS, dense=True)


@pytest.mark.parametrize(
    ("file", "change"),
    [
        ("1_Pooling/config.json", lambda config: config | {"pooling_mode": "cls"}),
        ("sentence_bert_config.json", lambda config: config | {"max_seq_length": 5}),
        ("tokenizer_config.json", lambda config: config | {"do_lower_case": False}),
    ],
)
def test_a_change_of_pooling_or_tokenizer_is_refused_until_all_is_encoded_again(index, folder, file, change):
    index.embed(folder, query_prompt="ask: ")
    before = index.embeddings()
    edit(folder / file, change)
    with pytest.raises(UserError, match="has changed since"):
        index.run(TOPICS, dense=True)
    with pytest.raises(UserError, match="--overwrite"):
        index.embed(folder)
    assert index.embed(overwrite=True) == len(DOCUMENTS)
    assert not np.allclose(index.embeddings(), before, atol=1e-3)
    assert index.run(TOPICS, dense=True).record and index.stats()["embedding"]["query_prompt"] == "ask: "


def test_unused_weights_may_be_missing_and_kernels_are_not_fetched(index, embedded, folder):
    from safetensors.numpy import load_file, save_file

    weights = load_file(folder / "model.safetensors")
    save_file({name: array for name, array in weights.items() if "pooler" not in name}, folder / "model.safetensors")
    edit(folder / "config.json", lambda config: config | {"attn_implementation": "own/kernel"})
    index.embed(folder)
    (folder / "notes.txt").touch()  # The model is then loaded again.
    assert np.allclose(index.run(TOPICS, dense=True).scores, embedded.run(TOPICS, dense=True).scores, atol=1e-5)


class Trap:
    def __reduce__(self):
        return os.mkdir, ("ran",)


@pytest.mark.parametrize("way", ["module", "model", "pickle"])
def test_a_models_own_code_never_runs(index, folder, monkeypatch, way):
    monkeypatch.chdir(folder)
    monkeypatch.syspath_prepend(folder)
    (folder / "own.py").write_text("import os\nos.mkdir('ran')\n")
    asks = {"trust_remote_code": True, "weights_only": False}
    edit(folder / "sentence_bert_config.json", lambda config: config | {"model_args": asks, "model_kwargs": asks})
    if way == "module":
        edit(folder / "modules.json", lambda modules: [*modules[:-1], modules[-1] | {"type": "own.Module"}])
    elif way == "model":
        own = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
        edit(folder / "config.json", lambda config: config | own)
    else:
        (folder / "model.safetensors").unlink()
        (folder / "pytorch_model.bin").write_bytes(pickle.dumps(Trap(), 2))
    with pytest.raises(UserError, match="needs to run code of its own"):
        index.embed(folder)
    assert not (folder / "ran").exists()


def test_a_cross_encoder_rescores_the_top(embedded):
    from sentence_transformers import CrossEncoder

    first, run = (embedded.run(TOPICS, dense=True, rescore=name) for name in (None, f"{CROSS_ENCODER}:depth=4"))
    features, model = embedded.features(TOPICS, run, [CROSS_ENCODER], k=4), CrossEncoder(CROSS_ENCODER)
    for topic, text in TOPICS.items():
        docnos, scores = map(list, zip(*run[topic], strict=True))
        assert docnos[4:] == [docno for docno, _ in first[topic][4:]]
        assert np.allclose(scores[:4], model.predict([(text, one) for one in embedded.texts(docnos[:4])]), atol=1e-4)
        assert features[features["qid"] == topic][CROSS_ENCODER].tolist() == scores[:4]


@pytest.mark.parametrize("setting", [{"rescore": CROSS_ENCODER}, {"stage": f"rescore:scorer={CROSS_ENCODER},depth=2"}])
def test_a_record_pins_the_commit_of_a_cross_encoder_from_the_hub(index, tmp_path, monkeypatch, setting):
    run = index.run({"1": "news"}, **setting)
    run.write(tmp_path / "run")
    [(name, commit)] = run.record["fingerprints"]["commits"].items()
    asked, load = [], encoders._load
    monkeypatch.setattr(encoders, "_load", lambda *given: asked.append(given) or load(*given))
    assert dict(testbed.experiment(tmp_path / "run.json")) == dict(run)
    assert (name, len(commit), asked) == (CROSS_ENCODER, 40, [("CrossEncoder", CROSS_ENCODER, commit)])


def test_a_record_has_the_digests_of_a_cross_encoders_folder(index, tmp_path):
    from sentence_transformers import CrossEncoder

    CrossEncoder(CROSS_ENCODER).save(str(tmp_path / "judge"), create_model_card=False)
    run = index.run({"1": "news"}, rescore=tmp_path / "judge", rescore_depth=2)
    assert dict(run) == dict(index.run({"1": "news"}, rescore=f"{CROSS_ENCODER}:depth=2"))
    assert run.record["fingerprints"]["files"][str(tmp_path / "judge/model.safetensors")]


def test_one_kind_of_model_is_not_taken_for_the_other(index):
    with pytest.raises(UserError, match="is not a cross-encoder"):
        index.run(TOPICS, rescore=ENCODER)
    with pytest.raises(UserError, match="is a cross-encoder"):
        index.embed(CROSS_ENCODER)


def test_two_ranks_give_the_same_bytes(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    documents = [document | {"docno": f"{copy}{document['docno']}"} for copy in range(20) for document in DOCUMENTS]
    one = testbed.build("index", documents, store_text=True)
    (tmp_path / "topics.tsv").write_text("".join(f"{topic}\t{text}\n" for topic, text in TOPICS.items()))
    assert "Embedded 140 documents" in cli("embed", "index", "--encoder", ENCODER, "-n", 2).stderr
    rescore = f"{CROSS_ENCODER}:depth=25"
    cli(*f"run index --topics topics.tsv --dense --rescore {rescore} --out two.run".split(), ranks=2)
    assert dict(testbed.open(one.paths).run(TOPICS, dense=True, rescore=rescore)) == dict(testbed.read_run("two.run"))
