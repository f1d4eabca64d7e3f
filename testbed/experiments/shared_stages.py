"""The runs of a sweep or an experiment often start with the same stages, and those are carried out once.

The runs form a prefix tree. A node keeps its batch where runs part ways, until the last of them has taken it.
"""

import dataclasses
import os
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from typing import Any

from testbed.learning.filters import cut
from testbed.machine.stopwatch import Stopwatch
from testbed.pipeline.batch import TopicBatch, flow_whole
from testbed.pipeline.context import Context
from testbed.pipeline.run_options import RunOptions
from testbed.pipeline.settings import Pipeline
from testbed.pipeline.spelling import PLAIN
from testbed.pipeline.stage import Stage, Step, plan_depths
from testbed.pipeline.stages.parse import Parse
from testbed.pipeline.stages.thesaurus_expansion import ThesaurusExpansion
from testbed.reader.snapshot import Snapshot

_MOST_COMPARED = 64  # A larger container, such as a run, is compared by identity.
_NOT_FOR_STAGES = ("stage", "stages", "preset", "exclude_self", "tag")  # No stage reads these.


def key_of(value: Any) -> Any:
    """Return a key that is equal only for values that mean the same. The value must outlive its key."""
    if type(value) in PLAIN:
        return type(value), value
    if isinstance(value, Stage):
        # A user's stage may keep what it was given in attributes that are not fields.
        state = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)} | vars(value)
        return type(value), *map(key_of, state.items())
    if isinstance(value, partial):
        return key_of((value.func, value.args, value.keywords))
    if type(value) in (dict, list, tuple) and len(value) <= _MOST_COMPARED:
        return type(value), *map(key_of, value.items() if type(value) is dict else value)
    return os.fspath(value) if isinstance(value, os.PathLike) else id(value)


def options_key(options: RunOptions) -> Hashable:
    """Return a key that is equal for options under which equal stages do the same work."""
    fields = (field.name for field in dataclasses.fields(options))
    return tuple(key_of(getattr(options, name)) for name in fields if name not in _NOT_FOR_STAGES)


@dataclasses.dataclass
class _Node:
    stage: Any  # A root has none, and its batch is the topics as they were read.
    depth: int = 0  # The most demanding run looks at this many of its results.
    waiting: int = 0  # This many runs have yet to pass through it.
    batch: TopicBatch | None = None
    children: dict[Hashable, "_Node"] = dataclasses.field(default_factory=dict)


class SharedStages:
    """Add every run first. Then call `resume` or `skip` once for each, on all ranks and in the same order."""

    def __init__(self) -> None:
        self._top = _Node(None)
        self._runs: dict[Hashable, tuple[Pipeline, list[_Node]]] = {}

    def add(self, run: Hashable, pipeline: Pipeline, origin: Hashable = None, count: int | None = None) -> None:
        """`origin` stands for the run's index and topics. With `count`, only so many of its stages are wanted."""
        path = [self._top.children.setdefault((origin, options_key(pipeline.options)), _Node(None))]
        depths = plan_depths(pipeline.stages)
        # Finding adjacent words for other runs does this one no harm, unless a thesaurus would notice them.
        ignores_pairs = not any(isinstance(stage, ThesaurusExpansion) for stage in pipeline.stages)
        for stage, entering, leaving in zip(pipeline.stages[:count], depths, depths[1:], strict=False):
            # A stage that is given the same results ranks them alike, however many are asked of it.
            usual = dataclasses.replace(stage, pairs=True) if isinstance(stage, Parse) and ignores_pairs else stage
            path.append(node := path[-1].children.setdefault((key_of(usual), entering), _Node(stage)))
            node.depth = max(node.depth, leaving)
            if isinstance(stage, Parse) and stage.pairs:
                node.stage = stage
        for node in path:
            node.waiting += 1
        self._runs[run] = pipeline, path

    def in_order(self) -> Iterator[Any]:
        """Yield the runs so that those with stages in common are neighbours, and few batches are kept at once."""
        firsts: dict[int, int] = {}
        places = {
            run: [firsts.setdefault(id(node), len(firsts)) for node in path] for run, (_, path) in self._runs.items()
        }
        return iter(sorted(places, key=places.__getitem__))

    def resume(
        self, run: Hashable, snapshot: Snapshot, read: Callable[[RunOptions], TopicBatch]
    ) -> tuple[int, TopicBatch]:
        """Carry out the stages that this run shares. Return their number, and the batch for its next stage."""
        pipeline, path = self._runs[run]
        done = max((at for at, node in enumerate(path) if node.batch is not None), default=0)
        batch = path[done].batch = (path[done].batch or read(pipeline.options))._replace(stopwatch=Stopwatch())
        for end in range(done + 1, len(path)):
            if path[end].waiting > (path[end + 1].waiting if end + 1 < len(path) else 1):
                context = Context(snapshot, pipeline.options, batch.topics)
                batch = path[end].batch = _carry_out(path[done + 1 : end + 1], context, batch)
                done = end
        self.skip(run)
        return done, _cut_to(plan_depths(pipeline.stages)[done], batch)

    def skip(self, run: Hashable) -> None:
        for node in self._runs[run][1]:
            node.waiting -= 1
            if not node.waiting:
                node.batch = None


def _cut_to(depth: int, batch: TopicBatch) -> TopicBatch:
    """Take away the results that were found only for other runs."""
    return batch.with_ranking(cut(batch.ranking, depth)) if depth and batch.ranking else batch


def _carry_out(nodes: list[_Node], context: Context, batch: TopicBatch) -> TopicBatch:
    steps = []
    for node in nodes:
        steps += [Step(partial(_cut_to, node.stage.depth_needed(node.depth))), node.stage.prepare(context, node.depth)]
    batch = flow_whole(steps, batch)
    for call in context.at_end:
        call()
    return batch
