"""Notes tell the user where a run and its qrels have different topics."""

from collections.abc import Collection, Iterator

from testbed.errors import some_of
from testbed.formats.alignment import describe_misnumbering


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
