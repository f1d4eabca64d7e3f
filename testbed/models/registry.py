"""The registry finds the model that a user names. Each module of builtin/ defines the model of its own name."""

import pkgutil
import re
from functools import lru_cache
from importlib import import_module

from testbed.methods import defaults_of, parse_method, unknown
from testbed.models import builtin
from testbed.models.interface import Function, Weighting
from testbed.user_code import load_function

_OTHER_NAMES = {
    **dict.fromkeys(("bm25+", "bm25plus"), "bm25_plus"),
    **dict.fromkeys(("jm", "qljm"), "jelinek_mercer"),
    **dict.fromkeys(("tf.idf", "tf_idf"), "tfidf"),
    **dict.fromkeys(("ql", "qld"), "dirichlet"),
    "coord": "coordination",
}


def model_names() -> list[str]:
    return [module.name.replace("_", "-") for module in pkgutil.iter_modules(builtin.__path__)]


@lru_cache(maxsize=256)
def _built_in(text: str) -> Weighting:
    method = parse_method(re.sub(r"^(smart:)?(?=[a-zL]{3}\.[a-zL]{3}$)", "smart:scheme=", text), "--model")
    name = method.name.lower().replace("-", "_")
    name = _OTHER_NAMES.get(name, name)
    if name.replace("_", "-") not in model_names():
        raise unknown("--model", method.name, [*model_names(), "or file.py:function"])
    found = getattr(import_module(f"{builtin.__name__}.{name}"), name)
    if isinstance(found, Weighting):
        model = found.using(**method.values)
    else:  # This is a family of models, and its parameters are words that choose one.
        choices = {key: method.values.pop(key, default) for key, default in defaults_of(found).items()}
        model = found(**choices).using(**method.values)
        model.parameters = choices | model.parameters
    model.name, model.fixed = name.replace("_", "-"), True
    return model


def find_model(model: str | Weighting | Function) -> Weighting:
    if not isinstance(model, str):
        return model if isinstance(model, Weighting) else Weighting(model)
    if ".py" not in model:
        return _built_in(model)
    method = parse_method(model, "--model")
    if not method.file:
        return _built_in(model)
    found = find_model(load_function(method.file, method.name)).using(**method.values)
    found.name, found.file = method.name, method.file
    return found
