import pytest

from testbed.machine.team import Team

CHECK = """
import operator
import numpy as np
from testbed.errors import UserError
from testbed.machine import mpi_world
from testbed.machine.world import world

ranks = world()
rank, size, steps = ranks.rank, ranks.size, ranks.size.bit_length()
mpi_world._MOST_BYTES = 5000  # This stands for 1 GiB, so that long messages go in pieces.
before = np.array([ranks.bytes_sent - ranks.bytes_received, ranks.messages_sent - ranks.messages_received])

assert ranks.reduce(str(rank), operator.add) == "".join(map(str, range(size)))
assert ranks.least([rank + 9, -rank], 2) == [1 - size, 2 - size] and ranks.least([]) == []
assert ranks.union([rank % 2]) == {0, 1} and ranks.total(rank) == sum(range(size))
assert ranks.gather(rank) == ([] if rank else list(range(size)))
for length in range(4975, 4990):  # One of these pickles fills a piece exactly.
    assert ranks.broadcast(bytes([rank]) * length) == bytes(length)
for length in 0, 1, 5001:
    cells = np.arange(2 * length).reshape(2, length).T
    assert np.array_equal(ranks.sum(cells * rank), cells * sum(range(size)))
    assert np.array_equal(ranks.maximum(cells * 0.5 - rank), cells * 0.5)
parcel = lambda sender, to: [None, (sender, to), bytes([sender, to]) * 6000][(sender + to**2) % 3]
assert ranks.exchange([parcel(rank, other) for other in range(size)]) == [parcel(other, rank) for other in range(size)]

sent = ranks.messages_sent
assert ranks.exchange([rank] * size) == list(range(size)) and ranks.messages_sent - sent <= steps

for failing in [size - 1], range(1, size):
    sent = ranks.messages_sent
    try:
        with ranks.local_section():
            if rank in failing:
                raise UserError(str(rank))
            while rank == 3:  # The news must pass through ranks that have finished.
                ranks.stop_if_another_failed()
    except UserError as error:
        assert str(error) == str(failing[0])
    else:
        raise AssertionError
    assert ranks.kept is not None or ranks.total(ranks.messages_sent - sent) <= 2 * size + size * steps

after = np.array([ranks.bytes_sent - ranks.bytes_received, ranks.messages_sent - ranks.messages_received])
assert ranks.bytes_sent and ranks.sum(after - before).tolist() == [0, 0]
"""


def test_every_collective_under_mpi_and_all_that_is_sent_is_received(python):
    python("-c", CHECK, ranks=6)


@pytest.mark.parametrize("size", [2, 5])
def test_every_collective_over_sockets(size):
    team = Team(size)
    team.call(dict, exec, CHECK, {})
    team.close()
