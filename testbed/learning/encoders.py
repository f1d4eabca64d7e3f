"""Neural encoders run through sentence-transformers. Only this module imports torch, and only on demand.

A model is data. Its own code is never run, and its weights are read as safetensors or by torch's weights-only loader.
"""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from xxhash import xxh3_128

from testbed.engine.recent import Recent
from testbed.errors import UserError
from testbed.formats.vector_arrays import LARGEST
from testbed.storage.manifest import Embedding

# These families need prompts that their configurations do not state. Each has one for queries and one for documents.
_PROMPTS = {
    r"(?<![a-z0-9])e5-(small|base|large)(?!.*instruct)": ("query: ", "passage: "),
    r"bge-(small|base|large)-en": ("Represent this sentence for searching relevant passages: ", ""),
}
# A model's configuration could otherwise ask for a pickle, or for kernels that are fetched from the hub.
_DATA_ONLY = {"weights_only": True, "use_kernels": False, "allow_all_kernels": False} | dict.fromkeys(
    ("kernel_config", "attn_implementation", "experts_implementation")
)
_CLASSIFIER = "ForSequenceClassification"
_SETTINGS = "max_seq_length", "query_length", "document_length", "pooling_mode", "include_prompt"
_PROBE = "The ÉCONOMIE's 1,987 (東京) is unbelievably large."  # Its tokens show how text is folded and split.
_models = Recent(4)
_in_use = threading.RLock()  # A tokenizer cannot be shared, and torch's number of threads is the process's.


def _construct(kind: str, name: str, revision: str | None) -> Any:
    try:
        import sentence_transformers
        import torch
        from transformers.utils.logging import disable_progress_bar
    except ImportError as error:
        raise UserError(f"an encoder needs the extra: pip install 'cm5-testbed[neural]' ({error})") from None
    disable_progress_bar()
    # A cross-encoder's configuration could name any function of torch as its activation.
    more = {"activation_fn": torch.nn.Identity()} if kind == "CrossEncoder" else {}
    options = {"revision": revision, "trust_remote_code": False, "model_kwargs": dict(_DATA_ONLY), **more}
    if revision:  # Its files never change, so those that were downloaded before need no network.
        with suppress(OSError, ValueError):
            return getattr(sentence_transformers, kind)(name, local_files_only=True, **options)
    return getattr(sentence_transformers, kind)(name, **options)


def _construct_or_explain(kind: str, name: str, revision: str | None) -> Any:
    try:
        model = _construct(kind, name, revision)
    except (UserError, MemoryError):
        raise
    except Exception as error:  # The libraries raise many kinds, for a name, a network or a file that is at fault.
        if "trust_remote_code" in str(error) or "weights_only" in str(error):
            raise UserError(f"{name} needs to run code of its own, which the test-bed never allows") from None
        reason = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise UserError(f"cannot load {name} as a model's folder or a name on the hub: {reason}") from None
    for weights in model.parameters():  # Their alignment in a mapped file would change the last bits of a result.
        weights.data = weights.data.clone()
    return model


def _load(kind: str, name: str, revision: str | None = None) -> Any:
    """A model is kept for the next call, unless its folder has changed."""
    if not os.path.isdir(name) and not re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", name):  # noqa: PTH112
        raise UserError(f"there is no model's folder {name}")
    files = [(path, path.stat().st_mtime_ns) for path in sorted(Path(name).rglob("*")) if path.is_file()]
    with _in_use:
        return _models((kind, name, revision, *files), lambda: _construct_or_explain(kind, name, revision))


def _architectures(model: Any) -> str:
    return " ".join(getattr(model.config, "architectures", None) or ())


@contextmanager
def _using_threads(count: int) -> Iterator[None]:
    import torch

    with _in_use:
        before = torch.get_num_threads()
        torch.set_num_threads(min(count, before))
        try:
            yield
        finally:
            torch.set_num_threads(before)


def _check_output(output: Any, name: str) -> np.ndarray:
    if not (np.abs(output := np.asarray(output, np.float32)) <= LARGEST).all():
        raise UserError(f"{name} gives numbers that are not finite")
    return output


@lru_cache(4)
def _digest(model: Any) -> str:
    """Digest what decides the vectors. The settings are chosen so that a new release of a library leaves it alone."""
    import torch

    steps = [[type(module).__name__, *(getattr(module, name, None) for name in _SETTINGS)] for module in model]
    with _in_use:
        tokens = model.preprocess([_PROBE], task="document").get("input_ids", torch.empty(0)).tolist()
    digest = xxh3_128(ascii([steps, model.truncate_dim, tokens]).encode())
    for name, weights in model.named_parameters():
        if ".pooler." not in name:  # It is not used, and is made at random if the model's file lacks it.
            digest.update(weights.detach().cpu().reshape(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()


def hub_commit(name: str, revision: str | None = None) -> str | None:
    """Return the commit of a model that has been loaded from the hub, or None for a folder."""
    from huggingface_hub import try_to_load_from_cache

    cached = None if os.path.isdir(name) else try_to_load_from_cache(name, "config.json", revision=revision)  # noqa: PTH112
    return Path(cached).parent.name if isinstance(cached, str) else None


def split_commit(name: str) -> tuple[str, str | None]:
    """Return the two parts of NAME@COMMIT. A folder, or a name with no commit, comes back with None."""
    pinned = None if os.path.isdir(name) else re.fullmatch(r"(.+)@([0-9a-f]{40})", name)  # noqa: PTH112
    return (pinned[1], pinned[2]) if pinned else (name, None)


def describe_encoder(name: str, revision: str | None = None) -> Embedding:
    """Load an encoder, and return what an index records of it."""
    is_folder = os.path.isdir(name)  # noqa: PTH112
    model = _load("SentenceTransformer", name := str(Path(name).resolve()) if is_folder else name, revision)
    if _CLASSIFIER in _architectures(model):
        raise UserError(f"{name} is a cross-encoder, which makes no vectors; give it to --rescore")
    if revision := hub_commit(name, revision):
        _models(("SentenceTransformer", name, revision), lambda: model)  # It need not be loaded again.
    own = model.prompts
    usual = own.get(model.default_prompt_name) or ""
    prompts = own.get("query") or usual, next(filter(None, map(own.get, ("document", "passage", "corpus"))), usual)
    for family, known in _PROMPTS.items():
        if not any(prompts) and re.search(family, Path(name.partition("/snapshots/")[0]).name.lower()):
            prompts = known
    dimensions = len(_encode_query(model, name, "", "a"))
    return Embedding(dimensions, model.similarity_fn_name, name, revision, _digest(model), *prompts)


class Encoder:
    """This is the encoder that an index records. Nothing here needs another rank."""

    def __init__(self, embedding: Embedding) -> None:
        self._embedding, self._name = embedding, str(embedding.encoder)
        self._model = _load("SentenceTransformer", self._name, embedding.revision)
        if _digest(self._model) != embedding.weights:
            raise UserError(f"{self._name} has changed since it made the index's vectors. Embed with --overwrite.")

    def encode_documents(self, texts: list[str], batch_size: int, threads: int) -> np.ndarray:
        options = {"prompt": self._embedding.document_prompt, "batch_size": batch_size, "show_progress_bar": False}
        with _using_threads(threads):
            return _check_output(self._model.encode_document(texts, **options), self._name)

    def encode_query(self, text: str) -> np.ndarray:
        return _encode_query(self._model, self._name, self._embedding.query_prompt, text)


@lru_cache(1 << 12)  # The runs of a sweep, and the stages of a run, have the same topics.
def _encode_query(model: Any, name: str, prompt: str, text: str) -> np.ndarray:
    """A text is encoded alone and on one thread, since a batch or a division of the work would change its last bits."""
    with _using_threads(1):
        return _check_output(model.encode_query(text, prompt=prompt, show_progress_bar=False), name)


class CrossEncoder:
    def __init__(self, name: str) -> None:
        self._model, self._name = _load("CrossEncoder", *split_commit(name)), name
        if not re.search(f"{_CLASSIFIER}|ForCausalLM", _architectures(self._model)) or self._model.num_labels > 2:
            raise UserError(f"{name} is not a cross-encoder of relevance. If it makes vectors, give it to `embed`.")

    def score(self, pairs: list[tuple[str, str]]) -> np.ndarray:
        """Return each pair's logit. Like a query, a pair is scored alone and on one thread."""
        with _using_threads(1):
            logits = _check_output(self._model.predict(pairs, batch_size=1, show_progress_bar=False), self._name)
        return (logits if logits.ndim == 1 else logits[:, 1] - logits[:, 0]) + np.float32(0)
