"""Applies the service's plan to a template, as if this process had learned it."""

from prefixwatch.client.fixes import ordering
from prefixwatch.client.fixes.outline import Outline, lines_of, outline_of
from prefixwatch.client.fixes.templates import Template
from prefixwatch.client.fixes.view import View
from prefixwatch.core.alignment import find_runs
from prefixwatch.core.fingerprint import HASH_BYTES, Fingerprint, Fingerprinter
from prefixwatch.core.plan import Advice, Fix, Plan, tool_key
from prefixwatch.core.prompt import Block, Kind, Prompt
from prefixwatch.core.usage import Json


def take_advice(
    template: Template, plan: Plan, view: View, text: str, label: str | None, hasher: Fingerprinter
) -> None:
    """Advice is for the template whose static lines and tools the request has."""
    template.plan, template.advice = plan, Advice()
    candidates = [advice for advice in plan.advice if advice.key == hasher.key]
    if not candidates:
        return
    fingerprint = hasher(Prompt(view.blocks[: view.static]))
    # A line stands between each two blocks of the joined text.
    hashes = b"\0".join(block.hashes for block in fingerprint.system)
    filled = hashes.replace(b"\0", b"")
    tools = set(map(tool_key, fingerprint.tools))
    fitting = [
        (advice.template == label, sum(map(len, advice.lines)) + len(advice.tools), number, starts)
        for number, advice in enumerate(candidates)
        if (starts := find_runs(advice.lines, filled)) is not None and advice.tools.keys() <= tools
    ]
    is_named, size, number, starts = max(fitting, default=(False, 0, 0, []))
    if not is_named and size < min(8, max(1, len(filled) + len(tools))):
        return
    advice = template.advice = candidates[number]
    if len(advice.lines) > 1 and not template.volatility.is_volatile and text.strip():
        template.volatility.adopt(*_outline(advice, starts, hashes, lines_of(text)))
    orders = template.orders
    if Fix.TOOL_ORDER in advice.fixes:
        orders.tools_vary = True
        orders.varying.update(n for n in fingerprint.tools if tool_key(n) not in advice.tools)
    if Fix.KEY_ORDER in advice.fixes:
        _hold_keys(template, view, fingerprint, hasher)


def _outline(
    advice: Advice, starts: list[int], hashes: bytes, lines: list[str]
) -> tuple[Outline, list[str]]:
    places = [at for at, line in enumerate(hashes) if line]
    runs = []
    for number, (start, run) in enumerate(zip(starts, advice.lines, strict=True)):
        first = places[start] if number and run else 0
        is_last = number == len(starts) - 1
        end = len(lines) if is_last or not run else places[start + len(run) - 1] + 1
        runs.append(lines[first:end] if run else [])
    outline = outline_of(runs)
    anchors = ["".join(run[-1:]).rstrip() for run in runs[:-1]]
    changing = []
    for gap in advice.changing:
        # A scrap between two gaps has joined them, under the first one's anchor.
        changing += [each for each in anchors[: gap + 1] if each in outline.anchors][-1:]
    return outline, changing


def _hold_keys(
    template: Template, view: View, fingerprint: Fingerprint, hasher: Fingerprinter
) -> None:
    for at, tool in enumerate(view.blocks[: view.tools]):
        wanted = template.advice.tools.get(tool_key(tool.name), b"")
        if wanted[:1] != fingerprint.shapes[at : at + 1]:
            continue
        if wanted[1:] != fingerprint.hashes[at * HASH_BYTES : (at + 1) * HASH_BYTES]:

            def is_wanted(value: Json, digest: bytes = wanted[1:]) -> bool:
                return hasher(Prompt([Block(Kind.TOOL, value, ())])).hashes == digest

            found = ordering.serialisation(tool.value, is_wanted)
            template.orders.hold(tool.name, found or ordering.normalised(tool.value))
