"""What a short-lived process pays for."""

import subprocess
import sys

import pytest

import hardwon
from hardwon import parts
from tests.support import refund_run

RECALL_ONCE = """
import sys, hardwon
with hardwon.Store(sys.argv[1]) as store:
    assert "settle" in store.recall("Refund order 5", scopes=["service:shop"]).prompt
print(*sys.modules)
"""
UNNEEDED = {
    *("alembic", "cryptography", "httpx2", "sqlglot"),
    *("hardwon.decisions", "hardwon.fleet", "hardwon.holdout", "hardwon.ingest.reading", "hardwon.learning.learner"),
}


@pytest.mark.slow
def test_a_process_that_only_recalls_imports_neither_the_learner_nor_decisions(new_location):
    with hardwon.Store(location := new_location()) as store:
        store.learn(refund_run("r1"))
    imported = subprocess.check_output([sys.executable, "-c", RECALL_ONCE, location], text=True).split()
    assert UNNEEDED.intersection(imported) == set()


def test_every_part_is_where_its_line_says():
    assert all(getattr(parts, name) for name in parts._HOMES)
    assert not hasattr(parts, "nothing")
