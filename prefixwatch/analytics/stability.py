"""Whether a request starts as an earlier one of its template did."""

from prefixwatch.analytics.memory import Memory
from prefixwatch.analytics.verdict import Verdict
from prefixwatch.core.clock import HOUR
from prefixwatch.core.fingerprint import Fingerprint

WINDOW = HOUR


def judge_stability(memory: Memory, verdict: Verdict, fingerprint: Fingerprint) -> None:
    template = ("template", verdict.template, fingerprint.key)
    head = ("head", template, fingerprint.head)
    static = ("static", template, fingerprint.static)
    if memory.get(template):
        verdict.prefix_stable = memory.get(head) is not None
        verdict.static_stable = memory.get(static) is not None
    for key in (template, head, static):
        memory.put(key, True, verdict.time + WINDOW)
