"""Imported by the process that children are forked from. It does each job once, so that they start in milliseconds."""

import gc
import tempfile
from pathlib import Path

import hardwon.db.psycopg_setup  # noqa: F401
from tests.faults import aiming, support, workloads  # noqa: F401

with tempfile.TemporaryDirectory() as folder, support.quick_store(Path(folder, "warm.db"), background=False) as store:
    workloads.Ledger().prepare(store)
    for job in [*workloads.WORKLOADS] * 2:
        workloads.perform(lambda message: None, store, job, "warm")
    store.flush()

gc.freeze()  # a collection in the child would copy every page
