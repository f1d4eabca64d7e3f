"""The first rank lists the sources, and tells each other rank of its own files alone."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from testbed.formats.datasets import is_dataset
from testbed.formats.documents.recognition import Samples, sample_folders
from testbed.formats.documents.sources import Share, SourceFile, list_files, refuse_pipes, shares_by_rank
from testbed.inputs import is_path
from testbed.machine.world import world


class Portion(NamedTuple):
    """The sources are cut into this many shares, and each rank reads one. Weak scaling grows its input so."""

    sources: Any
    shares: int


class Listing(NamedTuple):
    """It has consecutive files, from the number `first` on, and one rank's shares of them."""

    files: list[SourceFile]
    first: int = 0
    shares: list[Share] | None = None
    samples: Samples | None = None


def _list_for_ranks(paths: Any, count: int) -> Iterator[Listing]:
    """The first rank keeps every file, since it describes any place that a message names."""
    files = list_files(paths)
    refuse_pipes(files)
    samples = sample_folders(files)
    for rank, shares in enumerate(shares_by_rank(files, range(world().size), count)):
        own = [files[share.number] for share in shares]
        if rank == 0 or len(files) == 1:
            yield Listing(files, 0, shares)
        else:
            yield Listing(own, shares[0].number if own else 0, shares, {one.folder: samples[one.folder] for one in own})


def list_once(sources: Any) -> Any:
    """Return this rank's listing in the place of paths. Any other sources stay as they are. All ranks call this."""
    ranks = world()
    paths, count = sources if isinstance(sources, Portion) else (sources, 1)
    paths = [paths] if is_path(paths) else paths
    if ranks.size == 1 or not isinstance(paths, list | tuple) or not all(map(is_path, paths)):
        return sources
    if any(map(is_dataset, paths)):
        return sources
    with ranks.local_section():
        listings: list[Any] = (
            [None] * ranks.size if ranks.rank else list(_list_for_ranks(paths, max(count, ranks.size)))
        )
    return ranks.exchange(listings)[0]
