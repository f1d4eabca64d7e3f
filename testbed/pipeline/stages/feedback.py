"""Feedback makes new queries from a ranking."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from testbed.errors import UserError
from testbed.pipeline.function_options import bind_function, find_function
from testbed.pipeline.option import DATA, METHOD, option
from testbed.pipeline.stage import Stage, Step

if TYPE_CHECKING:
    from testbed.pipeline.batch import TopicBatch
    from testbed.pipeline.context import Context


@dataclass(frozen=True)
class Feedback(Stage):
    """Move each query toward its relevant documents: the top results, or those that `judgments` call relevant.

    `method` is a built-in one, or a user's `f(query, documents, docs=10)` that returns {term: weight}.
    """

    method: Any = option(
        "rocchio",
        METHOD,
        "Expand queries by rm3, rocchio, ide, ide-dec-hi, rsj, bo1, topical, file.py:function or none.",
        "NAME:KEY=VALUE",
        setting="feedback",
    )
    judgments: Any = option(
        None, DATA, "Use these judgments for feedback, instead of taking the top results as relevant.", "QRELS"
    )

    def _find_method(self) -> tuple[partial[Any], int, bool]:
        """Return the method with its parameters, how many results it is given, and whether it is the user's own."""
        from testbed.learning.feedback import find_method

        function, values = find_function(self.method, "--feedback")
        if function:
            method, docs = bind_function(function, values, "docs", 10, least=0)
        else:
            docs = (method := find_method(self.method)).keywords["docs"]
        if not docs and self.judgments is None:
            raise UserError("--feedback: docs=0 feeds back every judged document, so it needs --judgments")
        return method, docs, bool(function)

    @property
    def needs_ranking(self) -> bool:
        return self._find_method()[1] > 0

    @property
    def uses_pairs(self) -> bool:
        return self._find_method()[2]

    def depth_needed(self, depth: int) -> int:
        return max(depth, self._find_method()[1])

    def prepare(self, context: "Context", depth: int) -> Step:
        from testbed.learning.feedback.expansion import expand_queries
        from testbed.learning.feedback.judging import Judge, judged_by_topic
        from testbed.learning.filters import cut
        from testbed.pipeline.user_functions import expand_by_function

        (method, docs, is_users), options, judge = self._find_method(), context.options, None
        if self.judgments is not None:
            judge = Judge(context.corpus, self.judgments, context.topics(), options.decoding, options.renumber)
            context.at_end.append(judge.report)
            if not docs:
                judge.note_missing()

        def apply(batch: "TopicBatch") -> "TopicBatch":
            shown = judge.all_judged(batch.topics) if judge and not docs else cut(batch.ranking, docs)
            seen, relevant = judge.judge(batch.topics, shown) if judge else (shown, None)
            if is_users:
                return batch.with_queries(expand_by_function(context, batch, seen, relevant, method))
            judged = list(judged_by_topic(seen, relevant, batch.has_log_scores))
            return batch.with_queries(
                expand_queries(context.corpus, batch.queries, judged, method, context.analyzer.stop)
            )

        return Step(apply, phase="feedback")
