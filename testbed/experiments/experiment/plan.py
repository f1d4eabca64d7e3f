"""A plan is what an experiment asks for, and is checked before any work starts."""

import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from testbed.api.index import build
from testbed.api.writing import Reading
from testbed.errors import UserError, locate_errors, some_of
from testbed.experiments.comparison import MEASURES
from testbed.experiments.experiment.plan_file import merge_tables
from testbed.experiments.measures import averaged_measures
from testbed.experiments.sweep.grid import read_grid
from testbed.experiments.sweep.points import options_at
from testbed.keywords import suggest
from testbed.methods import defaults_of
from testbed.pipeline.settings import DEFAULTS, SERIES, SETTINGS, build_pipeline
from testbed.pipeline.spelling import as_table, name_of

# These are the keys that each table may have, and the kinds of their values. Lists are lists of text.
Kinds = Mapping[str, tuple[type, ...]]
_TEXT, _TEXTS, _TABLE, _WHOLE, _SWITCH = (str,), (str, list), (dict,), (int,), (bool,)
_IN_WORDS = {str: "text in quotes", list: "a list of texts", dict: "a table", int: "a number", bool: "true or false"}
_DATA: Kinds = {"index": _TEXTS, "topics": (str, dict)}
_COMPARING: Kinds = {
    **{"baseline": _TEXT, "best_grade": _TEXT, "judged_only": _SWITCH},
    **dict.fromkeys(["level", "depth", "seed", "resamples"], _WHOLE),
}
_EXPERIMENT: Kinds = {
    **{"title": _TEXT, "out": _TEXT, "qrels": _TEXT, "residual": _TEXT, "measures": _TEXTS, **_DATA, **_COMPARING},
    **dict.fromkeys(["indexes", "settings", "variants"], _TABLE),
}
EMBEDDING_KEYS = ("encoder", "vectors", "docnos", "similarity", "query_prompt", "document_prompt")
_INDEX: Kinds = {
    **dict.fromkeys(["path", *Reading._fields, *EMBEDDING_KEYS], _TEXT),
    **{name: _SWITCH if type(usual) is bool else _TEXT for name, usual in defaults_of(build).items()},
    **{"sources": _TEXTS, "fields": _TEXTS, "memory": (str, int)},
}
_INDEX = {name: kinds for name, kinds in _INDEX.items() if name not in ("overwrite", "ranks")}
_VARIANT: Kinds = {
    **{**_DATA, "profiles": _TEXT, "train": _TABLE, "tune": _TABLE, "published": _TABLE},
    **dict.fromkeys(SETTINGS, (object,)),
}
_SWITCHES = [name for name, declared in SETTINGS.items() if declared.type.spelling == "switch"]
# Merely left out, these would be restored by a preset or by a default.
_RESTORED = [
    "stop",
    *(name for name, declared in SETTINGS.items() if declared.type.names == "method" and not DEFAULTS[name]),
]
_LEARNING: dict[str, Kinds] = {
    "train": {**_DATA, "qrels": _TEXT, "method": _TEXT, "optimise": _TEXT},
    "tune": {
        **{**_DATA, "grid": _TABLE, "folds": (object,), "level": _WHOLE},
        **dict.fromkeys(["qrels", "measure", "best_grade"], _TEXT),
    },
}


class Variant(NamedTuple):
    name: str
    file_name: str
    indexes: list[str]
    topics: Any
    qrels: str  # These judgments will score it.
    settings: dict[str, Any]  # These are the keywords of `Index.run`.
    train: dict[str, Any] | None
    tune: dict[str, Any] | None

    @property
    def run_name(self) -> str:
        return f"runs/{self.file_name}.txt"

    @property
    def profiles_name(self) -> str:
        return f"profiles/{self.file_name}.json"

    @property
    def output_names(self) -> list[str]:
        """Return the files that the variant writes, within the folder of the results."""
        return [self.run_name, f"{self.run_name}.json", *[self.profiles_name] * bool(self.train)]

    def choices(self) -> list[dict[str, Any]]:
        """Return the settings or, for a grid, enough points that every value occurs in one."""
        if not self.tune:
            return [self.settings]
        grid = read_grid(self.tune["grid"])
        first = {name: values[0] for name, values in grid.items()}
        return [options_at(first | {name: value}, self.settings) for name in grid for value in grid[name]]


class ExperimentPlan(NamedTuple):
    title: str
    out: Path
    indexes: dict[str, dict[str, Any]]  # An index that has sources maps its path to the keywords of `build`.
    variants: list[Variant]
    qrels: str
    comparing: dict[str, Any]  # These are the keywords of `compare`.
    published: dict[tuple[str, str], float]


def _check_table(table: Any, kinds: Kinds, *required: str) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise UserError(f"this must be a table of keys and values, not {table!r:.60}")
    table = {key.replace("-", "_"): value for key, value in table.items()}
    for key, value in table.items():
        if key not in kinds:
            hint = suggest(key, list(kinds))
            misplaced = kinds is _EXPERIMENT and key in _VARIANT
            raise UserError(f"there is no key {key!r} here; {'put it under [settings]' if misplaced else hint}")
        wrong_items = (
            isinstance(value, list) and object not in kinds[key] and not all(isinstance(item, str) for item in value)
        )
        if wrong_items or not (isinstance(value, kinds[key]) or (value is False and kinds is _VARIANT)):
            wanted = " or ".join(_IN_WORDS.get(kind, "a list of texts") for kind in kinds[key])
            raise UserError(f"{key} cannot be {value!r:.60}; give {wanted}")
    if missing := [key for key in required if not table.get(key)]:
        raise UserError(f"give a value for {' and '.join(missing)}")
    return table


def file_name(name: str) -> str:
    """Return a name that is safe both for a file and for a run's tag."""
    return re.sub(r"[^\w.+=]+", "-", name).strip(".-")[:60] or "run"


def _resolve_names(table: dict[str, Any], resolve: Callable[[Any], list[str]], runs: dict[str, str]) -> dict[str, Any]:
    """Put paths in place of the names of indexes and of earlier variants, in the settings and in their stages."""

    def in_stage(spelt: Any) -> Any:
        if isinstance(spelt, list):
            return list(map(in_stage, spelt))
        options = as_table(spelt)
        resolved = {key: in_option(name_of(spelt) if key == "run" else key, value) for key, value in options.items()}
        return spelt if resolved == options else resolved

    def in_option(key: str, value: Any) -> Any:
        if key == "rerank" and isinstance(value, str):
            return runs.get(value, value)
        if key in SETTINGS and SETTINGS[key].type.names == "index":
            return resolve(value)
        return in_stage(value) if key == "branches" else value

    return {
        key: in_stage(value) if key in ("stage", "stages") else in_option(key, value) for key, value in table.items()
    }


def _read_variant(
    name: str, given: Any, shared: dict[str, Any], top: dict[str, Any], paths: dict[str, str], runs: dict[str, str]
) -> tuple[Variant, dict[str, Any]]:
    """Return the variant and its published figures. `paths` and `runs` give the paths of indexes and runs by name."""

    def resolve(index: str | list[str]) -> list[str]:
        return [paths.get(each, each) for each in ([index] if isinstance(index, str) else index)]

    # TOML has no null, so false is what takes a shared setting away.
    table = merge_tables(shared, _check_table(given, _VARIANT))
    unset = [key for key, value in table.items() if value is False and key not in _SWITCHES]
    table = {key: value for key, value in table.items() if key not in unset}
    table |= {key: None for key in unset if key in _RESTORED}
    _check_table(table, _VARIANT, "index", *["topics"] * ("profiles" not in table))
    index, topics, published = resolve(table.pop("index")), table.pop("topics", None), table.pop("published", {})
    if len(table.keys() & {"profiles", *_LEARNING}) > 1:
        raise UserError("give only one of profiles, train and tune; tune = false takes a shared one away")
    learning: dict[str, Any] = dict.fromkeys(_LEARNING)
    for way in filter(table.__contains__, _LEARNING):
        with locate_errors(way):
            found = _check_table(table.pop(way), _LEARNING[way], "qrels", *["grid"] * (way == "tune"))
        learning[way] = {"topics": topics} | found | {"index": resolve(found.get("index", index))}
    if learning["tune"]:
        learning["tune"] = {key: top[key] for key in ("level", "best_grade") if key in top} | learning["tune"]
    build_pipeline({key: value for key, value in table.items() if key != "profiles"}, SERIES)
    table = _resolve_names(table, resolve, runs)
    return Variant(name, file_name(name), index, topics, top["qrels"], table, **learning), published


def _read_published(name: str, figures: dict[str, Any], measures: list[str]) -> Iterator[tuple[tuple[str, str], float]]:
    for measure, value in figures.items():
        if measure not in measures or not isinstance(value, int | float):
            raise UserError(f"published takes a number for each of {some_of(measures)}, not {measure} = {value!r}")
        yield (name, measure), value


def _read_residual(text: str, variants: dict[str, Variant], out: Path) -> tuple[str, int]:
    run, _, depth = text.rpartition(":")
    if not run or not depth.isdecimal():
        raise UserError(f'residual cannot be {text!r:.60}; give a variant or a run and a depth, as in "bm25:10"')
    return str(out / variants[run].run_name) if run in variants else run, int(depth)


def read_plan(tables: dict[str, Any], stem: str, out: Path | None) -> ExperimentPlan:
    top = _check_table(tables, _EXPERIMENT, "qrels", "variants")
    out = out or Path(top.get("out", f"runs/{stem}"))
    measures = [measure.name for measure in averaged_measures(top.get("measures") or MEASURES)]
    if top.get("baseline", next(iter(top["variants"]))) not in top["variants"]:
        raise UserError(f"the baseline is not a variant; choose from {some_of(top['variants'])}")
    paths: dict[str, str] = {}
    indexes: dict[str, dict[str, Any]] = {}
    for name, given in top.get("indexes", {}).items():
        with locate_errors(f"index {name!r}"):
            building = _check_table({"path": given} if isinstance(given, str) else given, _INDEX)
            _check_table(building, _INDEX, "sources" if building.keys() != {"path"} else "path")
        paths[name] = building.pop("path", str(out / "indexes" / file_name(name)))
        if building and indexes.setdefault(paths[name], building) != building:
            raise UserError(f"two different indexes have the path {paths[name]}; give each its own")
    with locate_errors("[settings]"):
        shared = {"index": list(paths)} if len(paths) == 1 else {}
        shared |= {key: top[key] for key in _DATA if key in top} | _check_table(top.get("settings", {}), _VARIANT)
    variants: dict[str, Variant] = {}
    published: dict[tuple[str, str], float] = {}
    for name, given in top["variants"].items():
        with locate_errors(f"variant {name!r}"):
            runs = {earlier.name: str(out / earlier.run_name) for earlier in variants.values()}
            variant, figures = _read_variant(name, given, shared, top, paths, runs)
            published.update(_read_published(name, figures, measures))
            for earlier in variants.values():
                if earlier.file_name.casefold() == variant.file_name.casefold():
                    raise UserError(f"its run would have the same file as that of {earlier.name!r}; rename one")
        variants[name] = variant
    comparing = {key: top[key] for key in _COMPARING if key in top} | {"measures": measures}
    comparing |= {key: shared[key] for key in ("encoding", "encoding_errors") if key in shared}
    if "residual" in top:
        comparing["residual"] = _read_residual(top["residual"], variants, out)
    return ExperimentPlan(
        top.get("title", stem), out, indexes, list(variants.values()), top["qrels"], comparing, published
    )
