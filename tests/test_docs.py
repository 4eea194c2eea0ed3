"""Every ```python block of the manual runs, a page at a time, and every link leads somewhere."""

import re
import shlex
import subprocess
import sys

import pytest

from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.M | re.S)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path):
    (tmp_path / "page.py").write_text("\n".join(examples(page)))
    result = subprocess.run([sys.executable, "page.py"], cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr


@pytest.mark.slow
def test_the_tutorial_prints_what_it_says(tmp_path):
    """A block with a title is saved under that name, and each command of a console block is run."""
    text = (ROOT / "docs" / "tutorial.md").read_text()
    for name, content in re.findall(r'^```\w+ title="(.+?)"\n(.*?)^```', text, re.M | re.S):
        (tmp_path / name).write_text(content)
    session = "".join(re.findall(r"^```console\n(.*?)^```", text, re.M | re.S))
    programs = {"python": [sys.executable], "hardwon": [sys.executable, "-m", "hardwon"]}
    commands = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", session, re.M)
    assert commands
    for command, printed in commands:
        program, *arguments = shlex.split(command)
        line = [*programs[program], *arguments]
        result = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=300)
        assert (result.returncode, result.stdout.split()) == (0, printed.split()), f"{command}\n{result.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_to_files(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
