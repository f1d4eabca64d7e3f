SCRIPT = """
import numpy as np
from testbed.machine import reduction
from testbed.machine.world import world

ranks, random = world(), np.random.default_rng(0)
for queries, k, most_bytes in (1, 1, 999), (3, 4, 999), (37, 20, 1 << 20), (9, 20, 1500):
    reduction._MOST_BYTES = most_bytes
    rows = random.integers(-2, 2, (queries, ranks.size, k, 3))
    rows[random.random(rows.shape[:3]) < 0.3, 0] = reduction.NO_RESULT
    mine = np.array([sorted(query[ranks.rank].tolist(), reverse=True) for query in rows])
    ranks.bytes_sent = 0
    reduction.reduce_top(mine)
    assert mine.tolist() == [sorted(query.reshape(-1, 3).tolist(), reverse=True)[:k] for query in rows]
    assert ranks.total(ranks.bytes_sent) == 2 * (ranks.size - 1) * mine.nbytes
"""


def test_ranks_beyond_a_power_of_two_and_fewer_queries_than_ranks(python):
    python("-c", SCRIPT, ranks=6)
