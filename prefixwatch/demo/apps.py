"""The simulated team's apps: their prompts, and the calls that a task makes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from random import Random

from prefixwatch.core.clock import SECOND, to_datetime
from prefixwatch.core.usage import Json
from prefixwatch.demo.prose import prose


@dataclass(frozen=True)
class App:
    name: str
    team: str
    model: str
    system_tokens: int
    tools: tuple[str, ...]
    tasks_per_day: int
    steps: tuple[int, int]
    """The fewest and the most calls in a task."""
    pause: tuple[int, int]
    """Seconds between them."""
    input_tokens: int
    success_rate: float
    system_ttl: str = "1h"

    @cached_property
    def _instructions(self) -> str:
        return prose(Random(self.name), self.system_tokens)

    @cached_property
    def _tool_definitions(self) -> list[Json]:
        schema = {"type": "object", "properties": {"query": {"type": "string"}}}
        return [
            {"name": name, "description": prose(Random(name), 70), "input_schema": schema}
            for name in self.tools
        ]

    def request(self, messages: list[Json], clock: int | None) -> Json:
        """With a `clock`, the system prompt tells the time."""
        lines = [f"You are the {self.name} assistant.", "Be brief and exact.", self._instructions]
        if clock is not None:
            lines.insert(2, f"The current time is {to_datetime(clock):%Y-%m-%d %H:%M:%S} UTC.")
        marker = {"type": "ephemeral", "ttl": self.system_ttl}
        request: Json = {
            "model": self.model,
            "max_tokens": 1024,
            "thinking": {"type": "disabled"},
            "system": [{"type": "text", "text": "\n".join(lines), "cache_control": marker}],
            "messages": messages,
        }
        if self.tools:
            request["tools"] = self._tool_definitions
        if self.steps[1] > 1:
            request["cache_control"] = {"type": "ephemeral"}
        return request

    def task(self, random: Random, start: int) -> Iterator[tuple[int, list[Json], str]]:
        """The time, the messages and the model's answer, for each call of one task."""
        messages: list[Json] = []
        for _ in range(random.randint(*self.steps)):
            size = random.randint(self.input_tokens // 2, self.input_tokens * 3 // 2)
            messages = [*messages, {"role": "user", "content": prose(random, size)}]
            answer = prose(random, random.randint(60, 240))
            yield start, messages, answer
            messages = [*messages, {"role": "assistant", "content": answer}]
            start += int(random.uniform(*self.pause) * SECOND)


APPS = (
    App(
        name="support",
        team="care",
        model="claude-sonnet-5-6",
        system_tokens=12_000,
        tools=("find_order", "issue_refund", "search_help"),
        tasks_per_day=130,
        steps=(2, 7),
        pause=(15, 110),
        input_tokens=90,
        success_rate=0.9,
    ),
    App(
        name="code-review",
        team="platform",
        model="claude-opus-5-6",
        system_tokens=7_000,
        tools=("read_file", "run_tests", "search_code", "post_comment"),
        tasks_per_day=22,
        steps=(6, 16),
        pause=(4, 25),
        input_tokens=500,
        success_rate=0.82,
    ),
    App(
        name="ticket-triage",
        team="care",
        model="claude-haiku-5-5",
        system_tokens=3_500,
        tools=(),
        tasks_per_day=200,
        steps=(1, 1),
        pause=(0, 0),
        input_tokens=180,
        success_rate=0.97,
    ),
    App(
        name="contract-summary",
        team="legal",
        model="claude-opus-5-6",
        system_tokens=9_000,
        tools=(),
        tasks_per_day=45,
        steps=(1, 1),
        pause=(0, 0),
        input_tokens=900,
        success_rate=0.94,
        system_ttl="5m",
    ),
)
