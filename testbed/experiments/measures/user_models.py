"""ERR and RBP model a user who reads down the ranking. Each takes the grade at each rank.

ir_measures has ERR only through a Perl script that needs numeric topic ids and rounds its figures, and RBP only through
another package and with `rel` given. So they are computed here, and tests hold them equal to those.
"""

from collections.abc import Callable

ERR_TOP_GRADE = 4  # TREC's Web track fixed this for ERR, whatever the qrels hold.


def expected_reciprocal_rank(grades: list[int], level: int) -> float:
    """The user stops at grade g with probability (2**g - 1) / 16 (Chapelle, Metzler, Zhang and Grinspan, 2009)."""
    total, reaching = 0.0, 1.0
    for rank, grade in enumerate(grades, 1):
        if grade > 0:
            stopping = (2**grade - 1) / 2**ERR_TOP_GRADE
            total, reaching = total + reaching * stopping / rank, reaching * (1 - stopping)
    return total


def rank_biased_precision(grades: list[int], level: int, p: float) -> float:
    """The user goes on to the next rank with probability p (Moffat and Zobel, 2008)."""
    return (1 - p) * sum(p**passed for passed, grade in enumerate(grades) if grade >= level)


USER_MODELS: dict[str, Callable[..., float]] = {"ERR": expected_reciprocal_rank, "RBP": rank_biased_precision}
