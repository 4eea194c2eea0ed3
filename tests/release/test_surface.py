"""A program written against a release keeps working."""

from pathlib import Path

import pytest

from tests.release.surface import surface

RELEASED = set(Path(__file__).with_name("surface.txt").read_text().splitlines())


@pytest.fixture(scope="module")
def present():
    return set(surface())


def test_nothing_that_was_public_is_gone(present):
    assert sorted(line for line in RELEASED - present if " requires " not in line) == []


def test_nothing_becomes_public_or_required_unnoticed(present):
    assert sorted(present - RELEASED) == [], "See tests/release/surface.py. A new requirement breaks callers."
