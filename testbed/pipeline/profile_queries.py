"""A run of routing profiles starts with this stage, in the place of Parse."""

from dataclasses import dataclass
from typing import Any

from testbed.engine.dense.mixed import search_mixed
from testbed.engine.match.checks import check_queries
from testbed.engine.options import Scoring
from testbed.errors import UserError, locate_errors, notes, some_of
from testbed.learning.routing import applying
from testbed.learning.routing.profiles import Profiles
from testbed.learning.routing.respelling import respell_profiles
from testbed.learning.routing.vectors import stack_vectors
from testbed.machine.world import world
from testbed.methods import IN_PYTHON
from testbed.pipeline.batch import TopicBatch
from testbed.pipeline.context import Context
from testbed.pipeline.query_rewriting import rewriting_of
from testbed.pipeline.scoring import find_passages
from testbed.pipeline.stage import Stage, Step
from testbed.pipeline.stages.retrieve import Retrieve
from testbed.query.tree import Node, spell
from testbed.text.analysis import Analysis


def _spell_for(profiles: Profiles, analysis: Analysis) -> Profiles:
    """Return the profiles with terms that an index of this analysis has."""
    alike = analysis.makes_terms_like(profiles.analysis)
    if profiles.analysis.legacy and not analysis.legacy:
        if not alike and world().rank == 0:
            notes.warning(
                f"{profiles.origin}: release 0.1.0 made the terms, before folding followed the language. "
                "They are folded now, but some stems may differ from the index's; train again to be sure."
            )
        return respell_profiles(profiles, analysis)
    if not alike:
        raise UserError(f"{profiles.origin}: the terms were made with {profiles.analysis}; train again for {analysis}")
    return profiles


def _family(model_name: str) -> str:
    """Return a model's own name, without its file or parameters."""
    return model_name.rpartition(".py:")[2].removeprefix(IN_PYTHON).partition(":")[0]


def settle_profiles(profiles: Profiles, analysis: Analysis, scoring: Scoring) -> Profiles:
    """Return the profiles as an index of this analysis spells them, if the model can score them."""
    profiles, model = _spell_for(profiles, analysis), scoring.model
    if "query_terms" in model.parts and model.name != _family(profiles.scoring["model"]):
        raise UserError(f"--model {model} chooses a query's terms, and a profile's are settled; train with it")
    uncounted = set[Node]().union(*(profile.terms for profile in profiles.values())).difference(profiles.statistics)
    if uncounted and world().rank == 0:
        in_order = (spell(node) for profile in profiles.values() for node in profile.terms if node in uncounted)
        notes.info(f"No training statistics, so taken as seen once: {some_of(dict.fromkeys(in_order))}")
    return profiles


@dataclass(frozen=True)
class ProfileQueries(Stage):
    """Give each topic its profile's terms, and make `retrieve` score them with the training statistics."""

    profiles: Profiles
    retrieve: Retrieve

    def prepare(self, context: Context, depth: int) -> Step:
        context.value_mode = context.value_mode._replace(is_routing=True)
        with locate_errors(f"applying {self.profiles.origin}"):
            scoring, passages = self.retrieve.scoring(context), find_passages(self.profiles.scoring.get("passages"))
        profiles, model = settle_profiles(self.profiles, context.corpus.analysis, scoring), scoring.model
        absent = applying.absent_fields(profiles, context.corpus)
        context.scorings[id(self.retrieve)] = (
            self.retrieve,
            scoring._replace(
                statistics=scoring.statistics or applying.training_statistics(profiles, scoring, passages, absent),
                field_weights={name: weight for name, weight in scoring.field_weights.items() if name not in absent},
            ),
        )
        queries = dict(zip(profiles, applying.as_queries(profiles, absent), strict=True))
        check_queries(context.corpus, list(queries.values()))

        def apply(batch: TopicBatch) -> TopicBatch:
            return batch._replace(queries=[queries[topic] for topic in batch.topics], rewritten_by=rewriting_of(model))

        return Step(apply)


@dataclass(frozen=True)
class RetrieveWithVectors(Retrieve):
    """Rank by the sum of the terms' score and the product of the profile's vector with the document's."""

    profiles: Any = None

    def prepare(self, context: Context, depth: int) -> Step:
        corpus, scoring, dense = context.corpus, self.scoring(context), context.snapshot.dense

        def apply(batch: TopicBatch) -> TopicBatch:
            vectors = stack_vectors([self.profiles[topic].vector for topic in batch.topics], dense.embedding.dimensions)
            return batch.with_ranking(search_mixed(corpus, scoring, dense.local_vectors, batch.queries, vectors, depth))

        return Step(apply, lambda batch: min(depth, int(corpus.collection.size) + 1), "score")
