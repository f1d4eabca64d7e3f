"""Qrels are matched with the topics and the training documents."""

import numpy as np

from testbed.engine.corpus import Corpus
from testbed.engine.docnos import numbers_of
from testbed.errors import UserError, notes, some_of
from testbed.formats.grades import Qrels
from testbed.learning.routing.training import Topic
from testbed.machine.world import world
from testbed.query.tree import Query


def judged_topics(corpus: Corpus, queries: dict[str, Query], qrels: Qrels) -> list[Topic]:
    if not qrels.keys() & queries.keys():
        raise UserError(
            f"the qrels judge topics {some_of(qrels)}, and none of {some_of(queries)}. "
            "Give the qrels of these topics, or --renumber if they count the topics by position."
        )
    docnos = list(dict.fromkeys(docno for topic in queries for docno in qrels.get(topic, ())))
    numbers = dict(zip(docnos, numbers_of(corpus, docnos).tolist(), strict=True))
    topics = []
    for topic, query in queries.items():
        if query.select is not None:
            raise UserError(f"topic {topic}: a profile is a list of weighted terms, so it cannot have AND or NOT")
        rows = [(numbers[docno], grade > 0) for docno, grade in qrels.get(topic, {}).items() if numbers[docno] >= 0]
        documents, relevant = np.array(rows, np.int64).reshape(-1, 2).T
        topics.append(Topic(query.terms, documents[relevant == 1], documents[relevant == 0]))
    missing = [docno for docno in docnos if numbers[docno] < 0]
    if not any(len(topic.relevant) for topic in topics):
        lacking = f" (it lacks {some_of(missing, 3)})" if missing else ""
        raise UserError(f"the index has no document that the qrels call relevant{lacking}; give its own qrels")
    untaught = [name for name, topic in zip(queries, topics, strict=True) if not len(topic.relevant)]
    if missing and world().rank == 0:
        notes.warning(f"Left out {len(missing):,} judged documents that the index lacks: {some_of(missing, 3)}.")
    if untaught and world().rank == 0:
        notes.warning(f"No relevant training documents for topics {some_of(untaught)}: their own words are used.")
    return topics
