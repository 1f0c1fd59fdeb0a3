"""Tunes a process that is Prefixwatch's own. The client never calls this in its host."""

import gc
import sys


def collect_garbage_rarely() -> None:
    """Records make many objects and few cycles. Collecting would take a fifth of the time."""
    gc.set_threshold(100_000, 20, 20)


def do_without_pandas() -> None:
    """Only Streamlit needs it, but pyarrow would load it, which takes a quarter of a second."""
    sys.meta_path.insert(0, _NoPandas)


class _NoPandas:
    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("this process does without pandas", name=name)
