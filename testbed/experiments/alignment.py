"""Whether a run and its qrels speak of the same topics."""

from collections.abc import Collection, Iterator

from testbed.errors import UserError, some_of

_RENUMBER = "If the qrels number topics by position, as Cranfield's do, make the run with --renumber."


def mismatches(judged: Collection[str], searched: Collection[str], answered: Collection[str]) -> Iterator[str]:
    """Notes for the user. `answered` are the topics that are judged and have results."""
    unjudged = [topic for topic in searched if topic not in judged]
    absent = [topic for topic in judged if topic not in searched]
    if len(absent) == len(judged):
        raise UserError(
            f"the run and the qrels have no topic in common: the run has {some_of(searched, 4) or 'none'}, and the "
            f"qrels have {some_of(judged, 4) or 'none'}. Check that the files belong together. {_RENUMBER}"
        )
    if unjudged and absent:
        yield (
            f"the topic ids do not line up: only the run has {some_of(unjudged, 4)}, "
            f"and only the qrels have {some_of(absent, 4)}. {_RENUMBER}"
        )
    elif unjudged:
        yield f"topics with no judgments are left out: {some_of(unjudged)}"
    if unanswered := [topic for topic in judged if topic not in answered]:
        yield f"judged topics with no results count as zero: {some_of(unanswered)}"
