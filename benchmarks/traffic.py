"""Synthetic records without fingerprints: conversations over 500 templates, in order of time."""

from random import Random

import msgspec

from prefixwatch.core.clock import DAY, to_datetime, wall_clock

MODELS = ("claude-sonnet-5-6", "claude-opus-5-6", "claude-haiku-5-5", "gpt-6.2-sol")
TEMPLATES = 500
BATCH = 10_000


def batches(count, span=30 * DAY, end=None, seed=0):
    """Request bodies for /v1/usage and /v1/tasks. One conversation in four is a task."""
    random = Random(seed)
    start, step = (end or wall_clock()) - span, span // count
    chats = [None] * 20
    for first in range(0, count, BATCH):
        rows, outcomes = [], []
        for number in range(first, min(first + BATCH, count)):
            slot, time = random.randrange(len(chats)), to_datetime(start + number * step)
            if chats[slot] is None:
                template = int(TEMPLATES * random.random() ** 2)
                name = f"{random.getrandbits(48):012x}"
                chats[slot] = (template, name, random.random() < 0.25, 4000 + template * 16)
            template, name, is_task, cached = chats[slot]
            written = random.randrange(100, 900)
            rows.append(
                {
                    "id": f"{random.getrandbits(64):016x}",
                    "time": time,
                    "model": MODELS[template % len(MODELS)],
                    "uncached": random.randrange(3, 40),
                    "cache_read": cached,
                    "cache_write": written,
                    "output": random.randrange(20, 600),
                    "template": f"template-{template}",
                    "conversation": name,
                    "task": name if is_task else None,
                    "tags": {"release": f"1.{number * 10 // count}"},
                }
            )
            chats[slot] = (template, name, is_task, cached + written)
            if random.random() < 1 / 8:
                chats[slot] = None
                if is_task:
                    outcomes.append({"task": name, "success": random.random() < 0.9, "time": time})
        yield msgspec.json.encode(rows), msgspec.json.encode(outcomes)
