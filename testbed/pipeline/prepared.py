"""A pipeline is prepared for one snapshot. Settings that were seen before need no preparing."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from testbed.methods import recorded_name
from testbed.pipeline.batch import TopicBatch, flow_whole
from testbed.pipeline.context import Context
from testbed.pipeline.named_inputs import names_nothing
from testbed.pipeline.settings import Pipeline, Use, build_pipeline
from testbed.pipeline.spelling import PLAIN, plain
from testbed.pipeline.stage import prepare_steps
from testbed.pipeline.stages.retrieve import Retrieve
from testbed.reader.snapshot import Snapshot

_MOST_KEPT = 32


class Prepared:
    """Step i carries out stage i, for a run of these topics. All ranks make it together, and threads may share it."""

    def __init__(self, snapshot: Snapshot, pipeline: Pipeline, topics: list[str], start: int = 0) -> None:
        """With `start`, the earlier stages have been carried out already, and get no steps."""
        self.pipeline, self.options, self.is_kept = pipeline, pipeline.options, False
        self.context = Context(snapshot, pipeline.options, topics)
        self.steps = prepare_steps(pipeline.stages[start:], self.context)
        self.context.forget_topics()

    @cached_property
    def settings(self) -> dict[str, Any]:
        """These are the settings as a record has them. A model's name has the values of all its parameters."""
        settings = self.pipeline.settings
        if self.options.stages is None and not settings["dense"]:
            model = self.pipeline.last(Retrieve).scoring(self.context).model
            settings = settings | {"model": str(model) if isinstance(settings["model"], str) else recorded_name(model)}
        return plain(settings)

    def queries(self, batch: TopicBatch) -> TopicBatch:
        """Take topics through the stages that come before the first search."""
        stages = self.pipeline.stages
        return flow_whole(self.steps[: next(at for at, stage in enumerate(stages) if stage.ranks_documents)], batch)

    def answer(self, batch: TopicBatch) -> TopicBatch:
        """Take topics through every stage, and return them as one batch."""
        batch = flow_whole(self.steps, batch)
        self.finish()
        return batch

    def finish(self) -> None:
        for call in self.context.at_end:
            call()


def prepare(
    snapshot: Snapshot, given: Mapping[str, Any], use: Use, source: Any, read: Any
) -> tuple[Prepared, TopicBatch]:
    """Return the pipeline that the settings stand for, and the topics that `read(source, options)` gives.

    The pipeline is kept for the next call if its settings are plain values that name nothing that could change.
    """
    kinds = tuple(map(type, given.values()))  # Otherwise k=True would be taken for k=1.
    is_plain = PLAIN.issuperset(kinds)
    key = (
        (use.work, type(source) is str and source.startswith("irds:beir/"), kinds, *given.items()) if is_plain else None
    )
    kept = snapshot.pipelines
    if prepared := kept.get(key):
        return prepared, read(source, prepared.options)
    pipeline = build_pipeline(given, use, source, snapshot.shard.has_positions)
    batch = read(source, pipeline.options)
    prepared = Prepared(snapshot, pipeline, batch.topics)
    if is_plain and not prepared.context.is_for_one_run and names_nothing(pipeline.settings):
        if len(kept) >= _MOST_KEPT:
            kept.clear()
        kept[key], prepared.is_kept = prepared, True
    return prepared, batch
