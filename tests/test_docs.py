"""Every ```python block of the manual runs, a page at a time, and every link leads somewhere."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest

import hardwon
from tests.release.surface import public_names
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.M | re.S)


def save_files(text, folder):
    """A block with a title is that file, or a change to it."""
    for language, name, content in re.findall(r'^```(\w+) title="(.+?)"\n(.*?)^```', text, re.M | re.S):
        file = folder / name
        file.parent.mkdir(exist_ok=True)
        file.write_text(patched(file.read_text(), content) if language == "diff" else content)


def patched(source, diff):
    for line, added in re.findall(r"^ (.*\n)\+(.*\n)", diff, re.M):
        assert source.count(line) == 1, line
        source = source.replace(line, line + added)
    return source


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path):
    (tmp_path / "page.py").write_text("\n".join(examples(page)))
    result = subprocess.run([sys.executable, "page.py"], cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr


@pytest.mark.slow
def test_the_tutorial_prints_what_it_says(tmp_path):
    text = (ROOT / "docs" / "tutorial.md").read_text()
    save_files(text, tmp_path)
    session = "".join(re.findall(r"^```console\n(.*?)^```", text, re.M | re.S))
    programs = {"python": [sys.executable], "hardwon": [sys.executable, "-m", "hardwon"]}
    commands = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", session, re.M)
    assert commands
    for command, printed in commands:
        program, *arguments = shlex.split(command)
        line = [*programs[program], *arguments]
        result = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=300)
        assert (result.returncode, result.stdout.split()) == (0, printed.split()), f"{command}\n{result.stderr}"


@pytest.mark.slow
def test_the_contributing_page_adds_a_format_a_language_and_a_kind(tmp_path):
    shutil.copytree(ROOT / "src", tmp_path / "src")
    save_files((ROOT / "docs" / "contributing.md").read_text(), tmp_path)
    line, on_the_copy = [sys.executable, "-m", "pytest", "tests"], os.environ | {"PYTHONPATH": str(tmp_path / "src")}
    result = subprocess.run(line, cwd=tmp_path, env=on_the_copy, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stdout


def test_the_readme_shows_the_prompt_that_the_example_runs_teach(tmp_path):
    with hardwon.Store(tmp_path / "store.db") as store:
        store.learn(ROOT / "examples" / "runs.jsonl")
        prompt = store.recall("Please refund order 1045.", scopes=["service:shop"]).prompt
    assert f"```\n{prompt}\n```" in (ROOT / "README.md").read_text()


def test_the_reference_has_every_public_name():
    pages = "".join(page.read_text() for page in (ROOT / "docs" / "reference").glob("*.md"))
    listed = {path.rpartition(".")[2] for path in re.findall(r"^::: (\S+)", pages, re.M)}
    assert {path.rpartition(".")[2] for path in public_names()} - listed == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_to_files(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
