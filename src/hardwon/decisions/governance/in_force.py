"""The values that applied advisories have set, where a later advisory overrides an earlier one."""

from dataclasses import dataclass
from typing import Any

from hardwon.db.session import Session
from hardwon.decisions.repository import advisories


@dataclass(frozen=True)
class Setting:
    policy_id: str
    task_type: str | None
    """None for every type that has no setting of its own."""
    name: str
    value: Any
    advisory_id: str


def settings(session: Session) -> list[Setting]:
    found: list[Setting] = []
    for one in advisories.in_effect(session):
        found = [
            old
            for old in found
            if not (
                old.policy_id == one.policy_id and old.name in one.changes and one.task_type in (None, old.task_type)
            )
        ]
        found += [Setting(one.policy_id, one.task_type, *change, one.advisory_id) for change in one.changes.items()]
    return sorted(found, key=lambda setting: (setting.policy_id, setting.task_type or "", setting.name))
