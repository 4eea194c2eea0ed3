from random import Random

import pytest

from hardwon.recall import service


@pytest.fixture(autouse=True)
def chance(monkeypatch):
    """Seeds the draw of each task's group, and returns a second generator for the outcomes."""
    monkeypatch.setattr(service, "_chance", Random(1))
    return Random(2)
