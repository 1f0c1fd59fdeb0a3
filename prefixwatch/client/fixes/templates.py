"""Tells a process's prompts apart by their system text, and holds what is learned of each."""

from dataclasses import dataclass, field

from prefixwatch.client.fixes.accounts import Accounts
from prefixwatch.client.fixes.orders import Orders
from prefixwatch.client.fixes.volatility import System, Volatility
from prefixwatch.core.plan import Advice, Plan

_MAX_TEMPLATES = 64
_ENOUGH_IN_COMMON = 2000
_ESTABLISHED = 8


@dataclass(slots=True)
class Turn:
    """What the next turn of a conversation is compared with."""

    system: System | None
    """None if two conversations with different system text began alike."""
    number: int
    cache_key: object


@dataclass(slots=True)
class Template:
    volatility: Volatility
    accounts: Accounts
    orders: Orders = field(default_factory=Orders)
    turns: dict[int, Turn] = field(default_factory=dict)
    """By the key of the messages so far."""
    calls: int = 0
    scale: float = 1
    """The provider's token count over our estimate."""
    layout: object = None
    """The changes to the last call's text and order."""
    tools: object = None
    key_changes: int = 0
    misses: int = 0
    """Calls in a row that did not read what they should have."""
    withdrawn_until: int = 0
    plan: Plan | None = None
    advice: Advice = field(default_factory=Advice)


class Templates:
    """Those of one label, on one model at one host."""

    def __init__(self) -> None:
        self._templates: list[Template] = []
        self._newcomers = Accounts()
        """Shared until a template is established, so that one-off prompts teach something too."""
        self.keeps_instructions = False
        self.continues_remotely = False
        """The provider holds the history, in which moved text would stay for good."""

    def find(self, text: str, now: int) -> Template:
        template = self._fitting(text) or self._closest(text)
        if template is None:
            template = Template(Volatility(text, now), self._newcomers)
        others = [each for each in self._templates if each is not template]
        if len(others) >= _MAX_TEMPLATES:
            rare = [each for each in others if each.calls < _ESTABLISHED] or others
            others = [each for each in others if each is not rare[-1]]
        self._templates = [template, *others]
        template.calls += 1
        if template.calls == _ESTABLISHED and template.accounts is self._newcomers:
            template.accounts = self._newcomers.copy()
        return template

    def _fitting(self, text: str) -> Template | None:
        for template in self._templates:
            outline = template.volatility.outline
            is_telling = outline.size >= min(_ENOUGH_IN_COMMON, len(text) / 2)
            if is_telling and outline.gaps_in(text) is not None:
                return template
        return None

    def _closest(self, text: str) -> Template | None:
        lines = set(text.split("\n"))
        best, most = None, 0.0
        for template in self._templates:
            outline = template.volatility.outline
            share = sum(line in lines for line in outline.samples) / (len(outline.samples) or 1)
            common = share * outline.size
            # One that was seen in a single conversation does not know its static part yet.
            is_like = share >= 0.5 or template.volatility.openings <= 1
            is_enough = common >= min(_ENOUGH_IN_COMMON, max(len(text), outline.size) / 2)
            if is_like and is_enough and common > most:
                best, most = template, common
        return best
