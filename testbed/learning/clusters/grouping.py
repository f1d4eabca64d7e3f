"""Documents are grouped by class or by similarity, and each group is then named and described."""

import numpy as np

from testbed.learning.clusters.classes import memberships
from testbed.learning.clusters.description import telling_terms
from testbed.learning.clusters.docno_order import DocnoOrder
from testbed.learning.clusters.file import Cluster, Clusters
from testbed.learning.term_dictionary import TermDictionary

Groups = dict[str, np.ndarray]  # Each group has its members' places in docno order.
REST = "(rest)"  # This cluster has the documents that are in no other.


def _group_by_label(labels: np.ndarray, places: np.ndarray) -> dict[int, np.ndarray]:
    """Return each label's places in ascending order. The largest group is first; ties go by the first place."""
    order = np.lexsort((places, labels))
    different, firsts = np.unique(labels[order], return_index=True)
    groups = zip(different.tolist(), np.split(places[order], firsts[1:]), strict=False)
    return dict(sorted(groups, key=lambda group: (-len(group[1]), group[1][0])))


def group_by_class(dictionary: TermDictionary, by_docno: DocnoOrder, field: str) -> Groups:
    columns, members = memberships(dictionary, field)
    groups = _group_by_label(columns, by_docno.places(members))
    return {dictionary.terms.at(column).decode(): group for column, group in groups.items()}


def number_groups(labels: np.ndarray) -> Groups:
    """Name the groups 1, 2, 3... by size, given each document's label or -1 for none."""
    places = np.flatnonzero(labels >= 0)
    return {str(number): group for number, group in enumerate(_group_by_label(labels[places], places).values(), 1)}


def make_clusters(
    dictionary: TermDictionary, by_docno: DocnoOrder, groups: Groups, terms: int, wanted: np.ndarray
) -> Clusters:
    grouped = np.concatenate([np.zeros(0, np.int64), *groups.values()])
    if len(rest := np.flatnonzero(np.bincount(grouped, minlength=len(by_docno.documents)) == 0)):
        groups = groups | {REST: rest}
    described = telling_terms(dictionary, [by_docno.documents[group] for group in groups.values()], terms, wanted)
    docnos = (by_docno.docnos.take(group).decode() for group in groups.values())
    return Clusters(list(map(Cluster, groups, described, docnos)))
