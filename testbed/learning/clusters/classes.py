"""Each word of one field names a class, and a document may be in several."""

import numpy as np

from testbed.engine.corpus import check_fields
from testbed.engine.match.matcher import Matcher
from testbed.learning.term_dictionary import TermDictionary
from testbed.machine.progress import progress
from testbed.machine.world import world
from testbed.query.tree import InField

_TERMS_AT_ONCE = 1 << 10


def memberships(dictionary: TermDictionary, field: str) -> tuple[list[str], np.ndarray, np.ndarray]:
    """Return the sorted classes of all ranks, and the class and the document of each membership on this rank."""
    corpus, shard, size = dictionary.corpus, dictionary.corpus.shard, dictionary.terms.size
    corpus.shard.require_positions("--field")
    check_fields(corpus, [field])
    columns, members = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
    with progress("Reading classes", " terms") as show, world().local_section():
        for first in range(0, size, _TERMS_AT_ONCE):
            terms = [term.decode() for term in dictionary.terms.between(first, first + _TERMS_AT_ONCE).tolist()]
            matcher = Matcher(corpus, terms)
            for column, term in enumerate(terms, first):
                if len(found := matcher.documents(InField((term,), field), matcher.everything)):
                    members.append(found[shard.live[found]].astype(np.int64))
                    columns.append(np.full(len(members[-1]), column))
            show(first + len(terms), size)
    used, classes = np.unique(np.concatenate(columns), return_inverse=True)
    own = dictionary.terms.take(used).decode()
    numbers = {name: number for number, name in enumerate(sorted(world().union(own)))}
    return list(numbers), np.array([numbers[name] for name in own], np.int64)[classes], np.concatenate(members)
