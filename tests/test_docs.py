"""The manual against the product."""

import json
import re
from importlib import import_module
from pathlib import Path

import pytest
from pydantic_core import to_jsonable_python

import nqrl
from nqrl import keys
from nqrl.agents.registry import BUILT_IN
from nqrl.cli import main
from nqrl.config.resolving import resolve
from nqrl.envs.protocol import AtariProtocol
from nqrl.io.files import as_yaml, parse_yaml
from tests.helpers import AGENTS, PUBLIC_MODULES, ROOT, TINY

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r'```(python|yaml|bash|csv)(?: title="(.*?)")?\n(.*?)```', re.DOTALL)
WALKTHROUGHS = ("getting-started.md", "experiments.md", "interop.md")  # whose commands run too
WALKTHROUGHS += ("offline.md", "estimators.md", "bandits.md", "ranking.md", "continuous.md")
WALKTHROUGHS += ("reports.md",)
BRIEF = TINY | {"eval_every": 100}


def table_of_keys(page):
    rows = re.findall(r"^\| `(\w+)` \|(.*)\|$", (ROOT / "docs" / page).read_text(), re.MULTILINE)
    return {key: [cell.strip() for cell in cells.split("|")] for key, cells in rows}


@pytest.mark.parametrize(
    ("column", "choice"),
    list(
        enumerate(
            [
                {"env": "CartPole-v1"},
                {"env": "Pendulum-v1", "agent": "tqc"},
                {"env": "FrozenLake-v1"},
                {"env": "MinAtar/Breakout-v1"},
                {"env": "Pong"},
            ],
            start=1,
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


def test_every_key_has_the_meaning_that_its_help_gives(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "1000")
    with pytest.raises(SystemExit):
        main(["train", "--help"])
    shown = " ".join(capsys.readouterr().out.split())
    for key, cells in table_of_keys("configuration.md").items():
        meaning = re.sub(r"\[([^]]*)\]\(.*?\)", r"\1", cells[-1])
        assert f"--{key.replace('_', '-')} X {meaning}" in shown


@pytest.mark.parametrize("agent", BUILT_IN)
def test_every_agent_is_listed_with_its_options(agent):
    page, env = ("agents.md", "CartPole") if agent in AGENTS else ("continuous.md", "Pendulum")
    listed = re.findall(r"`(\w+)` (\[.*?\]|[^,]+)", table_of_keys(page)[agent][-1])
    options = to_jsonable_python(resolve({"agent": agent, "env": env}).options)
    assert {key: parse_yaml(value) for key, value in listed} == options


def test_every_key_of_the_atari_protocol_is_listed():
    assert set(keys.names(AtariProtocol)) <= set(table_of_keys("environments.md"))


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if "```python" in page.read_text() or page.name in WALKTHROUGHS],
    ids=lambda page: page.name,
)
def test_the_examples_run(page):
    if page.name != "getting-started.md":  # which makes the run that the other pages use
        nqrl.train("nq_dqn", "CartPole-v1", out="runs/first", **TINY)
    Path("brief.yaml").write_text(as_yaml(BRIEF))
    names, statuses = {}, []
    for language, file, code in EXAMPLE.findall(page.read_text()):
        if file:
            trains = language == "yaml" and "problem" not in parse_yaml(code)
            Path(file).write_text(as_yaml(parse_yaml(code) | BRIEF) if trains else code)
        elif language == "python":
            exec(code, names)
        elif language == "bash" and page.name in WALKTHROUGHS:
            statuses += [main(shortened(line)) for line in code.splitlines()]
    assert not any(statuses)
    assert statuses or names.keys() - {"__builtins__"}


@pytest.mark.parametrize("package", ["nqrl.agents", "nqrl.algorithms", "nqrl.nn"])
def test_every_name_for_authors_of_agents_has_a_docstring(package):
    module = import_module(package)
    written = {name: getattr(module, name).__doc__ or f"{name}(" for name in module.__all__}
    assert [name for name, text in written.items() if text.startswith(f"{name}(")] == []


def test_the_tutorial_runs_and_stores_no_output(monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    cells = json.loads((ROOT / "docs/tutorial.ipynb").read_text())["cells"]
    names = {}
    for cell in (cell for cell in cells if cell["cell_type"] == "code"):
        assert cell["outputs"] == []
        exec(re.sub(r"STEPS = \w+", "STEPS = 1_040", "".join(cell["source"])), names)
    assert "from the fixed point" in names["check"].notes["exact"]
    assert Path("comparison.png").is_file()
    names["plt"].close(names["figure"])


def shortened(command):
    """Its arguments, for a run of a 250th of the steps."""
    words = re.sub(r"(?<=--steps )\d+", lambda steps: str(int(steps[0]) // 250), command).split()
    brief = ["--config", "brief.yaml"] if "--agent" in words and "--data" not in words else []
    return [words[1].removesuffix(".py"), *words[2:], *brief]


def test_the_api_reference_lists_every_public_module():
    listed = re.findall(r"^\| \[`(.*?)`", (ROOT / "docs/api.md").read_text(), re.MULTILINE)
    assert sorted(listed) == sorted(PUBLIC_MODULES)


def test_every_link_leads_to_a_file():
    links = [
        page.parent / link.partition("#")[0]
        for page in PAGES
        for link in re.findall(r"\]\((?!https?:)(.*?)\)", page.read_text())
    ]
    assert links
    assert [link for link in links if not link.exists()] == []
