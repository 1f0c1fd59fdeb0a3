"""Python imports this at its start under `prefixwatch run`, which puts this folder on the path."""

import json
import os
import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec


def _run_the_one_that_this_hides() -> None:
    here = os.path.dirname(__file__)  # noqa: PTH120
    sys.path[:] = [folder for folder in sys.path if folder != here]
    if (spec := PathFinder.find_spec("sitecustomize")) and spec.loader:
        sys.modules["sitecustomize"] = module = module_from_spec(spec)
        spec.loader.exec_module(module)


def _hook_every_client() -> None:
    try:
        import prefixwatch
    except ImportError:
        print(f"prefixwatch: not installed for {sys.executable}, so not watching", file=sys.stderr)
        return
    options = json.loads(os.environ.get("PREFIXWATCH_RUN") or "null")
    if options is None:
        prefixwatch.watch_all()
    else:
        prefixwatch.optimize_all(**options)


if __name__ == "sitecustomize":
    _run_the_one_that_this_hides()
    _hook_every_client()
