"""Runs and nodes whose teaching has been undone, and must not come back."""

from hardwon.db.session import Session


def is_retracted(session: Session, node: str, run: str) -> bool:
    return False
