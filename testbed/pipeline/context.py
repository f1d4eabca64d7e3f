"""Stages are prepared in a context, which binds them to an index."""

import weakref
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from testbed.engine.options import DocumentFilter, DocumentValues, Scoring
from testbed.engine.searcher import Searcher
from testbed.inputs import note_reads_of
from testbed.machine.world import world
from testbed.models.interface import Weighting
from testbed.models.registry import find_model
from testbed.pipeline.batch import TopicBatch
from testbed.pipeline.model_scores import model_scores
from testbed.pipeline.run_options import RunOptions
from testbed.pipeline.run_values import ValueMode, run_filter, run_values
from testbed.pipeline.spelling import as_list
from testbed.pipeline.stages.rescore import is_neural
from testbed.pipeline.stages.retrieve import Retrieve, retrieval_for
from testbed.query.analyzer import Analyzer, stop_words
from testbed.query.tree import IndexTerm
from testbed.reader.snapshot import Snapshot


class Context:
    """It holds a snapshot under a run's analysis, and what the run's stages have in common."""

    def __init__(self, snapshot: Snapshot, options: RunOptions, topics: list[str]) -> None:
        # A prepared pipeline is kept as long as its snapshot lives, so it must not keep that alive.
        self.snapshot: Snapshot = weakref.proxy(snapshot)
        self.options = options
        self.corpus = snapshot.corpus(options.case, options.stem)
        stop = world().on_root(lambda: stop_words(options.stop, options.decoding, self.corpus.analysis))
        self.analyzer = Analyzer(self.corpus.analysis, stop, bool(options.numbers), self.corpus.shard.has_positions)
        self.scorings: dict[int, tuple[Any, Scoring]] = {}  # Each Retrieve stage is here with its own, under its id.
        self.at_end: list[Callable[[], None]] = []  # These are called after the run's last batch.
        self.is_for_one_run = False
        self.value_mode = ValueMode()  # It is set before the values are first asked for.
        self._topics, self._is_shared = topics, world().size > 1
        self._features: dict[Any, tuple[Any, Callable[[TopicBatch], np.ndarray]]] = {}
        self._models: dict[Any, Weighting] = {}

    def topics(self) -> list[str]:
        """Return the ids of all the run's topics. Steps that were prepared with them serve no other run."""
        self.is_for_one_run = True
        return self._topics

    def forget_topics(self) -> None:
        del self._topics

    @cached_property
    def last_scoring(self) -> Scoring:
        """Each Retrieve stage sets this when it is prepared. An explanation takes its scores apart."""
        return Retrieve().scoring(self)

    @cached_property
    def whole(self) -> "Context":
        """This is the context of a rank that works alone, and so sees every document."""
        if not self._is_shared:
            return weakref.proxy(self)
        self._whole_snapshot = self.snapshot.whole or Snapshot(self.snapshot.state)
        whole = Context(self._whole_snapshot, replace(self.options, stop=None), [])
        whole.analyzer, whole.value_mode, whole._models = (
            self.analyzer,
            self.value_mode._replace(is_quiet=True),
            self._models,
        )
        return whole

    @cached_property
    def values(self) -> DocumentValues:
        return run_values(self.snapshot, self.options, self.value_mode)

    @cached_property
    def where(self) -> DocumentFilter | None:
        return run_filter(self.snapshot, self.values, self.options.where, self.value_mode)

    def analyze(self, text: str) -> list[IndexTerm]:
        return [IndexTerm(term) for term in self.analyzer.analyse([text]).kept if term]

    def model(self, given: Any) -> Weighting:
        """Return the model that a stage names. A user's file is run only once for all the stages."""
        if given not in self._models:
            self._models[given] = model = find_model(given)
            for part in () if model.fixed else model.parts.values():
                note_reads_of(part.__code__)
        return self._models[given]

    def features(self, models: Any) -> Callable[[TopicBatch], np.ndarray]:
        """Return a function that gives a row of scores for each of these models, for any batch's results."""
        models = as_list(models)
        key = tuple(model if isinstance(model, str) else id(model) for model in models)
        if key not in self._features:
            self._features[key] = models, self._make_scorer(models)
        return self._features[key][1]

    def _make_scorer(self, models: list[Any]) -> Callable[[TopicBatch], np.ndarray]:
        searchers = [Searcher(self.corpus, retrieval_for(one).scoring(self)) for one in models if not is_neural(one)]
        if len(searchers) == len(models):
            return partial(model_scores, searchers)
        from testbed.pipeline.neural_scores import neural_scorer

        neural = [neural_scorer(self, str(one)) if is_neural(one) else None for one in models]

        def score(batch: TopicBatch) -> np.ndarray:
            rows = iter(model_scores(searchers, batch))
            return np.array([own(batch) if own else next(rows) for own in neural])

        return score
