"""The English that the near-miss check knows. Every list is general: none is about one trade."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _groups(text: str) -> list[list[str]]:
    return [group.split() for group in text.replace("\n", ";").split(";") if group.strip()]


CONTRACTIONS = {
    "cannot": "can not",
    "can't": "can not",
    "won't": "will not",
    "shan't": "shall not",
    "ain't": "is not",
    "unable": "not able",
    "cant": "can not",
    "wont": "will not",
    **{
        f"{verb}nt": f"{verb} not"
        for verb in _words("do does did is are was were has have had could would should")
    },
    **{f"{word}s": f"{word} is" for word in ("what", "where", "how", "that", "there")},
    "when's": "when is",
    "im": "i am",
    "ive": "i have",
}

# These only lead up to the question, so their "not" denies nothing in it.
HEDGES = (
    r"(?:^|(?<=[.!?] ))i (?:am )?(?:do not (?:know|understand)|not sure) "
    r"(?=(?:how|why|what|when|where|which)\b[^,.?]*[.?]?$)"
)

# These phrases add nothing to the word that follows.
PADDING = r"\b(?:in order (?=to )|if any\b)"

# These say the same as "need to".
OBLIGATION = r"\b(?:have|has) to\b"

# Here "one" stands for a thing, and counts nothing: "I need a new one".
PRONOUN_ONE = r"\b(new|old|another|other|same|different|which|this|that) one\b(?! \w)"

NEGATIONS = _words("not no never without none nothing nobody nowhere neither nor except non")

# Adding one of these turns a question round, as a negation would.
REVERSING = _words("avoid stop prevent free lack cancel undo reverse instead rather skip ignore")

# Common in English, and in few other languages that are written in Latin letters.
TELLTALES = _words("""
    the my your what how why when where which who can could would should does did is are have has
    not this that with you it please need from about and there be get were for of any
    another must using used know into they our only got want out new available
""")

# These shape a sentence without saying what it is about.
GRAMMAR = _words("""
    a an the this that these those there here it its i me my mine myself we us our ours you your
    yours they them their am is are was were be been being do does did doing done have has had
    having can could will would shall should may might must of to from into onto in on at by for
    with about as if and or but so then than because since what which who whom whose when where why
    how any some just really please also still already even actually currently now very
    such via yet
""")

# These make a request polite or indirect.
COURTESIES = _words("""
    hi hello hey thanks thank kindly tell know let like want wish need wonder help assist explain
    able possible way go going try think seem look believe sure exactly get got give show find see
    notice question information info advise anyone someone somebody something anything thing
    reason happen kind type sort process procedure step possibly maybe simply curious interested
    make say mean ask cause purpose assistance perform attempt certain necessary though else
    anymore actual somehow understand regarding wanna inquire
    elaborate clarify
""")

# These are mere courtesies only until another word takes their place: "get a card", "use a card".
LIGHT_VERBS = _words("get give find make")

CONDITIONS = _words("before after during unless again")

# Words of content that say so little that even a short question can do without them.
FILLERS = _words("""
    use receive come arrive take find show check need allow work fix expect finish offer provide
    involve suppose keep put do have available feature problem detail instruction method amount
    figure deal due okay ok right well much soon long anywhere however although while pretty stuff
    specific up out through whenever too become turn properly approximately roughly
    idea explanation inform incur contain aware unsure impression anyway hope
""")

# Two questions that are otherwise the same word for word may differ in slight words, and in
# words that are alike.
SLIGHT = _words("""
    the this that these those it some any me and so which what can could would do please
    i just really actually currently exactly simply kindly hi hello hey thanks help here going
""")
ALIKE = _groups("""
    a an; my our; am is are be being does will; was were did has been
    think believe see notice; want need like to; try attempt; get be; of for; to into; and but
    with using; when while on if
""")

# Before a past participle, these make "I" the one to whom it was done.
PASSIVE = _words("am are was were be been being get got getting")

_CLAUSE = r"(?:^|[.?!,;:] *|\b(?:and|but|so|or) )"
_HELPER = "(?:am|is|are|was|were|do|does|did|has|have|can|could|will|would|shall|should|must|to)"

# What a question asks for. A "when" that only begins a clause, as in "when I paid", asks nothing.
KINDS = {
    "why": r"\b(?:why|how come|the reason|a reason)\b",
    "when": r"\b(?:how soon|how long (?!is|are|was)|what time|(?:and|or|know|me|ask) when)\b"
    rf"|\bwhen(?: exactly)?(?: (?:{_HELPER}|and|or)\b|\W*$|[,/])",
    "where": r"\bwhere\b",
    "who": r"\b(?:who|whom|whose)\b",
    **{f"how {word}": rf"\bhow {word}\b" for word in ("much", "many", "often", "far", "old")},
    "how long": r"\bhow long (?:is|are|was)\b",
    "how": rf"\bhow (?:{_HELPER}|i)\b",
    "what it takes": r"\bwhat (?:\w+ )?(?:(?:is|are) (?:needed|required)|do (?:i|we) need)\b",
    "what if": r"\bwhat (?:happens |will happen )?if\b",
    "whether it can": rf"{_CLAUSE}(?:(?:can|could|may) (?:i|we)|"
    r"is it (?:possible|ok|okay)|is there a way)\b",
    "whether it will": rf"{_CLAUSE}will\b(?! you| i need| i be able)",
    "whether it should": rf"{_CLAUSE}should\b",
    "whether it must": rf"{_CLAUSE}(?:must|is it necessary|"
    r"(?:do|does|will|would) (?:(?:i|we) need|(?:\w+ ){1,2}need to))\b",
    "whether it is": rf"{_CLAUSE}(?:is|are) (?:my|our|the)\b",
    "whether it did": rf"{_CLAUSE}(?:did|(?:has|have|was|were) (?:my|the|you|i))\b",
}
# One answer serves both "Can I?" and "How do I?".
HOW_TO = frozenset(("how", "whether it can", "what it takes"))
# A statement, or a question with "what", can stand for most kinds, but not for these.
UNIMPLIED = frozenset(
    ("who", "what if", *(f"whether it {verb}" for verb in ("should", "must", "is", "did")))
)

# These only complete a verb, as in "sign up", so sharing one says nothing more.
PARTICLES = _words("up down out off over back through")

# A capital on one of these starts a clause or shouts. "US", "DO", "WHO" and "CAN" can be names.
NEVER_NAMES = _words("i why how what please help my the")

NUMBERS = dict(
    zip(
        """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
        fifteen sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty
        ninety""".split(),  # noqa: SIM905
        map(str, (*range(20), *range(20, 100, 10))),
        strict=True,
    )
)

# Like a number, each of these must stand in both questions, in the same order.
EXACT = _words("""
    hundred thousand million billion dozen half quarter double triple once twice
    first second third fourth fifth sixth seventh eighth ninth tenth last next previous
    january february march april june july august september october november december
    jan feb mar apr jun jul aug sep sept oct nov dec
    monday tuesday wednesday thursday friday saturday sunday weekend weekday
    today tomorrow yesterday tonight morning afternoon evening night noon midnight ago
    spring summer autumn winter minute hour day week month year hourly daily weekly monthly yearly
    annual since until few several both north south east west plus minus only all every
    he she him her his hers
""")

# The word after one of these has a role that the other question must give it too.
ROLES = {
    **{word: ("direction", word) for word in ("from", "than", "by")},
    **dict.fromkeys(("to", "into", "onto"), ("direction", "to")),
    **dict.fromkeys(("my", "our"), ("owner", "asker")),
    **{word: ("owner", word) for word in ("your", "their")},
}
RELATIONS = {
    **dict.fromkeys(("in", "on", "at"), ("relation", "at")),
    **{word: ("relation", word) for word in ("for", "with", "by", "from", "about")},
}
OBJECTS = _words("me you them")
PLACES = _words("in at for from into onto on with near")

TENSES = {
    **dict.fromkeys(("is", "are", "do", "does"), "present"),
    **dict.fromkeys(("was", "were", "did"), "past"),
    "will": "future",
}

IRREGULAR = {
    form: base
    for base, *forms in _groups("""
        pay paid; send sent; take took taken; make made; lose lost; steal stole stolen; buy bought
        sell sold; go went gone; get got gotten; give gave given; find found; see saw seen
        show shown; know knew known; think thought; tell told; say said; come came; keep kept
        forget forgot forgotten; freeze froze frozen; withdraw withdrew withdrawn withdrawal
        write wrote written; break broke broken; spend spent; win won; rise rose risen
        fall fell fallen; lend lent; hide hid hidden; begin began begun; choose chose chosen
        use used using; go going; try trying; run ran; build built
        child children; man men; woman women; person people
    """)
    for form in forms
}

SYNONYMS = _groups("""
    buy purchase; start begin; finish complete; fix repair mend resolve solve
    problem issue trouble; wrong incorrect; right correct; change modify alter edit update
    delete erase; cost price; fee charge; big large; small little; fast quick quickly
    phone telephone mobile; picture photo image; extra additional; money funds
    show appear display; decline reject refuse deny; allow permit; choose pick select
    verify confirm; calculate determine; child kid; feature option;
    find locate; abroad overseas; receive get obtain; work function
    car automobile; movie film; shop store; repeat duplicate
    fail unsuccessful; lose misplace; arrive come; limit maximum; need require requirement
""")

# Each line is one choice, with `/` between its sides.
OPPOSITES = [
    [side.split() for side in line.split("/")]
    for line in """
        on enable activate / off disable deactivate
        up increase raise rise grow more higher / down decrease reduce lower fall drop shrink less
        more larger bigger longer above over / fewer less smaller shorter below under
        maximum max most highest largest biggest best / minimum min least lowest smallest worst
        add create insert attach install include / remove delete erase detach uninstall exclude
        open start begin resume join / close stop end pause leave cancel quit
        buy purchase / sell
        send outgoing / receive incoming
        deposit / withdraw
        credit / debit
        import upload / export download
        in into inside / out outside
        before early earlier / after late later
        accept approve allow / decline reject refuse deny block forbid
        succeed pass win gain profit / fail lose loss
        borrow / lend
        arrive arrival / depart departure
        new / old
        good better advantage pro / bad worse disadvantage con
        true / false
        hot warm / cold
        cheap cheaper cheapest / expensive
        fast faster / slow slower
        public / private
        domestic / international
        left / right
        push / pull
        show / hide
        upgrade / downgrade
        ascending / descending
        for / against
        and / or
        must / may can
        make give / get
        someone somebody else / i
        still / yet
        want / try
    """.strip().splitlines()
]

NEGATING_PREFIXES = ("un", "dis", "de", "in", "im", "ir", "il", "non", "anti", "mis", "a")
