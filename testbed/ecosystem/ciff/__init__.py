"""An index is exported to other engines in the Common Index File Format (Lin and others, SIGIR 2020)."""

from contextlib import ExitStack
from typing import Any, NamedTuple

from testbed.api.index import Index
from testbed.ecosystem.ciff import lists, messages, ranges
from testbed.errors import UserError
from testbed.formats.outputs import Output
from testbed.inputs import PathLike
from testbed.keywords import checks_keywords
from testbed.machine.parcels import send_items
from testbed.machine.progress import progress
from testbed.machine.world import world
from testbed.storage.string_owners import string_owners
from testbed.storage.strings import gather, union_of

_MOST_DOCUMENTS = (1 << 31) - 1
_BYTES_AT_ONCE = 1 << 20


class Exported(NamedTuple):
    terms: int
    documents: int


@checks_keywords
def export(index: Any, out: PathLike) -> Exported:
    """Write an Index, or the indexes at some paths, to FILE.ciff or FILE.ciff.gz. Under MPI all ranks call this."""
    snapshot, ranks = (index if isinstance(index, Index) else Index(index)).snapshot, world()
    shard, held = snapshot.shard, bytearray()
    if ranks.total(shard.size) > _MOST_DOCUMENTS:
        raise UserError(f"CIFF holds at most {_MOST_DOCUMENTS:,} documents; export a smaller index")
    if shard.is_fractional:
        raise UserError("CIFF holds only whole weights, and this index has fractions. Index rounded weights instead.")

    def write(content: bytes) -> None:
        """What a compressor makes may depend on the sizes of the writes, so those must not depend on the ranks."""
        held.extend(content)
        while len(held) >= _BYTES_AT_ONCE:
            stream.write(held[:_BYTES_AT_ONCE])
            del held[:_BYTES_AT_ONCE]

    with ExitStack() as opened:
        with ranks.local_section():
            stream: Any = None if ranks.rank else opened.enter_context(Output(out, compression_level=1).open())
            terms, df = lists.vocabulary(shard)
        count = ranks.total(union_of(send_items(string_owners(terms), lambda some: gather(terms, some)))[0].size)
        options = " ".join(f"--{name} {value}" for name, value in snapshot.analysis.options().items())
        description = f"cm5-testbed, {options}; every word is indexed, and lengths are exact"
        held += messages.header(count, snapshot.documents, int(snapshot.words), description)
        numbers, records = ranges.number_documents(shard, snapshot.documents)
        with progress("Exporting", " terms") as show:
            for encoded, done in ranges.encode_lists(shard, terms, df, numbers):
                ranks.collect(encoded, write)
                show(round(done * count), count)
        ranks.collect(records, write)
        with ranks.local_section(), opened:
            if ranks.rank == 0:
                stream.write(held)
    return Exported(count, snapshot.documents)
