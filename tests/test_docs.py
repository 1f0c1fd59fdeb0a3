"""The examples in the README and the docs run, and their links and settings exist."""

import re
import shlex
import tomllib
from pathlib import Path

import pytest
import typer

from prefixwatch.cli import create_cli
from prefixwatch.cli.plain import COMMANDS
from prefixwatch.service.settings import Section, Settings
from tests.support.loopback import loopback
from tests.support.sdks import reply_to
from tests.support.watching import exported

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def pages_with(language):
    pages = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pages_with("python")
def test_python_examples_run(page, monkeypatch):
    names = {}
    with exported(monkeypatch) as records, loopback(reply_to) as provider:
        for name in ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL"):
            monkeypatch.setenv(name, provider.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
        for block in blocks(page, "python"):
            exec(block, names)
        for name in [name for name in names if name.startswith("test_")]:
            names[name]()
        assert len(records()) >= len(provider.received)


@pages_with("toml")
def test_settings_examples_are_accepted(page):
    for block in blocks(page, "toml"):
        assert Settings(tomllib.loads(block), environment=False)


@pages_with("sh")
def test_commands_take_the_options_shown(page):
    lines = re.findall(r"^(?:\S+=\S+ )?prefixwatch (.*)", "".join(blocks(page, "sh")), re.MULTILINE)
    for words in (shlex.split(line, comments=True) for line in lines):
        command = typer.main.get_command(create_cli()).commands[words[0]]
        if words[1:] and hasattr(command, "commands"):
            command = command.commands[words[1]]
        known = {name for parameter in command.params for name in parameter.opts}
        assert words[0] in COMMANDS or {word for word in words if word.startswith("--")} <= known


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [heading.replace(" ", "-") for heading in headings]


def test_every_setting_is_listed():
    Settings({})
    listed = set(re.findall(r"`(\w+)`", (ROOT / "docs/configuration.md").read_text()))
    assert {name for kind in Section.__subclasses__() for name in kind.model_fields} <= listed
