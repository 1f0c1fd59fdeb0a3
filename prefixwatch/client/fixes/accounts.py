"""What markers in each kind of place would have earned, whether or not they were set.

Each call makes a bet on each of its places. A later call that repeats the prefix wins it.
"""

from collections import deque
from dataclasses import dataclass, field, replace

from prefixwatch.client.fixes.ratios import Ratios
from prefixwatch.core.rules import CacheRules

_DECAY = 0.99
_LOSING_STREAK = 6
_EVIDENCE = 3
"""How many of a caller's writes must expire unread before its marker is removed."""
_MAX_OPEN = 4096

Place = tuple[str | int, ...]
"""A kind of place, such as the end of a conversation's second turn."""


@dataclass(slots=True)
class Account:
    short: float = 0
    """Saved with the short TTL, in tokens at the input price."""
    long: float = 0
    settled: int = 0
    losses: int = 0
    """In a row."""
    late_wins: float = 0
    """Those that only the long TTL would have had."""
    unread_short: tuple[int, ...] = ()
    """The times of the first few bets since the last win within the short TTL."""
    unread_long: tuple[int, ...] = ()

    def choice(self, hunch: bool | None) -> bool | None:
        """Whether the TTL is to be long; None for no marker. Without evidence, the hunch."""
        if self.losses >= _LOSING_STREAK:
            return None
        if self.late_wins > 1 and self.long > max(self.short, 0):
            return True
        if hunch and self.long >= 0:
            return True
        if self.short > 0:
            return False
        return hunch if self.settled < 2 else None

    def goes_unread(self, long: bool, now: int, rules: CacheRules) -> bool:
        times = self.unread_long if long else self.unread_short
        ttl = (long and rules.long_ttl) or rules.ttl
        return len(times) == _EVIDENCE and now - times[-1] > ttl

    def credit(self, gain: float, is_in_time: bool) -> None:
        self.short += gain * is_in_time
        self.long += gain
        self.late_wins += not is_in_time
        self.losses, self.unread_long = 0, ()
        if is_in_time:
            self.unread_short = ()


@dataclass(slots=True)
class Bet:
    account: Account
    book: "Accounts"
    time: int
    number: int
    turn: int
    gain: float
    """If the prefix is read."""
    premiums: tuple[float, float] | None
    """Of writing it with each TTL; None once they are charged."""

    def charge(self) -> None:
        if self.premiums:
            account = self.account
            account.short = account.short * _DECAY - self.premiums[0]
            account.long = account.long * _DECAY - self.premiums[1]
            account.late_wins *= _DECAY
            account.settled += 1
            account.losses += 1
            self.premiums = None

    def win(self, gap: int, rules: CacheRules) -> None:
        self.charge()
        if gap <= (rules.long_ttl or rules.ttl):
            self.account.credit(self.gain, gap <= rules.ttl)
            self.book.expect(self)


@dataclass(slots=True)
class Accounts:
    by_place: dict[Place, Account] = field(default_factory=dict)
    calls: int = 0
    _patience: float = 2
    """How many calls may pass before a bet counts as lost. It follows the app's concurrency."""
    _open: deque[Bet] = field(default_factory=deque)

    def __getitem__(self, place: Place) -> Account:
        return self.by_place.get(place) or self.by_place.setdefault(place, Account())

    def copy(self) -> "Accounts":
        places = {place: replace(account) for place, account in self.by_place.items()}
        return Accounts(places, self.calls, self._patience)

    def begin_call(self) -> None:
        self.calls += 1
        self._patience = max(2, self._patience * 0.999)
        bets = self._open
        while bets and (bets[0].number < self.calls - self._patience or len(bets) > _MAX_OPEN):
            bets.popleft().charge()

    def expect(self, won: Bet) -> None:
        self._patience = max(self._patience, 2 * (self.calls - won.number))

    def bet(
        self, place: Place, now: int, turn: int, tokens: int, new: tuple[int, int], ratios: Ratios
    ) -> Bet:
        """`new` is how many of the tokens would be written, with each TTL."""
        account = self[place]
        account.unread_short = (*account.unread_short, now)[:_EVIDENCE]
        account.unread_long = (*account.unread_long, now)[:_EVIDENCE]
        premiums = new[0] * (ratios.write - 1), new[1] * (ratios.write_long - 1)
        bet = Bet(account, self, now, self.calls, turn, tokens * (1 - ratios.read), premiums)
        self._open.append(bet)
        return bet
