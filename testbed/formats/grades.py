"""The best grade of some qrels may be the highest or the lowest.

Nearly all judgments give the best documents the highest grade. Cranfield's give them 1, and the weakest 4. No grade is
ever reversed on a guess: qrels that could be Cranfield's are marked, and a measure that depends on the order asks.
"""

from testbed.errors import UserError

Qrels = dict[str, dict[str, int]]

_CRANFIELD_SCALE = frozenset([-1, 1, 2, 3, 4])
_CRANFIELD_SAMPLE = {"184": 2, "29": 2, "12": 3, "51": 3, "13": 4, "14": 4}  # These are from its first topic.


class Grades(dict[str, int]):
    """It holds one topic's grades by docno, with what is known of their direction.

    Each topic carries this, so that it survives when a program picks some topics or copies the outer mapping.
    """

    source = "the qrels"
    best: str | None = None  # None is doubt. With "lowest", the grades have been reversed already.


def mark(grades: dict[str, int], source: str, best: str | None) -> Grades:
    marked = Grades(grades)
    marked.source, marked.best = source, best
    return marked


def may_be_cranfield(qrels: Qrels, *, stored: bool, bare: bool) -> bool:
    """Tell whether the lowest grade could well be the best.

    Cranfield's own judgments are known in any form. Other stored qrels are in doubt if their grades lie in -1 and 1 to
    5, and they show two of three signs: its form of three bare columns, a -1, and a 4 or a 5. So TREC's, which have 0,
    and BEIR's, which have neither its form nor -1, are not. A program's own objects must have all of its five grades.
    """
    if _CRANFIELD_SAMPLE.items() <= qrels.get("1", {}).items():
        return True
    grades = _grades_in(qrels)
    if not stored:
        return grades == _CRANFIELD_SCALE
    if not grades <= _CRANFIELD_SCALE | {5} or len(grades - {-1}) < 2:
        return False
    return bare + (-1 in grades) + (max(grades) >= 4) >= 2


def settle(qrels: Qrels, source: str, best: str) -> Qrels:
    """Apply the user's answer. With "lowest", the top grade and 1 change places, so what is relevant stays so.

    Grades that were reversed before are left alone, because the answer describes the source that they came from.
    """
    top = max(_grades_in(qrels), default=0)
    settled: Qrels = {}
    for topic, judged in qrels.items():
        if isinstance(judged, Grades) and judged.best == "lowest":
            settled[topic] = judged
        elif best == "lowest":
            flipped = {docno: top + 1 - grade if grade > 0 else grade for docno, grade in judged.items()}
            settled[topic] = mark(flipped, source, best)
        else:
            settled[topic] = mark(judged, source, best)
    return settled


def describe_doubt(qrels: Qrels) -> str | None:
    """Return a sentence on the doubt, if any topic's grades are in doubt."""
    for judged in qrels.values():
        if isinstance(judged, Grades) and judged.best is None:
            return f"{judged.source}: the grades may run as Cranfield's do, where 1 is the best"
    return None


def require_direction(qrels: Qrels, dependent: str) -> None:
    """Refuse qrels in doubt. `dependent` names the measure or option that needs to know."""
    if doubt := describe_doubt(qrels):
        raise UserError(
            f"{doubt}, and {dependent} depends on that. Give --best-grade lowest if 1 is the best, or "
            "--best-grade highest if it is the weakest (best_grade in Python and in an experiment file)."
        )


def _grades_in(qrels: Qrels) -> set[int]:
    return set().union(*(judged.values() for judged in qrels.values()))
