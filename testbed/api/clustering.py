"""Clustering a collection."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from testbed.errors import UserError
from testbed.formats.documents.fields import canonical, plain_name
from testbed.learning.clusters.classes import memberships
from testbed.learning.clusters.description import telling_terms
from testbed.learning.clusters.docno_order import docno_order
from testbed.learning.clusters.file import Cluster, Clusters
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

REST = "(rest)"  # the cluster of the documents that are in no other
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
    if options.field and (
        unused := [name for name in ("similarity", "clusters", "passes", "threshold") if renamed.get(name) is not None]
    ):
        raise UserError(f"--field groups by class alone, so leave out --{unused[0]}")
    return options


def _group_by_label(labels: np.ndarray, places: np.ndarray) -> dict[int, np.ndarray]:
    """Return each label's places in ascending order. The largest group is first; ties go by the first place."""
    order = np.lexsort((places, labels))
    different, firsts = np.unique(labels[order], return_index=True)
    groups = zip(different.tolist(), np.split(places[order], firsts[1:]), strict=False)
    return dict(sorted(groups, key=lambda group: (-len(group[1]), group[1][0])))


def cluster(snapshot: Snapshot, **given: Any) -> Clusters:
    options = _check_options(given)
    corpus = snapshot.corpus(options.case, options.stem)
    stop = world().on_root(lambda: stop_words(options.stop, options.decoding, corpus.analysis))
    if not snapshot.documents:
        raise UserError("the index has no documents to cluster")
    dictionary, by_docno = term_dictionary(corpus), docno_order(corpus)
    words = shared_words(dictionary, stop)
    if options.field:
        columns, members = memberships(dictionary, canonical(plain_name(options.field)))
        places = by_docno.places(members)
        groups = {
            dictionary.terms.at(label).decode(): group for label, group in _group_by_label(columns, places).items()
        }
    else:
        count = int(options.clusters or min(round(math.sqrt(snapshot.documents)), _MOST_CLUSTERS))
        labels = reallocate(
            dictionary, by_docno, words, options.similarity, count, int(options.passes), options.threshold
        )
        places = np.flatnonzero(labels >= 0)
        groups = {
            str(number): group for number, group in enumerate(_group_by_label(labels[places], places).values(), 1)
        }
    if len(rest := np.flatnonzero(np.bincount(places, minlength=len(by_docno.documents)) == 0)):
        groups[REST] = rest
    terms = telling_terms(
        dictionary, [by_docno.documents[group] for group in groups.values()], int(options.terms), words
    )
    docnos = ([docno.decode() for docno in by_docno.docnos.take(group).tolist()] for group in groups.values())
    return Clusters(list(map(Cluster, groups, terms, docnos)))
