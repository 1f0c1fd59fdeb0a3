"""Reads an English question into the parts that its answer depends on."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from prefixwatch.client.responses import english

_TOKEN = re.compile(
    r"""(?<!\w) (?: --?\w+ | (?:/[\w.-]*\w)+ )        # an option, a negative number or a path
    | \d+! | \w+ (?: [.,@:/-]\w*\d\w* | [.@]\w+ )* [+#]*  # a word, a number or an id
    | (?<=\d\s)-(?=\s\d) | [^\w\s.,!?;:'"()-]          # a symbol""",
    re.VERBOSE,
)
_NAME = re.compile(r"(?<=[\w,] )[A-Z]\w*|\b[A-Z]{2,}\b")
_PLURAL_INITIALS = re.compile(r"(?<=[A-Z]{2})s\b")
_QUOTED = re.compile(r"[\"`]([^\"`]+)[\"`]")
_KINDS = {kind: re.compile(pattern) for kind, pattern in english.KINDS.items()}
_ENDINGS = tuple(
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?<=\w\w)(ie[sd]|ication)$", "y"),
        (r"(?<=\w[^su])s$", ""),
        (r"(?<=\w\w\w)ation$", "ate"),
        (r"(?<=\w\w\w)(ment|ally|ly)$", ""),
        (r"(?<=\w[^e])ed$|(?<=\w\w\w)ing$", ""),
        (r"(?<=\w\w\w)e$", ""),
        (r"(?<=\w\w\w)is$", "iz"),
        (r"(?<=\w\w)([b-df-hj-np-tv-z])\1$", r"\1"),
    )
)


@lru_cache(maxsize=65_536)
def stem(word: str) -> str:
    word = english.IRREGULAR.get(word, word)
    for ending, replacement in _ENDINGS:
        word = ending.sub(replacement, word)
    return word


_MEANING = {stem(word): stem(group[0]) for group in english.SYNONYMS for word in group}
_MEANING |= {stem(word): digits for word, digits in english.NUMBERS.items()}
_BEFORE_VERB = english.PASSIVE | {"have", "had", "just"}
_COURTESIES = frozenset(map(stem, english.COURTESIES))


def meaning(stemmed: str) -> str:
    return _MEANING.get(stemmed, stemmed)


@dataclass(frozen=True, slots=True)
class Question:
    words: tuple[str, ...]
    stems: frozenset[str]
    order: tuple[str, ...]
    """Every word by its meaning."""
    content: tuple[str, ...]
    """The words that say what it is about, by their meaning."""
    exact: tuple[str, ...]
    names: frozenset[str]
    negated: tuple[str, ...]
    """The first word of content after each negation."""
    asks: frozenset[str]
    roles: frozenset[tuple[str, str, str]]
    """A word, a kind of role, and which of that kind it has."""
    placed: frozenset[str]
    """The words of content that follow a preposition."""
    acts: frozenset[str]
    """What the asker would do: the words after "I" and "to"."""


@lru_cache(maxsize=4096)
def read_question(text: str) -> Question:
    text = unicodedata.normalize("NFC", text).replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    plain = re.sub(r"[a-z]+(?:'[a-z]+)?", _spelt_out, text.lower())
    plain = re.sub(f"{english.HEDGES}|{english.PADDING}", "", plain).strip()
    plain = re.sub(english.OBLIGATION, "need to", plain)
    words = _TOKEN.findall(re.sub(english.PRONOUN_ONE, r"\1", plain))
    order = [meaning(stem(word)) for word in words]
    capitals = () if text.isupper() else _NAME.findall(_PLURAL_INITIALS.sub("", text))
    names = frozenset(map(str.lower, capitals)) - english.NEVER_NAMES
    content, negated, roles, placed = [], [], set(), set()
    before: list[str] = []
    for word, sense, following in zip(words, order, [*words[1:], ""], strict=False):
        # "Is the light on?", "It is yet to come."
        is_state = (word, following) in (("on", ""), ("yet", "to"))
        is_small = word in english.GRAMMAR or word in english.NEGATIONS or stem(word) in _COURTESIES
        if is_small and not is_state and word not in names:
            before.append(word)
            continue
        content.append(sense)
        negated += [sense] * len(english.NEGATIONS.intersection(before))
        roles |= {(sense, *role) for role in _roles(before, word, following)}
        if english.PLACES.intersection(before):
            placed.add(sense)
        before = []
    return Question(
        words=tuple(words),
        stems=frozenset(map(stem, words)),
        order=tuple(order),
        content=tuple(content),
        exact=(*filter(None, map(_exact, ["", *words], words)), *_QUOTED.findall(text)),
        names=names,
        negated=(*negated, *[""] * len(english.NEGATIONS.intersection(before))),
        asks=frozenset(kind for kind, pattern in _KINDS.items() if pattern.search(plain)),
        roles=frozenset(roles),
        placed=frozenset(placed),
        acts=frozenset(y for x, y in pairwise(order) if x in ("i", "we", "to")),
    )


def is_english(text: str) -> bool:
    words = read_question(text).words
    is_latin = all(ord(letter) < 0x250 for word in words for letter in word if letter.isalpha())
    is_told = english.TELLTALES.intersection(words) or len(english.GRAMMAR.intersection(words)) > 2
    return is_latin and bool(is_told)


def _roles(before: list[str], word: str, following: str) -> Iterator[tuple[str, str]]:
    """From the small words that lead up to a word of content, and the word after it."""
    for table in (english.ROLES, english.RELATIONS):
        yield from (table[each] for each in before if each in table)
    if following in english.OBJECTS:
        yield "object", following
    doer = next((each for each in before[::-1] if each not in _BEFORE_VERB), None)
    if doer == "you" and "how" not in before:  # "How do you" asks about anyone.
        yield "subject", "you"
    elif doer in ("i", "we"):
        is_past = word.endswith("ed") or (word in english.IRREGULAR and not word.endswith("ing"))
        if is_past and english.PASSIVE.intersection(before):
            yield "object", "me"
        else:
            yield "subject", "i"
            if not {"when", "if"}.intersection(before):
                yield "time", "past" if is_past or {"did", "was"} & set(before) else "present"


def _spelt_out(match: re.Match[str]) -> str:
    word = english.CONTRACTIONS.get(match[0], match[0]).replace("n't", " not")
    return re.sub(r"'(s|d|m|re|ve)$", "", word).replace("'ll", " will")


def _exact(previous: str, word: str) -> str | None:
    """A number and its unit, an id, a symbol or a word for a date, in one spelling."""
    if not word.isalpha() or (len(word) == 1 and word not in "ai"):
        return word
    if previous[-1:].isdigit() or previous in english.NUMBERS:
        return english.NUMBERS.get(word) or stem(word)
    if word == "may" and previous in {*english.PLACES, *english.ROLES, "of", "since", "until"}:
        return word
    singular = word if word in english.EXACT else word.removesuffix("s")
    return english.NUMBERS.get(word) or (singular if singular in english.EXACT else None)
