"""The keywords of `Index.run`, which are the options of `testbed run`, become a list of stages."""

import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

from testbed.errors import UserError
from testbed.inputs import is_path, job
from testbed.keywords import check_keywords, suggest
from testbed.methods import IN_PYTHON, unknown
from testbed.pipeline.option import REQUIRED, Option, options_of, settle_value
from testbed.pipeline.run_options import TOPIC_SETTINGS, RunOptions, WordOptions
from testbed.pipeline.spelling import as_list, as_table, make_stage, plain
from testbed.pipeline.stage import BUILT_IN, USUAL_DEPTH, Stage, plan_depths, stage_name
from testbed.pipeline.stage_lists import (
    add_implied_stages,
    insert_stage,
    reads_pairs,
    reads_terms,
    remove_stages,
    replace_fields,
    walk_stages,
)
from testbed.pipeline.stages.blend import Blend
from testbed.pipeline.stages.boost import Boost
from testbed.pipeline.stages.cluster_search import ClusterSearch
from testbed.pipeline.stages.cut import Cut
from testbed.pipeline.stages.dense import Dense
from testbed.pipeline.stages.feedback import Feedback
from testbed.pipeline.stages.parse import Parse
from testbed.pipeline.stages.phrases import Phrases
from testbed.pipeline.stages.rerank import Rerank
from testbed.pipeline.stages.rescore import Rescore
from testbed.pipeline.stages.retrieve import Retrieve
from testbed.pipeline.stages.smooth import Smooth
from testbed.pipeline.stages.thesaurus_expansion import ThesaurusExpansion

S = TypeVar("S", bound=Stage)

_SEARCH = (Retrieve, Dense, Boost, Blend)  # These also make the ranking that pseudo feedback reads.
# The fields of these stages are the settings of a run, and this is their usual order.
USUAL = (Parse, Phrases, ThesaurusExpansion, Rerank, ClusterSearch, Feedback, *_SEARCH, Smooth, Rescore, Cut)
_ALWAYS = (RunOptions, Parse, Retrieve)  # Any other stage is there only if one of its settings is given.


_LEXICAL = [Feedback("topical"), Retrieve("bm25:k1=1,b=0.5"), Boost()]
PRESETS: dict[str, list[Stage]] = {
    "best": [*_LEXICAL, Smooth("cosine:docs=200,rounds=3,mutual=0.5,weight=0.6")],
    "hybrid": [*_LEXICAL, Blend(), Smooth("cosine:docs=200,rounds=3,mutual=0.5,weight=0.4")],
}


def _settings_of(owner: type) -> dict[str, Option]:
    return {declared.setting: declared for declared in options_of(owner).values() if declared.setting}


_BY_OWNER: dict[type, dict[str, Option]] = {owner: _settings_of(owner) for owner in (RunOptions, *USUAL)}
SETTINGS = {name: declared for own in _BY_OWNER.values() for name, declared in own.items()}
DEFAULTS = {
    name: declared.default if owner in _ALWAYS else False if declared.type.spelling == "switch" else None
    for owner, own in _BY_OWNER.items()
    for name, declared in own.items()
}
_MODEL_PARAMETERS = "A model's parameters go with it, as in bm25:k1=0.9"


class Use(NamedTuple):
    """This is a kind of work, and the settings that have an effect on it. Any other is refused."""

    work: str
    settings: frozenset[str]


_ALL = frozenset(SETTINGS)
_SCORING = frozenset({*_settings_of(WordOptions), *_BY_OWNER[Retrieve], "values", "missing"})
RUN = Use("a run", _ALL)
SEARCH = Use("a search for one query", _ALL - {*TOPIC_SETTINGS, "tag", "save_queries"})
SERIES = Use("a series of runs", _ALL - {"save_queries"})
TRAINING = Use(
    "training", _SCORING - {"threshold", "idf_from"} | {*TOPIC_SETTINGS, "syntax", "numbers", "phrases", "thesaurus"}
)
FEATURES = Use(
    "features", (TRAINING.settings | _SCORING | {"k", "phrase_budget", "where", "topic_vectors"}) - {"model"}
)
PROFILES = Use(
    "a run of profiles, whose terms are settled by `route train`", _SCORING - {"stop"} | {"k", "tag", "where"}
)


class Pipeline(NamedTuple):
    """These are a run's checked stages and options. `settings` are keywords of `Index.run` that stand for them."""

    stages: tuple[Stage, ...]
    options: RunOptions
    settings: dict[str, Any]

    @property
    def depths(self) -> list[int]:
        """Later stages look at this many of each stage's results."""
        return plan_depths(self.stages)[1:]

    def last(self, kind: type[S]) -> S:
        return [stage for stage in self.stages if isinstance(stage, kind)][-1]


def check_setting_keywords(caller: Callable[..., Any], settings: Mapping[str, Any]) -> None:
    """Refuse a keyword that is no setting. The suggestion may be one of the caller's own."""
    if not _ALL.issuperset(settings):
        check_keywords(caller, settings, SETTINGS, _MODEL_PARAMETERS)


def _is_off(name: str, value: Any) -> bool:
    """Return whether the value is "none" or False, which turns off what a preset or a profile would use."""
    if DEFAULTS[name] or not isinstance(value, str | int | float):
        return False
    kind = SETTINGS[name].type
    return (
        (value is False or value in ("none", ""))
        if kind.names == "method"
        else kind.spelling == "switch" and value == 0
    )


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _check_names(given: Mapping[str, Any], use: Use) -> None:
    for name, value in given.items():
        if name not in _ALL:
            raise UserError(f"there is no setting {name!r}; {suggest(name, sorted(use.settings))} {_MODEL_PARAMETERS}")
        if name not in use.settings and not (value is None or _is_off(name, value)):
            raise UserError(f"{_flag(name)} has no part in {use.work}; leave it out")


def changed_settings(stage: Stage) -> dict[str, Any]:
    """Return the settings that ask for this stage of the usual list."""
    values = {name: getattr(stage, declared.field) for name, declared in _BY_OWNER.get(type(stage), {}).items()}
    return {name: value for name, value in values.items() if value is not DEFAULTS[name]}


def _with_preset(given: dict[str, Any], has_positions: bool) -> dict[str, Any]:
    """A preset goes without its boost if there are no positions. One that the user asks for is refused later."""
    if (preset := given.get("preset")) is None:
        return given
    if not isinstance(preset, str) or preset not in PRESETS:
        raise unknown("--preset", preset, PRESETS)
    if given.get("stages") is not None:
        raise UserError("a preset is a list of stages, so give either preset or stages")
    if given.get("dense"):
        raise UserError("a preset ranks by a model, which --dense replaces; to use both, give --preset hybrid alone")
    stages = [stage for stage in PRESETS[preset] if has_positions or not isinstance(stage, Boost)]
    settings = {name: value for stage in stages for name, value in changed_settings(stage).items()}
    if has_positions and given.get("phrases") is not None:  # The user's phrases, or none, replace the preset's.
        settings["boost_phrases"] = 0
    return settings | given


def _fields_for(owner: type, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the given values of a class's fields. None stands for the default, but stop=None is no stop list."""
    own = _BY_OWNER.get(owner, {})
    values = {name: given[name] for name in own if name in given and (given[name] is not None or name == "stop")}
    return {own[name].field: DEFAULTS[name] if _is_off(name, value) else value for name, value in values.items()}


def _stage_from(owner: type[Stage], given: Mapping[str, Any]) -> Stage | None:
    """Return the stage that the settings ask for, if they do. Its first setting may turn it off."""
    values, (first, declared) = _fields_for(owner, given), next(iter(_BY_OWNER[owner].items()))
    if owner not in _ALWAYS and (not values or _is_off(first, given.get(first))):
        return None
    if declared.default is REQUIRED and declared.field not in values:
        raise UserError(f"--{first} is missing, though its {' and '.join(values)} is given")
    return owner(**values)


def _usual_stages(given: Mapping[str, Any]) -> list[Stage]:
    stages: list[Stage] = list(filter(None, (_stage_from(owner, given) for owner in USUAL)))
    if Dense() in stages:
        for name in _BY_OWNER[Retrieve]:
            if given.get(name) is not None and not _is_off(name, given[name]):
                raise UserError(f"{_flag(name)} has no part in --dense; add a model with --rescore or --stage")
        stages = [stage for stage in stages if not isinstance(stage, Retrieve)]
    for at, stage in enumerate(stages):
        if isinstance(stage, Feedback) and stage.needs_ranking:
            # A user judges the list that a run would show. Pseudo feedback does as well with a quicker one.
            first = [one for one in stages[at + 1 :] if not isinstance(one, Cut)]
            if stage.judgments is None:
                first = [one.for_feedback() for one in first if isinstance(one, _SEARCH)]
            return [*stages[:at], *first, *stages[at:]]
    return stages


def _listed_stages(given: Mapping[str, Any]) -> list[Stage]:
    """Return the stages that `stages` lists. A setting beside the list replaces that option in each stage."""
    stages = list(map(make_stage, as_list(given["stages"])))
    if not (stages and isinstance(stages[0], Parse)):
        stages.insert(0, Parse())
    if any(isinstance(stage, Parse) for stage in stages[1:]):
        raise UserError("Parse makes the queries from the topics, so it must be the first stage")
    for owner in USUAL[:-1]:
        values = _fields_for(owner, given)
        first, is_listed = next(iter(_BY_OWNER[owner])), owner in map(type, walk_stages(stages))
        if owner not in _ALWAYS and _is_off(first, given.get(first)):
            stages = remove_stages(owner, stages) if is_listed else stages
        elif values and not is_listed and USUAL.index(owner) < USUAL.index(Feedback):
            insert_stage(stages, _stage_from(owner, given), 0)  # A stage that needs no ranking has only one place.
        elif values and not is_listed:
            name = next(name for name in _BY_OWNER[owner] if given.get(name) is not None)
            raise UserError(f"{name} is an option of {owner.__name__}, which is not among the stages; add that")
        elif values:
            stages = replace_fields(owner, values, stages)
    return [*stages, *filter(None, [_stage_from(Cut, given)])]


def _check_effects(pipeline: Pipeline, given: Mapping[str, Any], use: Use, has_positions: bool) -> None:
    """Refuse a setting that none of the stages would read."""
    parse, options, stages = pipeline.last(Parse), pipeline.options, pipeline.stages[1:]
    if parse.phrase_budget is not None and not has_positions:
        raise UserError("--phrase-budget limits phrases, which need word positions, and the index has none; omit it")
    if parse.phrase_budget is not None and "phrases" not in given and not reads_pairs(stages):
        raise UserError(
            "--phrase-budget limits a query's phrases, and it has none; "
            "leave it out or, if the index has word positions, add --phrases or --model sdm"
        )
    may_read_vectors = "dense" in given or "blend" in given or any(stage.uses_vectors for stage in stages)
    if options.topic_vectors is not None and not may_read_vectors:
        raise UserError("nothing uses --topic-vectors; add --dense or --blend")
    # A search shows where its results have the query's words, and the query language selects documents by words.
    if pipeline.settings.get("dense") and not (reads_terms(stages) or use is SEARCH or options.syntax):
        for name in ("stop", "case", "stem", "numbers"):
            if getattr(options, name) not in (None, DEFAULTS[name]):
                raise UserError(f"{_flag(name)} has no part in --dense, which encodes a topic's text as it is")


@job()
def build_pipeline(
    given: Mapping[str, Any], use: Use = RUN, topics: Any = None, has_positions: bool = True
) -> Pipeline:
    """Check the user's settings, and return the stages that they stand for. This runs the user's files of stages."""
    given = {name: settle_value(value) for name, value in given.items()}
    _check_names(given, use)
    given = _with_preset(given, has_positions)
    if given.get("exclude_self") is None and is_path(topics):
        given["exclude_self"] = os.fspath(topics).startswith("irds:beir/")
    options = RunOptions(**_fields_for(RunOptions, given))
    is_usual = options.stages is None
    stages = _usual_stages(given) if is_usual else _listed_stages(given)
    if is_usual:
        settings = DEFAULTS | {name: value for stage in stages for name, value in changed_settings(stage).items()}
        settings |= {"model": None} if settings["dense"] else {}
    else:  # A default would replace what a listed stage says.
        settings = {name: value for name, value in given.items() if value is not None}
    settings |= {name: getattr(options, name) for name in _BY_OWNER[RunOptions]}
    for spelt in as_list(options.stage):
        insert_stage(stages, spelt, given.get("k") is not None)
    pipeline = Pipeline(add_implied_stages(stages, options.exclude_self), options, settings)
    plan_depths(pipeline.stages)
    if is_usual and settings["k"] is None and settings["rerank"] is None and options.stage is None:
        settings["k"] = USUAL_DEPTH
    _check_effects(pipeline, given, use, has_positions)
    return pipeline


def with_defaults(given: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """Give other defaults, such as a profile's, to the settings that the user leaves open."""
    return {**given, **{name: value for name, value in defaults.items() if given.get(name) is None}}


def _tables_in(value: Any, text_is_stage: bool) -> Iterator[dict[str, Any]]:
    if isinstance(value, list):
        yield from (table for item in value for table in _tables_in(item, text_is_stage))
        return
    name = value.get("stage") if isinstance(value, dict) else value if text_is_stage else None
    if isinstance(name, str) and not name.startswith(IN_PYTHON):
        yield (table := as_table(value))
        yield from (inner for key, item in table.items() for inner in _tables_in(item, key == "branches"))


def flat_settings(settings: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    """Yield the settings, and then the options of each stage that they list, as settings. No user's code is run.

    A listed stage also gives its name, under "stage".
    """
    yield {name: value for name, value in settings.items() if name not in ("stage", "stages")}
    for setting in ("stage", "stages", "rescore"):
        for table in _tables_in(plain(settings.get(setting)), setting != "rescore"):
            owner: Any = BUILT_IN.get(stage_name(table["stage"]))
            names = {declared.field: name for name, declared in _settings_of(owner or Stage).items()}
            yield {names.get(key, key): value for key, value in table.items() if owner or key == "stage"}
