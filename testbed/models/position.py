"""What an occurrence counts for, by the number of its paragraph. The title and the lead are paragraph 1."""

import math


def ip(paragraph: int, power: float = 1.0) -> float:
    """Inverse paragraph, as reconstructed from Masand and Stanfill (TREC-2, 1993)."""
    return paragraph**-power


def log(paragraph: int) -> float:
    return 1 / math.log2(1 + paragraph)


def decay(paragraph: int, rate: float = 0.8, floor: float = 0.1) -> float:
    return max(rate ** (paragraph - 1), floor)


def lead(paragraph: int, rest: float = 0.5) -> float:
    return 1.0 if paragraph == 1 else rest


POSITIONS = {"ip": ip, "log": log, "decay": decay, "lead": lead}
