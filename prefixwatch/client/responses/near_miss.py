"""Refuses a stored question that is close in meaning but asks for something else.

Embeddings put "Paris to Rome" and "Rome to Paris" at 0.999, so no threshold is safe alone. This
reads the words. When in doubt it refuses: a miss costs one call, and a wrong answer costs trust.
"""

from collections.abc import Callable
from difflib import SequenceMatcher
from itertools import pairwise

from prefixwatch.client.responses import english
from prefixwatch.client.responses.question import Question, is_english, meaning, read_question, stem

_SIDES = [
    (frozenset(map(stem, ours)), frozenset(map(stem, theirs)))
    for one, other in english.OPPOSITES
    for ours, theirs in ((one, other), (other, one))
]
_REVERSING = frozenset(map(stem, english.REVERSING))
_FILLERS = frozenset(meaning(stem(word)) for word in english.FILLERS)
_SLIGHT = frozenset(meaning(stem(word)) for word in english.SLIGHT)
_ALIKE = [_SLIGHT.union(meaning(stem(word)) for word in group) for group in english.ALIKE]
_CONDITIONS = frozenset(map(stem, english.CONDITIONS))
_LIGHT_VERBS = frozenset(map(stem, english.LIGHT_VERBS))
_LONG = 3
"""With fewer words of content in common than this, any other one may change the question."""


def difference(asked: str, stored: str) -> str | None:
    """The first way in which two questions may need different answers."""
    a, b = read_question(asked), read_question(stored)
    if not (is_english(asked) and is_english(stored)):
        is_same = a.words == b.words and a.exact == b.exact
        return None if is_same else "wording, in a language that is not English"
    return next((name for name, check in CHECKS.items() if check(a, b) or check(b, a)), None)


def _negates_otherwise(a: Question, b: Question) -> bool:
    if len(a.negated) != len(b.negated) or _REVERSING & a.stems - b.stems:
        return True
    # With two clauses it matters which of them is denied.
    return a.negated != b.negated and bool({"and", "but", "while"}.intersection(a.words))


def _names_another(a: Question, b: Question) -> bool:
    # "US" is not "us", but "Paris" is "paris".
    return any(name not in b.words or stem(name) not in b.content for name in a.names - b.names)


def _asks_otherwise(a: Question, b: Question) -> bool:
    ours, theirs = ({"how" if k in english.HOW_TO else k for k in each.asks} for each in (a, b))
    if ours != theirs and ((ours and theirs) or ours & english.UNIMPLIED):
        return True
    first, second = _tense(a), _tense(b)
    return bool(first and second and first != second)


def _tense(question: Question) -> str | None:
    """Of a question about a fact, such as "who was" or "when will"."""
    for at, word in enumerate(question.words):
        if word in ("who", "when", "where", "what", "which", "much", "many"):
            # A noun may come between: "how much tax did".
            verbs = question.words[at + 1 : at + (3 if word in ("which", "much", "many") else 2)]
            return next(filter(None, map(english.TENSES.get, verbs)), None)
    return None


def _has_opposites(a: Question, b: Question) -> bool:
    own = a.stems - b.stems
    if any(own & ours and b.stems & theirs for ours, theirs in _SIDES):
        return True
    stems = (stem for stem in b.stems if len(stem) > 2)
    return any(prefix + stem in own for stem in stems for prefix in english.NEGATING_PREFIXES)


def _swaps_roles(a: Question, b: Question) -> bool:
    kinds = {(word, kind) for word, kind, _ in b.roles}
    for word, kind, which in a.roles - b.roles:
        # "A car hit me", "I hit a car".
        turns = (kind, which) == ("object", "me") and (word, "subject", "i") in b.roles - a.roles
        if turns or (word, kind) in kinds:
            return True
    # "Can I see the teacher?", "Can the teacher see?"
    return any(
        x in b.content
        and y in a.acts - b.acts
        and verb in a.words
        and x in a.order[a.order.index(y) :]
        for (x, y), verb in zip(pairwise(b.order), b.words[1:], strict=True)
    )


def _swaps_direction(a: Question, b: Question) -> bool:
    shared = [word for word in a.order if a.order.count(word) == b.order.count(word) == 1]
    place = {word: b.order.index(word) for word in shared}
    things = set(a.content).intersection(shared)
    for index, word in enumerate(shared):
        falls_behind = any(place[x] > place[word] for x in things.intersection(shared[:index]))
        overtakes = any(place[x] < place[word] for x in things.intersection(shared[index:]))
        # Two things that trade places around a word: "Ann owes Bo", "Bo owes Ann".
        if falls_behind and (overtakes or (word in things and "who" in a.asks)):
            return True
    # "Chocolate milk", "milk chocolate".
    compounds = set(pairwise(b.words))
    return any(
        (y, x) in compounds and things.issuperset(senses)
        for (x, y), senses in zip(pairwise(a.words), pairwise(a.order), strict=True)
    )


def _changes_subject(a: Question, b: Question) -> bool:
    own, shared = set(a.content) - set(b.content), set(a.content) & set(b.content)
    replaced = {meaning(verb) for verb in _LIGHT_VERBS & b.stems - a.stems} - set(a.order)
    is_other_act = own & a.acts and replaced
    return bool((own and set(b.content) - shared) or is_other_act) or not shared


def _narrows(a: Question, b: Question) -> bool:
    """It adds a word that picks out a special case: "my admin password", "on Ubuntu"."""
    own, shared = set(a.content) - set(b.content), set(a.content) & set(b.content)
    if "using" in a.words and "with" in b.words:
        own.discard("use")
    telling = own - _FILLERS
    return (
        bool(own & (a.placed | _CONDITIONS) or (telling and len(shared) < _LONG))
        or any(x in own and (y in shared or y == "and") for x, y in pairwise(a.order))
        or any(x == "and" and y in own for x, y in pairwise(a.order))
        or any(word.endswith("ly") and stem(word) in telling for word in a.words)
    )


def _turns_on_a_small_word(a: Question, b: Question) -> bool:
    """No list holds every small word that can matter, so a lone change is taken to be meant."""
    edits = [
        (start, a.order[start:end], b.order[first:last])
        for kind, start, end, first, last in SequenceMatcher(None, a.order, b.order).get_opcodes()
        if kind != "equal" and not _are_alike(a.order[start:end] + b.order[first:last])
    ]
    if len(edits) != 1:
        return False
    [(start, ours, theirs)] = edits
    # "Could you tell me how to" and "How do I" only lead up to the same question.
    is_opening = set(a.content).isdisjoint(a.order[:start]) and max(len(ours), len(theirs)) > 1
    return not is_opening


def _are_alike(words: tuple[str, ...]) -> bool:
    return any(group.issuperset(words) for group in _ALIKE)


# Each is tried both ways round.
CHECKS: dict[str, Callable[[Question, Question], bool]] = {
    "number, id or date": lambda a, b: a.exact != b.exact,
    "negation": _negates_otherwise,
    "opposite": _has_opposites,
    "name": _names_another,
    "subject": _changes_subject,
    "detail": _narrows,
    "kind of question": _asks_otherwise,
    "role": _swaps_roles,
    "direction": _swaps_direction,
    "small word": _turns_on_a_small_word,
}
