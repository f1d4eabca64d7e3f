"""A method holds all that the scorer needs but the queries: the model, the windows, the filter and the rule for tf."""

from functools import partial

import numpy as np

from testbed.engine.bound_model import BoundModel, bind
from testbed.engine.corpus import Corpus
from testbed.engine.match.passages import NO_PASSAGES
from testbed.engine.options import DocumentFilter, Proximity, Scoring
from testbed.engine.score.frequencies import Frequencies
from testbed.engine.score.main_field import NO_MAIN_FIELD, find_main_field
from testbed.engine.score.nearness import nearness_by_gap
from testbed.engine.score.occurrences import OF_THE_QUERY, coordinates_read, hook_of_option, structure_for
from testbed.engine.score.priors import NO_PRIOR, prior_struct
from testbed.engine.score.state import ScorerSetup
from testbed.engine.score.windows import Windows
from testbed.machine.world import world
from testbed.models.interface import Weighting
from testbed.models.position import PROXIMITIES
from testbed.models.statistics import Place
from testbed.native.structs import Instance


class ScoringMethod:
    """It builds the ScorerSetup that the kernel reads. All ranks make it together."""

    def __init__(self, corpus: Corpus, bound: BoundModel, scoring: Scoring) -> None:
        rule = Frequencies(corpus, bound, scoring)
        self.bound, self.all_count, self._rule = bound, rule.all_count, rule  # The rule keeps its hooks' tables alive.
        # A joint method weighs a query's words together, so it needs to know which terms are words.
        has_joint_hook = bool("positions" in bound.parts or rule.coordinates & OF_THE_QUERY)
        self.is_joint = has_joint_hook or bool(scoring.proximity)
        with world().local_section():
            self.windows = windows = corpus.prepared("windows", lambda: Windows(corpus.shard, corpus.window_size))
            self.allowed, docno_ranks, bits = corpus.prepared(
                ("allowed", scoring.where), lambda: _allowed_documents(corpus, windows, scoring.where)
            )
            only_fields = not (scoring.counts_only or rule.hooks or self.is_joint or scoring.passages)
            self.struct = Instance(
                ScorerSetup,
                weight=bound.parts["weight"],
                bound=bound.parts[bound.screening_part],
                is_monotone=bound.is_monotone and "field_frequency" not in bound.parts,
                is_bounded=bound.is_bounded
                and rule.most < np.inf
                and (bound.factors is None or not scoring.needs_positions),
                is_weighted=corpus.shard.is_weighted,
                is_fractional=corpus.shard.is_fractional,
                is_positional=not scoring.counts_only,
                has_joint_hook=has_joint_hook,
                rule=rule.struct,
                main_field=find_main_field(corpus, bound, rule, windows) if only_fields else NO_MAIN_FIELD,
                windows=windows.array,
                window_count=len(windows.array),
                classes=windows.classes,
                finishing=self._finishing(corpus),
                prior=self._prior(corpus, scoring.where),
                passages=NO_PASSAGES,
                docno_ranks=docno_ranks,
                allowed=bits,
            )
            if scoring.proximity:
                self._add_proximity(corpus, scoring.proximity)
            if "positions" in bound.parts:
                self._add_positions_hook(corpus)
            if passages := bound.passages:
                sizes = passages.first[windows.array["high"]] - passages.first[windows.array["low"]]
                passages.struct.update(most_in_window=sizes.max(initial=0))
                self.struct.update(passages=passages.struct)

    def _finishing(self, corpus: Corpus) -> Instance:
        columns, has_classes = (self.bound.scales, self.bound.addends, self.bound.factors), not self.bound.passages
        # The result keeps the scales alive, so their id stays theirs.
        return corpus.prepared(("finishing", id(columns[0])), lambda: self.windows.finishing(*columns, has_classes))

    def _prior(self, corpus: Corpus, where: DocumentFilter | None) -> Instance:
        if (priors := self.bound.whole.priors) is None:
            return NO_PRIOR
        return corpus.prepared(("prior", id(priors), where), lambda: prior_struct(priors, self.allowed))

    def _add_proximity(self, corpus: Corpus, proximity: Proximity) -> None:
        function, coordinate = partial(PROXIMITIES[proximity.unit], doc=None), f"{proximity.unit}_terms"
        self.struct.update(
            has_proximity=True,
            proximity_weight=proximity.weight,
            near=hook_of_option(corpus, function, Place._fields.index(coordinate)).struct,
            units=corpus.layout.boundaries(proximity.unit).struct,
        )

    def _add_positions_hook(self, corpus: Corpus) -> None:
        parts, coordinates = self.bound.parts, coordinates_read(self.bound.loops["positions"].reads, "matches")
        self.struct.update(
            has_positions_hook=True,
            positions=parts["positions"],
            coordinates=coordinates,
            structure=structure_for(corpus.layout, coordinates),
            slots=corpus.layout.field_spans.first_slots,
            spans=corpus.layout.field_spans.struct,
            hook_limit=max(self.bound.model.limits.get("positions", 0.0), 0.0),
        )
        if "positions_bound" in parts:
            self.struct.update(has_hook_bound=True, hook_bound=parts["positions_bound"])
        if decay := self.bound.model.decay:
            self.struct.update(has_decay=True, nearness=nearness_by_gap(decay))


def _allowed_documents(corpus: Corpus, windows: Windows, where: DocumentFilter | None) -> tuple[np.ndarray, ...]:
    """Return which documents may be ranked: as bools, as places in docno order or -1, and as bits by window."""
    shard = corpus.shard
    allowed = shard.live & where.allowed if where else shard.live
    return allowed, np.where(allowed, shard.docno_ranks, -1) if where else shard.docno_ranks, windows.bits(allowed)


def scoring_method(corpus: Corpus, scoring: Scoring, model: Weighting) -> ScoringMethod:
    """Return the method for a model, which is the scoring's own or that with other parameters."""
    bound = bind(corpus, scoring, model)
    if scoring.position or scoring.statistics or not model.fixed:
        return ScoringMethod(corpus, bound, scoring)
    key = bound, scoring.proximity, tuple(scoring.field_weights.items()), scoring.where
    return corpus.prepared(key, lambda: ScoringMethod(corpus, bound, scoring))
