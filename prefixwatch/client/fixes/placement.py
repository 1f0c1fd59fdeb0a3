"""Decides where a call's markers go, from the prefixes that this process has sent."""

from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

from prefixwatch.client.fixes.accounts import Accounts, Bet, Place
from prefixwatch.client.fixes.dialect import Dialect
from prefixwatch.client.fixes.view import CHARS_PER_TOKEN, View, encode_sorted, forget_oldest
from prefixwatch.core.cache_model import CacheModel, Prefixes
from prefixwatch.core.clock import SECOND
from prefixwatch.core.prompt import Kind, Marker

_PREFILL = 5 * SECOND
"""By then a response has most likely begun, though a call that does not stream cannot tell."""
_MAX_PREFIXES = 100_000
_WORTH_WAITING = 512


class Hunches(NamedTuple):
    """What is known of a call from elsewhere than its prefixes."""

    boundary: int | None = None
    """The last block of static text."""
    shared: int = -1
    """The last block that is sure to recur, though it has not been sent in this form."""
    has_turns: bool = False
    long: bool = False
    is_unread: bool = False
    """The caller's markers on new text will not be read."""


@dataclass(slots=True)
class Flight:
    """A call, as later calls with the same prefix know it."""

    time: int
    turn: int
    tail: int | None
    """The key of its last prefix."""
    has_begun: bool = False

    def is_cold(self, now: int) -> bool:
        return not self.has_begun and now - self.time < _PREFILL


@dataclass(slots=True)
class Placement:
    prefixes: Prefixes
    flight: Flight
    markers: dict[int, bool]
    """By block, whether the TTL is long."""
    accounts: Accounts
    known: int = -1
    """The last block that was sent before."""
    expected: int = 0
    """The tokens that the provider should read."""
    static: int = 0
    """The tokens of tools and system text."""
    end: Place | None = None
    """Where the next turn would read up to: the caller's last marker, or else the tail."""
    leader: Flight | None = None
    """The call that is writing this one's prefix."""
    bets: dict[Place, Bet] = field(default_factory=dict)
    writes: list[int] = field(default_factory=list)


class _Point(NamedTuple):
    block: int
    place: Place
    hunch: bool | None = None
    after: int = -1
    """It answers for the tokens that follow this block."""


class Placer:
    """For one model at one host."""

    def __init__(self, dialect: Dialect) -> None:
        self._dialect, self._rules = dialect, dialect.rules
        self._cache = CacheModel()
        self._seen: dict[int, Flight] = {}
        self._forks: dict[int, None] = {}
        """The prefixes after which calls have gone different ways."""
        self._bets: dict[int, tuple[Flight, dict[Place, Bet]]] = {}
        self._writing: dict[int, Flight] = {}
        self._calls = 0

    def place(
        self, view: View, scale: float, accounts: Accounts, hunches: Hunches, now: int, waits: bool
    ) -> Placement:
        prefixes = self._prefixes(view, scale)
        keys, tail = prefixes.keys, self._back(view, view.stable - 1)
        flight = Flight(now, len(view.answers), keys[tail] if tail >= 0 else None)
        own = {marker.block: marker.long for marker in view.prompt.markers}
        placement = Placement(prefixes, flight, dict(own), accounts)
        if prefixes.tokens < self._rules.min_tokens:
            return placement
        found, placement.expected = self._cache.peek(prefixes, now)
        seen = self._seen
        known = next((at for at in range(tail, found, -1) if keys[at] in seen), min(found, tail))
        placement.known = known
        placement.static = prefixes.ends[view.static - 1] if view.static else 0
        accounts.begin_call()
        writer = next((at for at in range(tail, found, -1) if self._is_cold(keys[at], now)), None)
        if self._rules.max_markers:
            self._choose(view, placement, hunches, waits)
            self._reach(view, placement, found)
        if writer is not None:
            self._follow(placement, own, writer, waits)
        placement.markers = self._valid(placement.markers, own)
        self._remember(view, placement, found, tail)
        return placement

    def settle(self, placement: Placement, is_served: bool) -> None:
        """The call has been answered, or has failed and so tells nothing."""
        prefixes, flight = placement.prefixes, placement.flight
        for key in placement.writes:
            if self._writing.get(key) is flight:
                del self._writing[key]
        if is_served:
            markers = [Marker(at, long) for at, long in sorted(placement.markers.items())]
            self._cache.serve(prefixes, markers, flight.time, delay=0)
            return
        for bet in placement.bets.values():
            bet.premiums = None
        for key in prefixes.keys[placement.known + 1 :]:
            if self._seen.get(key) is flight:
                del self._seen[key]
                self._bets.pop(key, None)

    def _prefixes(self, view: View, scale: float) -> Prefixes:
        rules, params = self._rules, view.prompt.params
        late = {name: params[name] for name in rules.message_params if name in params}
        early = {name: params[name] for name in params.keys() - late.keys()}
        keys = view.chain(0, view.static, key := hash(encode_sorted(early)))
        key = hash((keys[-1] if keys else key, encode_sorted(late)))
        keys += view.chain(view.static, len(view.blocks), key)
        scale /= CHARS_PER_TOKEN
        ends = [int(size * scale) for size in accumulate(each[1] for each in view.measures)]
        return Prefixes(rules, keys, ends, ends[-1])

    def _back(self, view: View, block: int) -> int:
        """The last block up to this one that can hold a marker, or -1."""
        can_mark = self._dialect.editor.can_mark
        while self._rules.max_markers and block >= 0 and not can_mark(view.blocks[block]):
            block -= 1
        return block

    def _is_cold(self, key: int, now: int) -> bool:
        return key in self._writing and self._writing[key].is_cold(now)

    def _points(self, view: View, placement: Placement, hunches: Hunches) -> list[_Point]:
        """The places where a marker might pay, from first to last."""
        keys, flight, known = placement.prefixes.keys, placement.flight, placement.known
        tail, turn = self._back(view, view.stable - 1), min(flight.turn, 2)
        earlier = self._seen.get(keys[known]) if known >= 0 else None
        follows = bool(earlier and earlier.tail == keys[known] and earlier.turn < flight.turn)
        if known >= 0 and not follows:
            self._forks[keys[known]] = None
        shared = max(known, hunches.shared)
        static = min(shared, view.static - 1 if hunches.boundary is None else hunches.boundary)
        forks = [at for at in range(known + 1) if keys[at] in self._forks]
        if hunches.boundary is None and forks and forks[-1] < static:
            static = forks[-1]
        static = self._back(view, static)
        fork = self._back(view, max([static, *forks[-1:]]))

        def hunch(block: int) -> bool | None:
            last = self._bets.get(keys[block], (self._seen.get(keys[block]),))[0]
            is_recent = last and flight.time - last.time <= self._rules.ttl
            return hunches.long if block <= hunches.shared or is_recent else None

        points = [_Point(static, ("static",), hunch(static))] if static >= 0 else []
        if fork > static:
            points.append(_Point(fork, ("fork", turn), hunch(fork), static))
        # New text before the last block may be asked about again, or be another user's prompt.
        fresh = self._back(view, tail - 1)
        if fresh > shared:
            points.append(_Point(fresh, ("fresh", turn), None, fork))
        if tail > fork:
            is_agent = view.blocks[tail].kind is Kind.TOOL_RESULT
            is_timely = follows and earlier and flight.time - earlier.time <= self._rules.ttl
            goes_on = is_timely or hunches.has_turns
            goes_on = goes_on or (is_agent and not follows and known >= max(view.static - 1, 0))
            points.append(_Point(tail, ("tail", turn, follows), False if goes_on else None, fork))
        for block in placement.markers.keys() - {point.block for point in points}:
            if not fork < block <= known:
                place = "own", block < view.static, block <= known
                points.append(_Point(block, place, None, fork if block > fork else -1))
        ends, least = placement.prefixes.ends, 0.9 * self._rules.min_tokens
        points = sorted(point for point in points if ends[point.block] >= least)
        return [p._replace(after=-1) if ends[p.after] < least else p for p in points]

    def _choose(self, view: View, placement: Placement, hunches: Hunches, waits: bool) -> None:
        markers, now, rules = placement.markers, placement.flight.time, self._rules
        keys, own = placement.prefixes.keys, set(markers)
        points = self._points(view, placement, hunches)
        readable = self._win_bets(placement, waits)
        paying, unread = -1, []
        for point in points:
            account = placement.accounts[point.place]
            choice = account.choice(point.hunch)
            first = self._seen.get(keys[point.block])
            if first and first.is_cold(now) and not waits:
                choice = None  # Parallel calls cannot read each other's writes.
            if choice is not None:
                paying = point.block
                markers[paying] = markers.get(paying) or (choice and rules.long_ttl is not None)
            elif point.block in own and (
                account.goes_unread(markers[point.block], now, rules)
                or (hunches.is_unread and point.block > max(placement.known, hunches.shared))
            ):
                unread.append(point.block)
            self._bet(placement, point, readable)
            is_new = point.block > placement.known and point.block >= view.static
            if (is_new and point.block in own) or (point.place[0] == "tail" and not placement.end):
                placement.end = point.place
        for block in unread:
            if block > paying:
                del markers[block]
        # A marker before the last one costs nothing, and lets other conversations start from it.
        last = max(markers, default=-1)
        for point in points:
            is_fork = point.place[0] == "fork" or keys[point.block] in self._forks
            if point.block < last and (is_fork or point.block == hunches.boundary):
                markers.setdefault(point.block, False)

    def _win_bets(self, placement: Placement, waits: bool) -> tuple[int, int]:
        """Gives the tokens that this call could have read, with each TTL."""
        prefixes, flight, rules = placement.prefixes, placement.flight, self._rules
        short = long = 0
        ended: Flight | None = None
        for at in range(placement.known, -1, -1):
            key = prefixes.keys[at]
            maker, bets = self._bets.get(key, (flight, {}))
            ended = maker if maker.tail == key else ended
            if not bets or (maker.is_cold(flight.time) and not waits):
                continue
            # Other processes may have taken the turns between, and kept the entry alive.
            gap = (flight.time - maker.time) // max(1, flight.turn - maker.turn)
            for place, bet in list(bets.items()):
                if place[0] != "fresh" or maker is not ended:
                    bet.win(gap, rules)
                    del bets[place]
            short = max(short, prefixes.ends[at] * (gap <= rules.ttl))
            long = max(long, prefixes.ends[at] * (gap <= (rules.long_ttl or rules.ttl)))
        return short, long

    def _bet(self, placement: Placement, point: _Point, readable: tuple[int, int]) -> None:
        ends, flight = placement.prefixes.ends, placement.flight
        key, end = placement.prefixes.keys[point.block], ends[point.block]
        maker, bets = self._bets.get(key, (flight, {}))
        if bets and maker.is_cold(flight.time):
            return
        start = ends[point.after] if point.after >= 0 else 0
        short, long = (max(0, end - max(start, tokens)) for tokens in readable)
        bet = placement.bets[point.place] = placement.accounts.bet(
            point.place, flight.time, flight.turn, end - start, (short, long), self._dialect.ratios
        )
        self._bets.pop(key, None)
        self._bets[key] = flight, {point.place: bet}

    def _reach(self, view: View, placement: Placement, found: int) -> None:
        """Mark what is in the cache already, if no later marker looks back that far."""
        markers, prefixes = placement.markers, placement.prefixes
        last = max(markers, default=-1)
        # The turn before this one may have been sent by another process.
        previous = self._back(view, view.answers[-1] - 1) if view.answers else -1
        for block in (found, previous if found < previous < last else -1):
            if block >= 0 and not any(prefixes.reach(at) <= block <= at for at in markers):
                markers[block] = False
        implicit = {marker.block for marker in view.prompt.markers if marker.implicit}
        if self._rules.implicit_marker and found >= 0 and not implicit & markers.keys():
            # In explicit mode OpenAI is sure to look only at the breakpoints that it is given.
            markers.setdefault(found, False)

    def _follow(self, placement: Placement, own: dict[int, bool], writer: int, waits: bool) -> None:
        """Another call is writing this prefix: wait for it, or at least don't pay for it too."""
        prefixes = placement.prefixes
        if waits and prefixes.ends[writer] - placement.expected >= _WORTH_WAITING:
            placement.leader = self._writing[prefixes.keys[writer]]
            if self._rules.max_markers and all(at < writer for at in placement.markers):
                placement.markers[writer] = False
        elif all(at < writer for at in own):
            placement.markers = {
                at: long for at, long in placement.markers.items() if at < writer or at in own
            }

    def _valid(self, markers: dict[int, bool], own: dict[int, bool]) -> dict[int, bool]:
        """Within the limit, and with no long TTL after a short one."""
        added = sorted(markers.keys() - own.keys())
        while added and len(markers) > self._rules.max_markers:
            del markers[added.pop(1 if len(added) > 2 else 0)]
        if markers == own:
            return markers
        last_long = max((at for at, long in markers.items() if long), default=-1)
        return {at: at <= last_long for at in markers}

    def _remember(self, view: View, placement: Placement, found: int, tail: int) -> None:
        keys, flight = placement.prefixes.keys, placement.flight
        self._seen.update(dict.fromkeys(keys[placement.known + 1 : tail + 1], flight))
        written = placement.markers if self._rules.max_markers else range(tail + 1)
        if not placement.leader:
            placement.writes = [keys[at] for at in written if at > found]
        for key in placement.writes:
            if not self._is_cold(key, flight.time):
                self._writing[key] = flight
        self._calls += 1
        if self._calls % 256 == 0:
            self._cache.forget_expired(flight.time)
        for memory in (self._seen, self._writing):
            forget_oldest(memory, _MAX_PREFIXES)
        forget_oldest(self._forks, _MAX_PREFIXES // 10)
        forget_oldest(self._bets, _MAX_PREFIXES // 5)
