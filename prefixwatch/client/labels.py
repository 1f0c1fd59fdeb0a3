"""Labels that apply to every call made inside a `with` block or a decorated function."""

import inspect
from collections.abc import Callable, Generator
from contextvars import ContextVar
from functools import wraps
from itertools import islice
from typing import Any, NamedTuple, TypeVar, cast

import msgspec
from xxhash import xxh3_64_hexdigest

from prefixwatch.client.guard import warn_once
from prefixwatch.core.record import MAX_NAME_LENGTH, MAX_TAGS

Function = TypeVar("Function", bound=Callable[..., Any])


class Labels(msgspec.Struct, frozen=True):
    template: str | None = None
    conversation: str | None = None
    task: str | None = None
    tenant: str | None = None
    tags: dict[str, str] | None = None

    def over(self, outer: "Labels") -> "Labels":
        """These labels, with those of `outer` where they have none."""
        return Labels(
            self.template or outer.template,
            self.conversation or outer.conversation,
            self.task or outer.task,
            self.tenant or outer.tenant,
            as_tags(outer.tags | self.tags)
            if outer.tags and self.tags
            else self.tags or outer.tags,
        )


class _Frame(NamedTuple):
    labels: Labels
    block: "Block | None" = None
    outer: "_Frame | None" = None


_frame: ContextVar[_Frame] = ContextVar("prefixwatch_labels", default=_Frame(Labels()))  # noqa: B039


def current_labels() -> Labels:
    return _frame.get().labels


def as_name(value: object) -> str | None:
    """Any value as a label that fits a record. Long ones stay distinct when they are cut."""
    if value is None:
        return None
    data = str(value).encode(errors="backslashreplace")
    name = data.decode()
    if len(name) > MAX_NAME_LENGTH:
        name = f"{name[: MAX_NAME_LENGTH - 17]}~{xxh3_64_hexdigest(data)}"
    return name or None


def as_tags(values: dict[Any, Any]) -> dict[str, str] | None:
    named = {k: v for key, value in values.items() if (k := as_name(key)) and (v := as_name(value))}
    if len(named) > MAX_TAGS:
        warn_once(f"a call can have {MAX_TAGS} tags; the rest are left out")
    return dict(islice(named.items(), MAX_TAGS)) or None


class Block:
    """A context manager and a decorator. Any number of threads and asyncio tasks may share one."""

    def __init__(self, labels: Labels) -> None:
        self._labels = labels

    def __enter__(self) -> Any:
        self._push(self._labels)

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if (frame := self._own_frame()) and frame.outer:
            _frame.set(frame.outer)

    async def __aenter__(self) -> Any:
        return self.__enter__()

    async def __aexit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self.__exit__(kind, error, trace)

    def _push(self, labels: Labels) -> None:
        outer = _frame.get()
        _frame.set(_Frame(labels.over(outer.labels), self, outer))

    def _own_frame(self) -> _Frame | None:
        # A generator may be closed in another context, which never saw this block begin.
        frame: _Frame | None = _frame.get()
        while frame and frame.block is not self:
            frame = frame.outer
        return frame

    def __call__(self, function: Function) -> Function:
        def plain(*args: Any, **kwargs: Any) -> Any:
            with self:
                return function(*args, **kwargs)

        async def coroutine(*args: Any, **kwargs: Any) -> Any:
            with self:
                return await function(*args, **kwargs)

        def generator(*args: Any, **kwargs: Any) -> Any:
            return (yield from _stepped(self._around(function(*args, **kwargs))))

        wrapper: Callable[..., Any] = plain
        if inspect.iscoroutinefunction(function):
            wrapper = coroutine
        elif inspect.isgeneratorfunction(function):
            wrapper = generator
        elif inspect.isasyncgenfunction(function):
            wrapper = self._around_async(function)
        return cast(Function, wraps(function)(wrapper))

    def _around(self, inner: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        with self:
            return (yield from inner)

    def _around_async(self, function: Callable[..., Any]) -> Callable[..., Any]:
        async def async_generator(*args: Any, **kwargs: Any) -> Any:
            inner, own = function(*args, **kwargs), _OwnLabels()
            with own:
                self.__enter__()
            failure: BaseException | None = None
            step = inner.asend(None)
            try:
                while True:
                    with own:
                        item = await step
                    try:
                        step = inner.asend((yield item))
                    except BaseException as thrown:
                        step = inner.athrow(thrown)
            except StopAsyncIteration:
                return
            except BaseException as error:
                failure = error
                raise
            finally:
                with own:
                    self.__exit__(None, failure, None)

        return async_generator


class _OwnLabels:
    """A generator's labels, which hold while it runs and not while its consumer does."""

    def __init__(self) -> None:
        self._other = _frame.get()

    def _swap(self, *_: object) -> None:
        mine, self._other = self._other, _frame.get()
        _frame.set(mine)

    __enter__ = __exit__ = _swap


def _stepped(inner: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
    own = _OwnLabels()
    resume: Callable[[Any], Any] = inner.send
    value = None
    while True:
        try:
            with own:
                item = resume(value)
        except StopIteration as end:
            return end.value
        try:
            resume, value = inner.send, (yield item)
        except BaseException as thrown:
            resume, value = inner.throw, thrown


def template(name: object) -> Block:
    """Name the prompt template of the calls inside."""
    return Block(Labels(template=as_name(name)))


def conversation(id: object) -> Block:
    """Say which conversation the calls inside belong to."""
    return Block(Labels(conversation=as_name(id)))


def tenant(name: object) -> Block:
    """Say which customer the calls inside are made for."""
    return Block(Labels(tenant=as_name(name)))


def tags(**values: object) -> Block:
    """Add tags to the calls inside, on top of those of outer blocks."""
    return Block(Labels(tags=as_tags(values)))
