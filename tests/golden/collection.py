"""The made-up collection of the golden runs, with its topics, judgments and thesaurus.

Every choice comes from `random.Random.random`, whose sequence Python promises to keep, and from integer arithmetic.
So the text cannot change with the version of Python or of a library.
"""

import random
from bisect import bisect
from itertools import accumulate, product

SUBJECTS = 12
_COMMON = "the of and to in a is for that was which have".split()
_SYLLABLES = [consonant + vowel for consonant in "bdfkmpvz" for vowel in "aou"]
_ENDINGS = ["", "", "", "", "", "s", "ed", "ing"]

# The roots are in order of falling frequency. Their spelling avoids the exceptions that stemmer releases have added.
ROOTS = [first + second + last for last, first, second in product(["nk", "mp", "ft", "sk"], _SYLLABLES, _SYLLABLES)]
_ZIPF = list(accumulate(10**9 // (rank + 2) for rank in range(len(ROOTS))))

_FORMS = """
    {a} AND {b} | {a} OR {b} | {a} NOT {b} | NOT {a} | ({a} OR {b}) AND ({c} OR {d}) AND NOT {e}
    | ATLEAST/2({a} {b} {c} {d}) | "{a} {b}" | "{a} {b}" {c} {d} | "of the {a}" | "{a} {start}*"
    | {a} NEAR/5 {b} | {a} PRE/3 {b} | "{a} {b}" NEAR/9 {c} | ({a} OR {b}) NEAR/4 {c} NEAR/8 {d}
    | {a} /s {b} | {a} /p {b} | {a} /s {b} /p {c} | title:{a} | title:({a} {b}) summary:{c} | title:"{a} {b}"
    | {start}* | {start}* AND {c} | SYN({a} {b}) {c} | SYN("{a} {b}" {c})
    | {a}^2.5 {b} | ({a} {b})^2 {c}^0.5 | {a}^0 AND {b} | {a} {b}^-1 | ={a} ="{b} {c}"
"""


class Author:
    """Writes seeded text whose words follow Zipf's law, with some that belong to a subject."""

    def __init__(self, seed):
        self._random = random.Random(seed).random

    def below(self, limit):
        return int(self._random() * limit)

    def pick(self, choices):
        return choices[self.below(len(choices))]

    def word(self, subject):
        kind = self.below(100)
        if kind < 25:
            return self.pick(_COMMON)
        if kind < 27:
            return str(1990 + self.below(8))
        root = self.pick(roots_of(subject)) if kind < 42 else ROOTS[bisect(_ZIPF, self.below(_ZIPF[-1]))]
        return (root.title() if self.below(12) == 0 else root) + self.pick(_ENDINGS)

    def words(self, subject, count):
        return " ".join(self.word(subject) for _ in range(count))

    def sentence(self, subject):
        clauses = ", ".join(self.words(subject, 3 + self.below(7)) for _ in range(self.pick([1, 1, 2])))
        return clauses[0].upper() + clauses[1:] + self.pick("....?!")

    def paragraph(self, subject):
        return " ".join(self.sentence(subject) for _ in range(1 + self.below(3)))

    def document(self, docno, subject):
        kind = self.below(200)
        if kind < 50:  # Short documents of one length give many tied scores.
            return {"docno": docno, "text": self.words(subject, 6)}
        paragraphs = [self.paragraph(subject) for _ in range(60 if kind == 50 else 1 + self.below(4))]
        if kind == 51:  # One word's frequency passes what a byte can hold.
            paragraphs.append(" ".join([self.pick(roots_of(subject))] * (20 + self.below(400))))
        document = {"docno": docno, "title": self.words(subject, 2 + self.below(5)), "text": "\n\n".join(paragraphs)}
        return document | ({"summary": self.sentence(subject)} if kind % 4 == 0 else {})


def roots_of(subject):
    return ROOTS[40 + subject : 400 : SUBJECTS * 2]


def subject_of(docno):
    return int(docno.rpartition("-")[2]) % SUBJECTS


def documents(seed, count):
    """Return documents whose docnos are not in sorted order. Every 40th repeats the text of an earlier one."""
    author, made = Author(seed), []
    for number in range(count):
        docno = f"{author.pick(['AP', 'FT9', 'wsj'])}{seed}-{number}"
        is_copy = number % 40 == 39
        made.append(
            made[number - 3 * SUBJECTS] | {"docno": docno} if is_copy else author.document(docno, number % SUBJECTS)
        )
    return made


def topics():
    """Return a topic of 2 to 30 words for each subject, and five with extreme frequencies."""
    author = Author(100)
    lengths = [2, 3, 4, 8, 14, 30]
    texts = [f"{roots_of(each)[0]} {author.words(each, lengths[each % 6] - 1)}" for each in range(SUBJECTS)]
    texts += [
        ROOTS[0],
        ROOTS[-1],
        f"{ROOTS[0]} {ROOTS[1]} {ROOTS[0]} of the {ROOTS[2]}",
        f"which unseen {ROOTS[30]} 1993",
    ]
    texts += [f"{ROOTS[3].title()}s {ROOTS[900]}ing"]
    return {str(number): text for number, text in enumerate(texts, 1)}


def structured_topics():
    """Return topics that use every operator of the query language, on frequent words and on rarer ones."""
    texts = []
    for roots in (ROOTS[:5], roots_of(3)[:5]):
        words = dict(zip("abcde", roots, strict=True))
        texts += [form.strip().format(**words, start=roots[1][:3]) for form in _FORMS.split("|")]
    return {str(number): text for number, text in enumerate(texts, 1)}


def judgments(collection):
    """For each subject's topic, judge a third of its documents relevant and a few of the others not."""
    docnos = [document["docno"] for document in collection]
    return {
        str(subject + 1): {
            docno: int(subject_of(docno) == subject)
            for number, docno in enumerate(docnos)
            if number % 37 < (12 if subject_of(docno) == subject else 1)
        }
        for subject in range(SUBJECTS)
    }


def thesaurus():
    """Return a table that links each subject's first word to others, by every relation and at two depths."""
    rows = []
    for subject in range(SUBJECTS):
        first, *others = roots_of(subject)
        rows += [
            f"{first}\tUF\t{others[0]}",
            f"{first}\tNT\t{others[1]} {others[2]}",
            f"{first}\tRT\t{others[3]}\t0.25",
        ]
        rows += [f"{first}\tBT\t{others[4]}", f"{others[4]}\tBT\t{others[5]}\t0.75"]
    return "".join(f"{row}\n" for row in rows)
