"""Topics and their qrels must use the same ids."""

from collections.abc import Collection, Iterator

from testbed.errors import UserError, some_of

_RENUMBER = " If the qrels number topics by position, as Cranfield's do, make the run with --renumber."


def describe_misnumbering(judged: Collection[str], searched: Collection[str], renumbered: bool) -> str | None:
    """Return a warning if --renumber could put the ids right. No topic in common is an error."""
    unjudged = [topic for topic in searched if topic not in judged]
    absent = [topic for topic in judged if topic not in searched]
    could_help = not renumbered and all(str(position + 1) in judged for position in range(len(judged)))
    if len(absent) == len(judged):
        raise UserError(
            f"the run and the qrels have no topic in common: the run has {some_of(searched, 4) or 'none'}, and the "
            f"qrels have {some_of(judged, 4) or 'none'}. Check that the files belong together.{_RENUMBER * could_help}"
        )
    if unjudged and absent and could_help:
        return (
            f"the topic ids do not line up: only the run has {some_of(unjudged, 4)}, "
            f"and only the qrels have {some_of(absent, 4)}.{_RENUMBER}"
        )
    return None


def describe_mismatches(
    judged: Collection[str],
    searched: Collection[str],
    answered: Collection[str],
    renumbered: bool,
    is_filtering: bool = False,
) -> Iterator[str]:
    """Yield notes on the topics that one side lacks. `answered` are those that are judged and have results."""
    if warning := describe_misnumbering(judged, searched, renumbered):
        yield warning
    elif unjudged := [topic for topic in searched if topic not in judged]:
        yield f"topics with no judgments are left out: {some_of(unjudged)}"
    if unanswered := [topic for topic in judged if topic not in answered]:
        counted = "having nothing delivered" if is_filtering else "zero"
        yield f"judged topics with no results count as {counted}: {some_of(unanswered)}"
