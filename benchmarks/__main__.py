"""Runs the benchmarks named on the command line, or all of them."""

import sys

from prefixwatch.core.discovery import modules_of

if __name__ == "__main__":
    for module in modules_of("benchmarks"):
        name = module.__name__.rpartition(".")[2]
        if hasattr(module, "main") and name in (sys.argv[1:] or [name]):
            print(f"\n## {name}: {module.__doc__.splitlines()[0]}", flush=True)
            module.main()
