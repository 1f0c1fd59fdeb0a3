"""Keys that keep related calls on the machine that has their prefix."""

from hashlib import blake2b

from prefixwatch.client.fixes.view import View, encode, encode_sorted
from prefixwatch.client.labels import Labels

_HEAD_CHARS = 400


def template_key(view: View, labels: Labels) -> str:
    """The same in every process, and never the same for two tenants."""
    head = labels.template
    if head is None and view.tools:  # They are shared even where the system text varies.
        head = min(block.name for block in view.blocks[: view.tools])
    elif head is None:
        first = view.blocks[0].value
        head = first[:_HEAD_CHARS] if isinstance(first, str) else encode_sorted(first).decode()
    return _digest((labels.tenant, ascii(head)))


def conversation_key(view: View, labels: Labels, secret: str | None = None) -> str:
    """From the conversation's label, or else from its first message."""
    if labels.conversation:
        return _digest((labels.tenant, labels.conversation), secret)
    opening = view.blocks[view.static : view.answers[0] if view.answers else view.stable]
    values = [block.value for block in opening if block.message == opening[0].message]
    texts = [ascii(value) if isinstance(value, str) else encode_sorted(value) for value in values]
    return _digest((labels.tenant, texts), secret)


def _digest(value: object, secret: str | None = None) -> str:
    key = blake2b((secret or "").encode(), digest_size=32, person=b"affinity").digest()
    return "pw-" + blake2b(encode(value), digest_size=12, key=key).hexdigest()
