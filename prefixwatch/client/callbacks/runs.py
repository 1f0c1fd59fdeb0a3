"""Lets a framework's callback hand a call to the SDK's hook, which sees the request as it is sent.

A callback opens a run before the framework calls its model. If a hook claims the run, the hook's
record is the only one. If none does, the callback makes a record from what the framework tells.
"""

from contextvars import ContextVar
from dataclasses import dataclass

from prefixwatch.client.hook import Hook
from prefixwatch.client.labels import Labels, as_name, current_labels
from prefixwatch.core.usage import dig


@dataclass(slots=True)
class Run:
    hook: Hook
    labels: Labels
    model: object = None
    """Tells the prompts that one model was given together, which share a run."""
    waiting: int = 1
    """The calls that are yet to be made."""
    is_claimed: bool = False
    fixes: tuple[str, ...] = ()
    """Those that were applied before the SDK was called."""


_run: ContextVar[Run | None] = ContextVar("prefixwatch_run", default=None)


def open_run(run: Run) -> Run:
    earlier = waiting_run()
    if earlier and run.model is not None and earlier.model is run.model:
        earlier.waiting += 1
        return earlier
    _run.set(run)
    return run


def waiting_run() -> Run | None:
    run = _run.get()
    return run if run and run.waiting > 0 else None


def claim_run() -> None:
    if run := waiting_run():
        run.is_claimed = True
        run.waiting -= 1


def labels_in(metadata: object, defaults: Labels) -> Labels:
    """The labels that a framework's metadata names, then the app's own, then the defaults."""
    names = ("template", "conversation", "task", "tenant")
    named = Labels(*(as_name(dig(metadata, f"prefixwatch_{name}")) for name in names))  # type: ignore[arg-type]
    outer = waiting_run()
    return named.over(current_labels()).over(outer.labels if outer else Labels()).over(defaults)
