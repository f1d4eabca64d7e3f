"""The first rank lists the sources, and tells each other rank of its own files alone."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, groupby, islice
from typing import Any, NamedTuple

from testbed.formats.datasets import is_dataset
from testbed.formats.documents.recognition import Samples, sample_folders
from testbed.formats.documents.sources import Share, SourceFile, list_files, refuse_pipes, shares_by_rank
from testbed.formats.frames import is_frame
from testbed.inputs import is_path
from testbed.machine.crew import SMALLEST_CREW
from testbed.machine.world import world


class Portion(NamedTuple):
    """The sources are cut into this many shares, and each rank reads one. Weak scaling uses this."""

    sources: Any
    shares: int


class Listing(NamedTuple):
    """A listing has consecutive files, from the number `first` on, and one rank's shares of them."""

    files: list[SourceFile]
    first: int = 0
    shares: list[Share] | None = None
    samples: Samples | None = None
    crew: range = range(0)  # This rank is one of these, who deal out its last file or a data set.


def _find_crews(by_rank: list[list[Share]]) -> dict[int, range]:
    """Return the crews by their files' numbers. A rank joins that of the file in which its stretch ends.

    The last of them deals, since it has no other file to read first.
    """
    ends = groupby(range(len(by_rank)), lambda rank: by_rank[rank][-1].number)
    crews = ((number, list(ranks)) for number, ranks in ends)
    return {number: range(ranks[-1], ranks[0] - 1, -1) for number, ranks in crews if len(ranks) >= SMALLEST_CREW}


def _list_for_ranks(paths: Any, count: int) -> Iterator[Listing]:
    """The first rank keeps every file, since it describes any place that a message names."""
    files = list_files(paths)
    refuse_pipes(files)
    samples, by_rank = sample_folders(files), list(shares_by_rank(files, range(world().size), count))
    crews = _find_crews(by_rank) if count == world().size and all(by_rank) else {}
    for rank, shares in enumerate(by_rank):
        shares = [share._replace(crew=crews.get(share.number, share.crew)) for share in shares]
        own, crew = [files[share.number] for share in shares], shares[-1].crew if shares else range(0)
        if rank == 0 or len(files) == 1:
            yield Listing(files, 0, shares, None, crew)
        else:
            yield Listing(
                own, shares[0].number if own else 0, shares, {one.folder: samples[one.folder] for one in own}, crew
            )


def list_once(sources: Any) -> Any:
    """Return this rank's listing in the place of paths, or else the same documents. All ranks call this."""
    ranks = world()
    given, count = sources if isinstance(sources, Portion) else (sources, 1)
    given = [given] if is_path(given) else given
    if ranks.size == 1 or not isinstance(given, Iterable) or isinstance(given, Mapping) or is_frame(given):
        return sources
    listings: list[Any] = [None] * ranks.size
    with ranks.local_section():
        first = list(islice(rest := iter(given), 1))
        given = chain(first, rest)
        # Only the first rank's paths count, since a set or a glob may have another order on each rank.
        if ranks.rank == 0 and first and is_path(first[0]) and not any(map(is_dataset, given := list(given))):
            listings = list(_list_for_ranks(given, max(count, ranks.size)))
    return ranks.exchange(listings)[0] or Portion(given, count)
