"""`Index.cluster` checks its options and groups the collection's documents."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from testbed.errors import UserError
from testbed.formats.documents.fields import canonical, plain_name
from testbed.learning.clusters.docno_order import docno_order
from testbed.learning.clusters.file import Clusters
from testbed.learning.clusters.grouping import group_by_class, make_clusters, number_groups
from testbed.learning.clusters.reallocation import reallocate
from testbed.learning.signatures import shared_words
from testbed.learning.similarity import MEASURES
from testbed.learning.term_dictionary import term_dictionary
from testbed.machine.world import world
from testbed.methods import unknown
from testbed.pipeline.option import TEXT, number, option, options_of, whole_number
from testbed.pipeline.run_options import WordOptions
from testbed.query.analyzer import stop_words
from testbed.reader.snapshot import Snapshot

_OTHER_NAMES = {"k": "clusters", "measure": "similarity"}
_MOST_CLUSTERS = 20_000


@dataclass(frozen=True)
class ClusterOptions(WordOptions):
    similarity: str = option("cosine", TEXT)
    clusters: int | None = option(None, whole_number(1, _MOST_CLUSTERS))
    passes: int = option(10, whole_number(1, 1000))
    threshold: float = option(0.0, number(0, 1, "a similarity from 0 to 1"))
    field: str | None = option(None, TEXT)
    terms: int = option(10, whole_number(0, 1000))


def _check_options(given: Mapping[str, Any]) -> ClusterOptions:
    renamed = {_OTHER_NAMES.get(name, name): value for name, value in given.items()}
    if strangers := [name for name in renamed if name not in options_of(ClusterOptions)]:
        raise unknown("cluster", strangers[0], options_of(ClusterOptions))
    if twice := [name for name, usual in _OTHER_NAMES.items() if {name, usual} <= given.keys()]:
        raise UserError(f"{twice[0]} is another name for {_OTHER_NAMES[twice[0]]}; give only one of them")
    options = ClusterOptions(**{name: value for name, value in renamed.items() if value is not None or name == "stop"})
    if options.similarity not in MEASURES:
        raise unknown("--similarity", options.similarity, MEASURES)
    unused = [name for name in ("similarity", "clusters", "passes", "threshold") if renamed.get(name) is not None]
    if options.field and unused:
        raise UserError(f"--field groups by class alone, so leave out --{unused[0]}")
    return options


def cluster(snapshot: Snapshot, **given: Any) -> Clusters:
    options = _check_options(given)
    corpus = snapshot.corpus(options.case, options.stem)
    stop = world().on_root(lambda: stop_words(options.stop, options.decoding, corpus.analysis))
    if not snapshot.documents:
        raise UserError("the index has no documents to cluster")
    dictionary, by_docno = term_dictionary(corpus), docno_order(corpus)
    words = shared_words(dictionary, stop)
    if options.field:
        groups = group_by_class(dictionary, by_docno, canonical(plain_name(options.field)))
    else:
        count = options.clusters or min(round(math.sqrt(snapshot.documents)), _MOST_CLUSTERS)
        labels = reallocate(dictionary, by_docno, words, options.similarity, count, options.passes, options.threshold)
        groups = number_groups(labels)
    return make_clusters(dictionary, by_docno, groups, options.terms, words)
