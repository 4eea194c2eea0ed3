"""Many decisions to look up, written quickly."""

from dataclasses import replace

from benchmarks.reuse import decide
from hardwon.decisions.exchange import dossiers
from hardwon.decisions.hashing import hash_of
from hardwon.decisions.repository import tasks
from hardwon.decisions.service import Decisions


def question(n: int) -> str:
    return f"What is the refund policy for order {n}, which was delivered late and arrived damaged?"


def fill(decisions: Decisions, count: int) -> None:
    """Writes copies of one real decision, each under a question of its own. An Exact hit needs no vector."""
    decide(decisions, "orders", "template")
    context = decisions._context
    with context.read() as session:
        template = dossiers.load(session, tasks.keys(session)[0])
    for start in range(0, count, 1000):
        with context.write() as tx:
            for n in range(start, min(count, start + 1000)):
                inputs, task_id = {"text": question(n)}, f"task-{n}"
                task = replace(template.task, task_id=task_id, inputs=inputs, input_digest=hash_of(inputs))
                decision = replace(template.decision, task_id=task_id)
                dossiers.store(context, tx, replace(template, task=task, decision=decision), None)
