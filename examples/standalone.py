"""Standalone: the store is a file in the agent's own process. What Monday's run learns, Tuesday's is told."""

import tempfile
from pathlib import Path

import hardwon

SCOPES = ["service:shop"]


def refund(store: hardwon.Store | hardwon.Client, order: int) -> None:
    """Stands in for an agent: the shop refuses to refund an order until it is settled."""
    with store.task(f"Refund order {order}", scopes=SCOPES) as task:
        print(task.prompt or "(The prompt is empty.)")
        is_warned = "settle" in task.prompt
        if not is_warned:
            task.step("refund", {"order": order}, error="409 order not settled")
        task.step("settle", {"order": order}, result="ok")
        task.step("refund", {"order": order}, result="refunded")
        task.succeed()
    print(f"Refunded order {order} {'at the first try' if is_warned else 'after an error'}.\n")


def main(folder: Path) -> None:
    for day, order in (("Monday", 17), ("Tuesday", 42)):
        print(f"{day}:")
        with hardwon.Store(folder / "lessons.db") as store:
            refund(store, order)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
