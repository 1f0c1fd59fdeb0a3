"""What a host and a model are known to take. Checked against their documentation on 2027-01-02."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from prefixwatch.client.fixes.ratios import Ratios, ratios_for
from prefixwatch.core.hosts import endpoint_of, maker_of
from prefixwatch.core.plan import REWRITES, Fix
from prefixwatch.core.prompt import Kind, Prompt
from prefixwatch.core.rules import CacheRules, rules_for
from prefixwatch.core.usage import dig
from prefixwatch.core.wire import editing, format_of


class Hint(NamedTuple):
    """Where a host takes a key that keeps related calls on one machine."""

    name: str
    is_header: bool = False
    per_conversation: bool = False


_CACHE_KEY = Hint("prompt_cache_key")
_HINTS = {
    "openai": _CACHE_KEY,
    "azure": _CACHE_KEY,
    "mistral": _CACHE_KEY,
    "openrouter": Hint("session_id"),
    "x-ai": Hint("x-grok-conv-id", True, True),
    "fireworks": Hint("x-session-affinity", True, True),
    "vllm": Hint("x-session-id", True, True),
    "sglang": Hint("x-smg-routing-key", True, True),
}

_USUAL_FORMATS = {
    "anthropic": "anthropic-messages",
    "bedrock": "bedrock-converse",
    "google": "gemini",
}

# These are searched in the model's name with its dots written as dashes.
_BINDS = r"claude-([a-z]+-)?(5-[1-9]\b|[6-9])|gpt-(6-[2-9]|[7-9])\b"
_TAKES_LATE_SYSTEM = r"claude-(opus-4-8|(?!sonnet-5(?!-[1-9]\b))[a-z]+-[5-9])"
_NO_CACHE_ON_BEDROCK = r"claude-(v2|instant|3-(opus|sonnet|haiku)|3-5-sonnet-20240620)"
_NO_LONG_TTL_ON_BEDROCK = r"claude-(3|[a-z]+-4(-1)?(-20|$))"

BOUND = "this model binds its thinking to the prefix, so nothing that was learned may change text"


@dataclass(frozen=True, slots=True)
class Dialect:
    editor: editing.Editor
    rules: CacheRules
    ratios: Ratios
    skipped: Mapping[Fix, str]
    """The fixes that cannot be applied, with the reason."""
    hint: Hint | None
    late_role: str
    """The role of text that is added after the last message."""
    keeps_parts: bool
    """System text may be given in several parts."""
    binds: bool | None
    """Whether thinking is bound to its prefix. None for a model that is not known."""

    def is_bound(self, prompt: Prompt) -> bool:
        """Whether this conversation may hold, now or later, thinking that is bound."""
        if self.binds is False:
            return False
        if any(block.kind is Kind.THINKING for block in prompt.blocks):
            return True
        thinking = dig(prompt.params, "thinking", "type")
        if thinking == "disabled" or prompt.params.get("effort") == "none":
            return False
        return bool(self.binds or thinking)


@lru_cache(maxsize=1024)
def dialect_of(wire: str, provider: str | None, model: str, is_anthropic_sdk: bool) -> Dialect:
    name = model.lower().replace(".", "-")
    rules = rules_for(model)
    # A deployment's name or a profile's ARN hides the model.
    is_hidden = rules.family == "automatic" and wire in ("anthropic-messages", "bedrock-converse")
    if is_hidden and is_anthropic_sdk:
        rules = rules_for("claude")
    editor, why_not = _editor(wire, provider, rules, is_anthropic_sdk)
    if provider == "bedrock" and re.search(_NO_CACHE_ON_BEDROCK, name):
        why_not = "Bedrock has no prompt cache for this model"
    skipped = dict.fromkeys((Fix.MARKERS, Fix.TTL, Fix.SPLIT), why_not) if why_not else {}
    is_short_only = (wire == "openai-chat" and rules.family == "gpt") or (
        provider == "bedrock" and re.search(_NO_LONG_TTL_ON_BEDROCK, name)
    )
    if rules.long_ttl is None or is_short_only:
        rules = replace(rules, long_ttl=None)
        skipped.setdefault(Fix.TTL, "this model has only one TTL here")
    hint = _HINTS.get(provider or "") if wire.startswith("openai") else None
    if provider == "openai" and rules.family == "gpt":
        hint = None
    if hint is None:
        skipped[Fix.AFFINITY] = "this host is not known to need a routing hint for this model"
    is_openai = wire.startswith("openai") and provider in ("openai", "azure")
    late_role = "developer" if is_openai else "user"
    if wire == "anthropic-messages" and not why_not and re.search(_TAKES_LATE_SYSTEM, name):
        late_role = "system"
    return Dialect(
        editor,
        rules,
        ratios_for(model, rules.family),
        skipped,
        hint,
        late_role,
        keeps_parts=not isinstance(editor, editing.PlainChatEditor),
        binds=None if is_hidden else re.search(_BINDS, name) is not None,
    )


def _editor(
    wire: str, provider: str | None, rules: CacheRules, is_anthropic_sdk: bool
) -> tuple[editing.Editor, str | None]:
    """The format's editor, and why it may set no markers."""
    is_openai = provider in ("openai", "azure")
    editor: editing.Editor
    if wire == "anthropic-messages":
        editor = editing.Editor()
        is_known = is_anthropic_sdk or provider in ("anthropic", "bedrock", "vertex", "openrouter")
    elif wire == "bedrock-converse":
        editor = editing.NovaEditor() if rules.family == "nova" else editing.ConverseEditor()
        is_known = rules.family in ("claude", "nova")
    elif wire == "openai-responses":
        editor = editing.ResponsesEditor()
        is_known = rules.family == "gpt" and (is_openai or provider == "openrouter")
    elif wire == "gemini":
        editor, is_known = editing.GeminiEditor(), False
    elif is_openai:
        editor, is_known = editing.BreakpointEditor(), rules.family == "gpt"
    else:
        is_known = rules.family == "claude" and provider in ("openrouter", "litellm")
        editor = editing.ChatEditor() if is_known else editing.PlainChatEditor()
    if not rules.max_markers:
        return editor, "this model is not known to take markers"
    unknown = "this host is not known to take markers: name what is behind it with provider="
    return editor, None if is_known else unknown


def skipped_fixes(url: str | None, model: str, provider: str | None = None) -> dict[str, str]:
    """Why each fix that cannot be applied to a model is skipped: at a URL, or at its maker's."""
    endpoint = endpoint_of(url or "")
    provider = provider or (endpoint.provider if url else maker_of(model))
    wire = format_of(endpoint.path, {"anthropic_version": ""} if "claude" in model else {})
    name = wire.name if wire else _USUAL_FORMATS.get(provider or "", "openai-chat")
    dialect = dialect_of(name, provider, model, name == "anthropic-messages")
    bound = dict.fromkeys(sorted(REWRITES), BOUND) if dialect.binds else {}
    return {str(fix): why for fix, why in (bound | dict(dialect.skipped)).items()}
