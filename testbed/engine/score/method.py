"""All that the scorer needs but the queries: the bound model, the windows and the rule for frequencies."""

from testbed.engine.bound_model import BoundModel, bind
from testbed.engine.corpus import Corpus
from testbed.engine.options import Scoring
from testbed.engine.score.frequencies import Frequencies
from testbed.engine.score.main_field import NO_MAIN_FIELD, find_main_field
from testbed.engine.score.state import Method
from testbed.engine.score.windows import Windows
from testbed.machine.world import world
from testbed.models.interface import Weighting
from testbed.native.structs import Instance


class ScoringMethod:
    """A Method, for Python. All ranks make it together."""

    def __init__(self, corpus: Corpus, bound: BoundModel, scoring: Scoring) -> None:
        means = scoring.statistics.field_means if scoring.statistics else None
        frequencies = Frequencies(corpus, bound, scoring.position, scoring.field_weights, means)
        self.bound, self.proximity, self.all_count = bound, scoring.proximity, frequencies.all_count
        only_fields = not (scoring.counts_only or scoring.position or scoring.proximity)
        with world().local_section():
            self.windows = corpus.prepared("windows", lambda: Windows(corpus.shard, corpus.window_size))
            self.struct = Instance(
                Method,
                weight=bound.parts["weight"],
                bound=bound.parts[bound.screening_part],
                is_monotone=bound.is_monotone and "field_frequency" not in bound.parts,
                is_bounded=bound.is_bounded and (bound.factors is None or not scoring.needs_positions),
                is_positional=not scoring.counts_only,
                main_field=find_main_field(corpus, bound, frequencies, self.windows) if only_fields else NO_MAIN_FIELD,
                rule=frequencies.struct,
                windows=self.windows.array,
                window_count=len(self.windows.array),
                classes=self.windows.classes,
                finishing=self._finishing(corpus),
                docno_ranks=corpus.shard.docno_ranks,
            )
            if scoring.proximity:
                units = corpus.layout.boundaries(scoring.proximity.unit).struct
                self.struct.update(units=units, proximity_weight=scoring.proximity.weight)

    def _finishing(self, corpus: Corpus) -> Instance:
        columns = self.bound.scales, self.bound.addends, self.bound.factors
        # The result keeps the scales alive, so their id stays theirs.
        return corpus.prepared(("finishing", id(columns[0])), lambda: self.windows.finishing(*columns))


def scoring_method(corpus: Corpus, scoring: Scoring, model: Weighting) -> ScoringMethod:
    """Return the method for a model, which is the scoring's own or that with other parameters."""
    training = scoring.statistics
    bound = bind(corpus, model, (training or corpus).collection, scoring.doc_length, training and training.of_terms)
    if scoring.position or training or not model.fixed:
        return ScoringMethod(corpus, bound, scoring)
    key = bound, scoring.proximity, tuple(scoring.field_weights.items())
    return corpus.prepared(key, lambda: ScoringMethod(corpus, bound, scoring))
