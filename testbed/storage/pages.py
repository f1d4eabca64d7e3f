"""A kernel uses this test to keep to pages that have passed their checksums.

A kernel that meets another page marks it as wanted and leaves it unread. Its caller then verifies the wanted pages, and
calls it again.
"""

from testbed.native.buffers import Bytes, address_in
from testbed.native.jit import inline
from testbed.native.structs import Instance, Struct
from testbed.storage.container import Container


class Pages(Struct):
    first_address: int
    page_bits: int
    verified: Bytes  # These two have a flag for each page of the file.
    wanted: Bytes


def pages_of(container: Container) -> Instance:
    return Instance(
        Pages,
        first_address=container.first_page_address,
        page_bits=container.page_bytes.bit_length() - 1,
        verified=container.verified,
        wanted=container.wanted,
    )


@inline
def is_verified(pages: Pages, start: Bytes, size: int) -> bool:
    """Return whether these bytes of the file may be read. If not, mark the pages that they lack."""
    offset, verified = address_in(start) - pages.first_address, True
    for page in range(offset >> pages.page_bits, (offset + size - 1 >> pages.page_bits) + 1):
        if not pages.verified[page]:
            pages.wanted[page], verified = 1, False
    return verified
