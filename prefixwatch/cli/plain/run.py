import json
import os
import subprocess
import sys
from argparse import REMAINDER, ArgumentParser
from pathlib import Path

from prefixwatch.cli.terminal import fail
from prefixwatch.client import bootstrap
from prefixwatch.client.fixes.options import Options


def main(parser: ArgumentParser, arguments: list[str]) -> None:
    parser.usage = "prefixwatch run [options] -- python app.py"
    parser.add_argument("--optimize", action="store_true", help="fix requests too")
    parser.add_argument("--relocate", action="store_true", help="may move volatile text")
    parser.add_argument("--stagger", action="store_true", help="may hold a cold fan-out")
    parser.add_argument("--holdout", type=float, default=0, metavar="SHARE", help="such as 0.05")
    parser.add_argument("--provider", metavar="NAME", help="what is behind a custom base URL")
    parser.add_argument("command", nargs=REMAINDER, help="the program and its arguments")
    options = vars(parser.parse_args(arguments))
    command, is_optimized = options.pop("command"), options.pop("optimize")
    command = command[1:] if command[:1] == ["--"] else command
    if not command:
        parser.error("name the program to run")
    if any(options.values()) and not is_optimized:
        parser.error("these options need --optimize")
    try:
        Options(holdout=options["holdout"])
    except ValueError as error:
        parser.error(str(error))
    path = filter(None, (str(Path(bootstrap.__file__).parent), os.environ.get("PYTHONPATH")))
    os.environ["PYTHONPATH"] = os.pathsep.join(path)
    os.environ["PREFIXWATCH_RUN"] = json.dumps(options if is_optimized else None)
    try:
        if sys.platform == "win32":  # It cannot replace a process.
            raise SystemExit(subprocess.call(command))
        os.execvp(command[0], command)
    except OSError as error:
        fail(f"cannot run {command[0]}: {error.strerror}")
