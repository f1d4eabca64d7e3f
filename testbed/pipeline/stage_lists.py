"""A list of stages is edited here, and is given the stages that its others imply."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from testbed.errors import UserError
from testbed.methods import unknown
from testbed.pipeline.spelling import PLACES, as_table, make_stage, name_of
from testbed.pipeline.stage import EVERY, Stage, check_order, stage_name
from testbed.pipeline.stages.blend import Blend
from testbed.pipeline.stages.cluster_search import ClusterSearch
from testbed.pipeline.stages.cut import Cut
from testbed.pipeline.stages.dense import Dense
from testbed.pipeline.stages.exclude import Exclude
from testbed.pipeline.stages.feedback import Feedback
from testbed.pipeline.stages.fuse import Fuse
from testbed.pipeline.stages.model_terms import ModelTerms
from testbed.pipeline.stages.rerank import Rerank
from testbed.pipeline.stages.rescore import Rescore
from testbed.pipeline.stages.retrieve import Retrieve
from testbed.pipeline.stages.smooth import Smooth
from testbed.pipeline.stages.stored_run import StoredRun
from testbed.pipeline.stages.term_threshold import TermThreshold
from testbed.pipeline.stages.threshold import Threshold

_IGNORE_QUERIES = (Blend, Cut, Dense, Exclude, Smooth, StoredRun, Threshold)


def walk_stages(stages: Sequence[Stage]) -> Iterator[Stage]:
    """Yield the stages, with those of its branches in the place of each Fuse."""
    for stage in stages:
        yield from walk_stages(sum(stage.branches, ())) if isinstance(stage, Fuse) else [stage]


def replace_fields(owner: type[Stage], values: Mapping[str, Any], stages: Sequence[Stage]) -> list[Stage]:
    change = partial(replace_fields, owner, values)
    return [dataclasses.replace(one, **values) if type(one) is owner else one.with_branches(change) for one in stages]


def remove_stages(owner: type[Stage], stages: Sequence[Stage]) -> list[Stage]:
    """Take out the stages of one kind, and those whose results only they used."""
    kept, depth = list[Stage](), EVERY
    for stage in reversed(stages):
        if type(stage) is not owner and (depth or not stage.ranks_documents):
            kept.insert(0, stage.with_branches(partial(remove_stages, owner)))
            depth = kept[0].depth_needed(depth)
    return kept


def insert_stage(stages: list[Stage], spelt: Any, cuts: int) -> None:
    """Add a stage where it says, or else after the others of its kind. The last `cuts` stages stay last."""
    stage = make_stage(spelt, PLACES)
    places = {} if isinstance(spelt, Stage) else {key: value for key, value in as_table(spelt).items() if key in PLACES}
    if len(places) > 1:
        raise UserError(f"--stage {name_of(spelt)}: give either before or after")
    first_search = next((at for at, other in enumerate(stages) if other.ranks_documents), len(stages))
    place = len(stages) - cuts if stage.ranks_documents or stage.needs_ranking else first_search
    for key, name in places.items():
        if not (found := [at for at, other in enumerate(stages) if stage_name(other) == stage_name(str(name))]):
            raise unknown(f"--stage {key}", name, dict.fromkeys(map(stage_name, stages)))
        place = max(found[-1] + (key == "after"), 1)
    stages.insert(place, stage)


def _exclude_self(stages: Sequence[Stage]) -> list[Stage]:
    """Drop a topic's own document straight after each search, so that no other stage sees it."""
    changed: list[Stage] = []
    for stage in stages:
        is_search = isinstance(stage, Retrieve | Dense | StoredRun)
        changed += [stage, Exclude()] if is_search else [stage.with_branches(_exclude_self)]
    return changed


def _threshold_before_feedback(stages: Sequence[Stage]) -> list[Stage]:
    """A threshold is on the scale of a topic's counts. After feedback has made small weights, it would drop all."""
    at = next((at for at, stage in enumerate(stages) if isinstance(stage, Feedback)), len(stages))
    before, after = [stage.with_branches(_threshold_before_feedback) for stage in stages[:at]], list(stages[at:])
    if any(isinstance(one, Rescore) and one.retrieval and one.retrieval.threshold for one in walk_stages(after)):
        raise UserError(
            "--rescore: a threshold is for a topic's own counts, and feedback has replaced those by weights; "
            "give it as --threshold, which drops terms before the feedback"
        )
    searches = [stage for stage in walk_stages(after) if isinstance(stage, Retrieve)]
    if len(thresholds := {search.threshold for search in searches}) > 1:
        raise UserError("a threshold drops terms before Feedback, so give every Retrieve after that the same one")
    if (threshold := next(iter(thresholds), None)) is None:
        return before + after
    return [
        *before,
        TermThreshold(threshold, searches[0].idf_from),
        *replace_fields(Retrieve, {"threshold": None}, after),
    ]


def reads_terms(stages: Sequence[Stage]) -> bool:
    """Return whether the words of the queries or of the documents have a part in the results."""
    return any(isinstance(stage, Smooth) or not isinstance(stage, _IGNORE_QUERIES) for stage in walk_stages(stages))


def reads_pairs(stages: Sequence[Stage]) -> bool:
    """Return whether a stage may read the queries' pairs of words. Unlike `uses_pairs`, this runs a model's file."""
    from testbed.models.registry import find_model

    scorers = ((stage.retrieval or stage) if isinstance(stage, Rescore) else stage for stage in walk_stages(stages))
    return any(
        "query_terms" in find_model(one.model).parts if isinstance(one, Retrieve | ModelTerms) else one.uses_pairs
        for one in scorers
    )


def _check_queries_are_used(stages: Sequence[Stage]) -> None:
    """Only a search heeds a restriction to some documents, but a rescoring reads a query's terms too."""
    for at, stage in enumerate(stages):
        for branch in stage.branches if isinstance(stage, Fuse) else ():
            _check_queries_are_used(branch)
        later = list(walk_stages(stages[at + 1 :]))
        if isinstance(stage, Rerank | ClusterSearch):
            is_used = any(isinstance(other, Retrieve | Dense) for other in later)
        else:
            is_used = any(not isinstance(other, _IGNORE_QUERIES) for other in later)
        if not stage.ranks_documents and not is_used:
            raise UserError(f"nothing uses the queries of {type(stage).__name__}; put it before a Retrieve stage")


def add_implied_stages(stages: list[Stage], exclude_self: bool) -> tuple[Stage, ...]:
    """Check the order, and add the stages that the user need not list, such as the last Cut."""
    parse, *rest = stages
    check_order(rest[:-1] if len(rest) > 1 and isinstance(rest[-1], Cut) else rest)
    _check_queries_are_used(rest)
    rest = _threshold_before_feedback(rest)
    last_search = max(at for at, stage in enumerate(rest) if stage.ranks_documents and not stage.needs_ranking)
    keeps_all = isinstance(rest[last_search], StoredRun) or Rerank in map(type, rest[:last_search])
    if Cut not in map(type, rest[last_search:]) and not keeps_all:
        rest.append(Cut())
    # The first search's model chooses its terms before any stage adds others.
    first = next((stage for stage in rest if stage.ranks_documents), None)
    if isinstance(first, Retrieve) and first.uses_pairs and ModelTerms not in map(type, rest):
        rest.insert(0, ModelTerms(first.model))
    parse = dataclasses.replace(parse, pairs=any(stage.uses_pairs for stage in rest))  # type: ignore[call-arg]
    return parse, *(_exclude_self(rest) if exclude_self else rest)
