"""The names of measures, as trec_eval's -m takes them: `map`, `P.5,10`, `ndcg_cut_10`, `all_trec`."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from testbed.errors import UserError, notes, some_of
from testbed.formats.grades import Qrels, require_direction

# In the order that trec_eval prints them. The last is ours.
FAMILIES = (
    *("runid", "num_q", "num_ret", "num_rel", "num_rel_ret", "map", "gm_map", "Rprec", "bpref", "recip_rank"),
    *("iprec_at_recall", "P", "recall", "infAP", "gm_bpref", "Rprec_mult", "utility", "11pt_avg", "binG", "G"),
    *("ndcg", "ndcg_rel", "Rndcg", "ndcg_cut", "map_cut", "relative_P", "success"),
    *("set_P", "set_relative_P", "set_recall", "set_map", "set_F", "num_nonrel_judged_ret", "fallout"),
)
_GROUPS = {
    "official": FAMILIES[: FAMILIES.index("P") + 1],
    "set": (*FAMILIES[:5], "utility", *(family for family in FAMILIES if family.startswith("set_"))),
    "all_trec": FAMILIES[:-1],
}

# These families give one measure for each parameter: a rank, or a fraction.
_RANKS = "5,10,15,20,30,100,200,500,1000"
AT_RANKS = dict.fromkeys(["P", "recall", "ndcg_cut", "map_cut", "relative_P"], _RANKS) | {"success": "1,5,10"}
_AT_FRACTIONS = {"iprec_at_recall": "0,.1,.2,.3,.4,.5,.6,.7,.8,.9,1", "Rprec_mult": ".2,.4,.6,.8,1,1.2,1.4,1.6,1.8,2"}
AT_CUTOFFS = AT_RANKS | _AT_FRACTIONS
GRADED = {"G", "ndcg", "ndcg_rel", "Rndcg", "ndcg_cut"}

# What may follow a family's name, and an example. The C code is not safe with anything else.
_NUMBER = r"(?:\d{1,6}(?:\.\d*)?|\.\d+)"
_GAIN = rf"\d{{1,4}}=-?{_NUMBER}"
_PARAMETERS = {
    **dict.fromkeys(GRADED, (rf"{_GAIN}(,{_GAIN})*", "1=1,2=3")),
    **dict.fromkeys(AT_RANKS, (r"[1-9]\d{0,8}(,[1-9]\d{0,8})*", "5,10")),
    **dict.fromkeys([*_AT_FRACTIONS, "11pt_avg"], (rf"{_NUMBER}(,{_NUMBER})*", "0.25,0.5")),
    "utility": (rf"(-?{_NUMBER},){{3}}0", "2,-1,0,0"),
    "set_F": (_NUMBER, "0.5"),
}
_USUAL_NAMES = {"ap": "map", "mrr": "recip_rank", "rr": "recip_rank", "r": "recall", "precision": "P"}


class Measure(NamedTuple):
    family: str
    parameter: str = ""

    @property
    def name(self) -> str:
        if self.family in _AT_FRACTIONS:
            return f"{self.family}_{float(self.parameter):.2f}"
        return f"{self.family}_{self.parameter}" if self.parameter else self.family


def parse_measures(asked: str | Iterable[str] | None) -> list[Measure]:
    """Return each measure once, in trec_eval's order. The default is its "official" set."""
    return sorted(_as_asked(asked), key=_order)


def averaged_measures(asked: str | Iterable[str]) -> list[Measure]:
    """Return the measures that are plain means over topics, as only they can be tested or split into folds."""
    measures = _as_asked(asked)
    others = [measure.name for measure in measures if measure.family.startswith(("runid", "num_", "gm_"))]
    if len(others) == len(measures):
        raise UserError(f"{some_of(others)}: not a mean over topics; choose a measure such as map or P.10")
    if others:
        notes.info(f"Left out, as they are not means over topics: {some_of(others)}")
    return [measure for measure in measures if measure.name not in others]


def check_direction(qrels: Qrels, measures: list[Measure], level: int) -> None:
    """Refuse to compute a figure that depends on which grade is best, if that is in doubt."""
    if graded := [measure.name for measure in measures if measure.family in GRADED]:
        require_direction(qrels, graded[0])
    if level > 1 and any(measure.family not in ("runid", "num_q", "num_ret") for measure in measures):
        require_direction(qrels, f"the relevance level {level}")


def _as_asked(asked: str | Iterable[str] | None) -> list[Measure]:
    is_one = isinstance(asked, str) or not isinstance(asked or (), Iterable)
    listed = str(asked) if is_one else " ".join(map(str, asked or ()))
    # A comma separates measures too, unless a parameter follows it.
    written = re.sub(r",(?=\s|[A-Za-z]|11pt)", " ", listed).split() or ["official"]
    measures = {
        measure.name: measure for word in written for name in _GROUPS.get(word, [word]) for measure in _parse(name)
    }
    return list(measures.values())


def _order(measure: Measure) -> tuple[int, float]:
    return FAMILIES.index(measure.family), float(measure.parameter) if measure.family in AT_CUTOFFS else 0


def _parse(written: str) -> list[Measure]:
    family, *rest = re.split(r"[._](?=[-.\d])", written, maxsplit=1)
    if family not in FAMILIES:
        raise _unknown(written)
    if rest:
        pattern, example = _PARAMETERS.get(family, ("(?!)", ""))
        if not re.fullmatch(pattern, rest[0], re.ASCII):
            form = f"takes parameters as in {family}.{example}" if example else "takes no parameters"
            hint = f"; for a cut-off use {family}_cut.{rest[0]}" if f"{family}_cut" in FAMILIES else ""
            raise UserError(f"measure {written!r}: {family} {form}{hint or '; -M limits the depth of every measure'}")
        if family == "11pt_avg" and len(set(map(float, rest[0].split(",")))) <= rest[0].count(","):
            raise UserError(f"measure {written!r}: a recall level comes twice; remove one")
    if family in AT_CUTOFFS:
        return [Measure(family, cutoff) for cutoff in (rest[0] if rest else AT_CUTOFFS[family]).split(",")]
    return [Measure(family, *rest)]


def _unknown(written: str) -> UserError:
    """Make an error that gives trec_eval's spelling of a name such as nDCG@10."""
    name, _, rank = written.lower().partition("@")
    family = ({family.lower(): family for family in FAMILIES} | _USUAL_NAMES).get(name)
    if family and rank:
        family = f"{family}_cut" if f"{family}_cut" in FAMILIES else family
        family = f"{family}.{rank}" if family in AT_RANKS else f"{family} with -M {rank}"
    remedy = f"write {family}" if family else f"choose among {', '.join([*_GROUPS, *FAMILIES])}"
    return UserError(f"unknown measure {written!r}; {remedy}")
