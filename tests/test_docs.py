"""The manual against the product."""

import re
from pathlib import Path

import pytest
from pydantic_core import to_jsonable_python

import nqrl
from nqrl import keys
from nqrl.envs.protocol import AtariProtocol
from nqrl.files import parse_yaml
from nqrl.training.config import resolve
from tests.helpers import AGENTS, ROOT, TINY

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r'```python(?: title="(.*?)")?\n(.*?)```', re.DOTALL)


def table_of_keys(page):
    rows = re.findall(r"^\| `(\w+)` \|(.*)\|$", (ROOT / "docs" / page).read_text(), re.MULTILINE)
    return {key: [cell.strip() for cell in cells.split("|")] for key, cells in rows}


@pytest.mark.parametrize(
    ("column", "choice"),
    list(
        enumerate(
            [
                {"env": "CartPole-v1"},
                {"env": "FrozenLake-v1"},
                {"env": "MinAtar/Breakout-v1"},
                {"env": "Pong"},
            ]
        )
    ),
)
def test_every_key_is_listed_with_its_value_in_each_recipe(column, choice):
    config = resolve({"agent": "nq_dqn"} | choice)
    actual = vars(config.settings)
    listed = {
        key: parse_yaml(cells[column] or cells[0])
        for key, cells in table_of_keys("configuration.md").items()
    }
    assert listed == actual | {"hidden": list(actual["hidden"])}


@pytest.mark.parametrize("agent", AGENTS)
def test_every_agent_is_listed_with_its_options(agent):
    listed = re.findall(r"`(\w+)` (\[.*?\]|[^,]+)", table_of_keys("agents.md")[agent][-1])
    options = to_jsonable_python(resolve({"agent": agent, "env": "CartPole-v1"}).options)
    assert {key: parse_yaml(value) for key, value in listed} == options


def test_every_key_of_the_atari_protocol_is_listed():
    assert set(keys.names(AtariProtocol)) <= set(table_of_keys("environments.md"))


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda page: page.name
)
def test_the_python_examples_run(page):
    nqrl.train("nq_dqn", "CartPole-v1", out="runs/first", **TINY)
    names = {}
    for file, code in EXAMPLE.findall(page.read_text()):
        if file:
            Path(file).write_text(code)
        else:
            exec(code, names)
    assert names.keys() - {"__builtins__"}


def test_every_link_leads_to_a_file():
    links = [
        page.parent / link.partition("#")[0]
        for page in PAGES
        for link in re.findall(r"\]\((?!https?:)(.*?)\)", page.read_text())
    ]
    assert links
    assert [link for link in links if not link.exists()] == []
