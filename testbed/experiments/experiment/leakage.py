"""The judgments that tune or train a variant may overlap what it is scored on."""

from typing import Any

from testbed.api.index import Index
from testbed.engine.docnos import numbers_of
from testbed.formats.grades import Qrels
from testbed.formats.ids import topic_id
from testbed.pipeline.settings import build_pipeline
from testbed.pipeline.topics import read_batch


def judged_documents_in(qrels: Qrels, *indexes: Index) -> set[str]:
    """Return the judged docnos that all of these indexes hold."""
    docnos = list(dict.fromkeys(docno for judged in qrels.values() for docno in judged))
    for index in indexes:
        numbers = numbers_of(index.snapshot.corpus(), docnos).tolist()
        docnos = [docno for docno, number in zip(docnos, numbers, strict=True) if number >= 0]
    return set(docnos)


def read_texts(topics: Any, settings: dict[str, Any]) -> dict[str, str]:
    """Return the text that a run would search for each topic, without differences of case and spacing."""
    batch = read_batch(topics, build_pipeline(settings).options)
    return {
        topic_id(topic): " ".join(text.casefold().split())
        for topic, text in zip(batch.topics, batch.texts, strict=True)
    }


def find_shared_topics(
    scored: dict[str, str], scored_qrels: Qrels, tuning: dict[str, str], tuning_qrels: Qrels, searched: set[str]
) -> dict[str, str]:
    """Map each scored topic whose own judgments take part in the tuning to its id there.

    Two topics are the same if they have one text, or one id and a relevant document in common. Judgments matter only
    if they name one of the `searched` documents, so tuning on a separate training half shares no topic.
    """
    tuning = {topic: text for topic, text in tuning.items() if not searched.isdisjoint(tuning_qrels.get(topic, ()))}
    by_text = {text: topic for topic, text in reversed(tuning.items()) if text}
    shared = {}
    for topic, text in scored.items():
        if topic in tuning and (
            tuning[topic] == text or _relevant(tuning_qrels, topic) & _relevant(scored_qrels, topic)
        ):
            shared[topic] = topic
        elif text in by_text:
            shared[topic] = by_text[text]
    return shared


def _relevant(qrels: Qrels, topic: str) -> set[str]:
    return {docno for docno, grade in qrels.get(topic, {}).items() if grade > 0}
