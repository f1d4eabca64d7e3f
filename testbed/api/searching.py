"""`Index.search` takes one query through a run's stages, and describes the results for a person."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from testbed.api.hits import Hit, Passage, Results
from testbed.engine.batch import Batch
from testbed.engine.docnos import local_numbers
from testbed.engine.excerpts import Excerpt, Excerpts
from testbed.engine.explanation import Explainer, Part, add_adjustment
from testbed.errors import UserError, some_of
from testbed.formats.files import Decoding
from testbed.formats.ids import list_docnos, topic_id
from testbed.formats.qrels import load_qrels
from testbed.formats.run_reader import load_run
from testbed.inputs import job
from testbed.machine.stopwatch import Stopwatch
from testbed.machine.world import world
from testbed.methods import parse_method
from testbed.pipeline.batch import TopicBatch
from testbed.pipeline.prepared import Prepared, prepare
from testbed.pipeline.settings import SEARCH, build_pipeline, flat_settings
from testbed.pipeline.stages.blend import Blend
from testbed.pipeline.stages.dense import Dense
from testbed.pipeline.topics import own_documents, with_given_vectors
from testbed.query.tree import label
from testbed.reader.snapshot import Snapshot
from testbed.reader.stored import from_owners, require_numbers, titles_and_fields


def _only_topic(settings: Mapping[str, Any]) -> str | None:
    """Return the one topic of the query's judgments or run, since a lone query has no id of its own."""
    for name, read in (("judgments", load_qrels), ("rerank", load_run)):
        for source in (flat[name] for flat in flat_settings(settings) if flat.get(name) is not None):
            if len(topics := list(read(source, Decoding.of(settings)))) != 1:
                raise UserError(f"say with --topic which topic this query is; there are {some_of(topics) or 'none'}")
            return topics[0]
    return None


def _with_marks(options: Mapping[str, Any], topic: str, marks: dict[str, int]) -> dict[str, Any]:
    if options.get("judgments") is not None:
        raise UserError("give either --judgments or documents of your own choice, not both")
    if options.get("feedback") in ("none", False):
        raise UserError("--feedback none would ignore the documents that you marked; leave it out")
    method = build_pipeline(options, SEARCH).settings.get("feedback") or "rocchio"
    # With docs=0 the marked documents are fed back, wherever they rank.
    if isinstance(method, str):
        parsed = parse_method(method, "--feedback")
        method = str(parsed._replace(values=parsed.values | {"docs": "0"}))
    else:
        method = partial(method, docs=0)
    return {**options, "feedback": method, "judgments": {topic: marks}}


@job()
def search(
    snapshot: Snapshot,
    text: str,
    options: Mapping[str, Any],
    *,
    like: Any = (),
    unlike: Any = (),
    topic: Any = None,
    explain: bool = False,
) -> Results:
    if not isinstance(text, str):
        raise UserError(f"a query is one string, not a {type(text).__name__}; `run` takes many")
    options = {"syntax": True, **options}
    marks = dict.fromkeys(list_docnos(like), 1) | dict.fromkeys(list_docnos(unlike), 0)
    if topic is None and not options.keys().isdisjoint(("judgments", "rerank", "stage", "stages")):
        settings = build_pipeline(options, SEARCH).settings
        topic = world().on_root(lambda: _only_topic(settings))
    if topic is None and options.get("exclude_self"):
        raise UserError("--exclude-self leaves out the document that has the topic's id; give that id with --topic")
    name = topic_id(topic) if topic is not None else "1" if marks else ""
    if marks:
        options = _with_marks(options, name, marks)
    batch = TopicBatch([name], [text], None, [topic], Stopwatch())
    prepared, batch = prepare(
        snapshot, options, SEARCH, None, lambda source, options: with_given_vectors(batch, options)
    )
    if marks:
        require_numbers(prepared.context.corpus, list(marks))
    return _describe(snapshot, prepared, prepared.answer(batch), explain)


def _count_matches(batch: Batch, explainer: Explainer, excluded: list[int]) -> int:
    """Count this rank's documents that the query matches, less any excluded one."""
    matched, where = batch.matched, batch.scoring.where
    return explainer.matches() - sum(
        document in matched.list_selected(0)
        if matched.selections
        else any(part.kind == "term" for part in explainer.parts(document))
        for document in excluded
        if where is None or where.allowed[document]
    )


def _count_allowed(batch: Batch, excluded: list[int]) -> int:
    """Count this rank's documents that a dense search ranks, which need have no word of the query."""
    allowed = batch.corpus.shard.live & (batch.scoring.where.allowed if batch.scoring.where else True)
    allowed[excluded] = False
    return int((allowed[batch.matched.list_selected(0)] if batch.matched.selections else allowed).sum())


def _describe(snapshot: Snapshot, prepared: Prepared, answered: TopicBatch, explain: bool) -> Results:
    corpus, [query], ranking = prepared.context.corpus, answered.queries, answered.ranking
    batch = Batch(corpus, [query], prepared.context.last_scoring, answered.stopwatch)
    explainer = Explainer(batch)
    searches = [stage for stage in prepared.pipeline.stages if stage.ranks_documents and not stage.needs_ranking]
    is_dense, products = isinstance(searches[-1], Dense), {}
    if is_dense and explain:
        scores = prepared.context.features("dense")(answered)[0].tolist()
        products = dict(zip((ranking.documents - corpus.shard.first).tolist(), scores, strict=True))

    def details(numbers: list[int]) -> Iterator[tuple[str, Excerpt | None, list[Part] | None, Passage | None]]:
        stored = dict(zip(numbers, titles_and_fields(snapshot, numbers), strict=True))
        texts = {number: fields for number, (_, fields) in stored.items() if fields}
        has_excerpts = texts and corpus.shard.has_positions
        excerpts = Excerpts(batch.matched.matcher, texts, explainer.importance()) if has_excerpts else None
        sentences = excerpts.best_sentences() if excerpts else {}
        labels = {str(node): label(node) for node in query.terms} if explain else {}
        for number, (title, _) in stored.items():
            parts = (
                None if not explain else [Part("dense", "", products[number])] if is_dense else explainer.parts(number)
            )
            parts = parts and [part._replace(term=labels.get(part.term, part.term)) for part in parts]
            passage = None
            if words := explainer.best_passage(number):
                excerpt = excerpts.passage(number, words) if excerpts and number in texts else None
                passage = Passage(words.start + 1, words.stop, excerpt)
            yield title, sentences.get(number), parts, passage

    found = from_owners(corpus, ranking.documents.tolist(), details)
    hits = [
        Hit(rank, docno, score, title, sentence, None if parts is None else add_adjustment(parts, score), passage)
        for rank, (docno, score, (title, sentence, parts, passage)) in enumerate(
            zip(ranking.docnos().decode(), ranking.scores.tolist(), found, strict=True), 1
        )
    ]
    own = own_documents(corpus, answered) if prepared.options.exclude_self else None
    with world().local_section():
        excluded = [] if own is None else local_numbers(batch.corpus, own).tolist()
        ranks_all = is_dense or any(isinstance(stage, Blend) and stage.is_on for stage in prepared.pipeline.stages)
        matches = _count_allowed(batch, excluded) if ranks_all else _count_matches(batch, explainer, excluded)
    return Results(hits, world().total(matches), str(query))
