"""`store.decisions.advisories`: a change of policy is suggested, approved by an admin's signature, then applied."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any, Literal

from hardwon.context import Context
from hardwon.db.session import Session, Transaction
from hardwon.decisions import checks
from hardwon.decisions.deciding import policies
from hardwon.decisions.exceptions import BadSignature
from hardwon.decisions.governance.signing import is_signed, parse_key
from hardwon.decisions.hashing import compact, hash_of
from hardwon.decisions.options import DEFAULT_POLICY, TUNABLE, Options, parse_options
from hardwon.decisions.repository import advisories, tasks
from hardwon.decisions.results import Admin
from hardwon.decisions.rows import AdvisoryRow, AdvisoryStatus
from hardwon.decisions.secrecy import Scrubber
from hardwon.errors import Conflict, InvalidInput, NotFound
from hardwon.ids import new_id

WATCHED = timedelta(days=7)
ALARMING_REJECTIONS = 3
ALARMING_SHARE = 0.5


@dataclass(frozen=True, kw_only=True)
class Advisory(AdvisoryRow):
    """A proposed change to the options of `decide`, and whether it has been approved and applied."""

    in_effect: bool
    approval_message: str
    """What an admin signs."""


def policy_hash(policy_id: str, task_type: str | None, changes: Mapping[str, Any]) -> str:
    return hash_of({"policy_id": policy_id, "task_type": task_type, "changes": changes})


def approval_message(tenant: str, advisory: AdvisoryRow) -> str:
    """Names the tenant and the store that raised the advisory, so that a signature is worthless anywhere else."""
    parts = ["ADVISORY_APPROVED", tenant, advisory.node, advisory.advisory_id, advisory.suggested_policy_hash]
    return compact(parts).decode()


def checked_changes(policy_id: str, changes: Mapping[str, Any]) -> dict[str, Any]:
    if not isinstance(changes, Mapping) or not changes or not TUNABLE.issuperset(changes):
        raise InvalidInput(f"An advisory changes one or more of: {', '.join(sorted(TUNABLE))}.")
    options = parse_options({**changes, "policy": policy_id})
    policies.validate(options)
    return options.model_dump(include=set(changes))


def check_approval(session: Session, advisory: AdvisoryRow) -> None:
    """Run again on applying: the admin may have been removed since, or the advisory may have been imported."""
    name, admin = advisory.advisory_id, advisory.admin_node_id or ""
    if not any(known.admin_node_id == admin for known in advisories.all_admins(session)):
        raise BadSignature(f"Advisory {name!r}: {admin} is not a registered admin. See `hardwon admins list`.")
    if not is_signed(approval_message(session.tenant, advisory), advisory.signature or "", admin):
        raise BadSignature(f"The signature is not that admin's approval of advisory {name!r} in this store and tenant.")
    if advisory.suggested_policy_hash != policy_hash(advisory.policy_id, advisory.task_type, advisory.changes):
        raise BadSignature(f"The changes of advisory {name!r} are not those of its hash. Create a new one.")
    checked_changes(advisory.policy_id, advisory.changes)


def tune(tx: Transaction, advisory: AdvisoryRow) -> None:
    earlier = [known for known, _ in advisories.tunings(tx, advisory.policy_id, advisory.task_type)]
    seq = tx.record(
        "POLICY_TUNED",
        advisory.advisory_id,
        policy_id=advisory.policy_id,
        from_policy_hash=earlier[-1]
        if earlier
        else policies.binding(Options(policy=advisory.policy_id))["policy_hash"],
        to_policy_hash=advisory.suggested_policy_hash,
    )
    advisories.put(tx, advisory, seq)


def reuse_keeps_failing(attempts: int, rejections: int) -> bool:
    return rejections >= ALARMING_REJECTIONS and rejections >= ALARMING_SHARE * attempts


def raise_own(context: Context) -> int:
    """Suggests ending reuse where it keeps being rejected. Tasks that an earlier advisory covered count no more."""
    with context.read() as session:
        recent = tasks.reuse_results(session, context.now() - WATCHED)
    if not any(task.reuse_rejections for task in recent):
        return 0
    with context.write() as tx:
        latest = {(a.task_type, a.policy_id): a for a, _ in reversed(advisories.listed(tx, None, author="store"))}
        attempts, rejections = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
        for task in recent:
            last = latest.get(kind := (task.task_type, task.policy_id))
            closed_at = last and (last.applied_at or last.rejected_at)
            if last is None or (closed_at and task.finished_at > closed_at):
                attempts[kind] += task.reuse_attempts
                rejections[kind] += task.reuse_rejections
        failing = [kind for kind in attempts if reuse_keeps_failing(attempts[kind], rejections[kind])]
        for kind in failing:
            reason = (
                f"The quorum rejected {rejections[kind]} of {attempts[kind]} reused answers within {WATCHED.days} days."
            )
            _create(context, tx, new_id(), kind[1], kind[0], {"reuse_max_attempts": 0}, reason, "store")
    return len(failing)


def _create(
    context: Context,
    tx: Transaction,
    advisory_id: str,
    policy_id: str,
    task_type: str | None,
    changes: dict[str, Any],
    reason: str,
    author: Literal["operator", "store"],
) -> None:
    if advisories.get(tx, advisory_id):
        raise Conflict(f"There is already an advisory {advisory_id!r}. Choose another id.")
    suggested = policy_hash(policy_id, task_type, changes)
    row = AdvisoryRow(
        advisory_id=advisory_id,
        node=context.db.node,
        policy_id=policy_id,
        task_type=task_type,
        changes=changes,
        suggested_policy_hash=suggested,
        reason=reason,
        author=author,
        status="created",
        created_at=tx.now,
    )
    advisories.put(tx, row)
    said = {"policy_id": policy_id, "suggested_policy_hash": suggested, "reason_digest": hash_of(reason)}
    tx.record("ADVISORY_CREATED", advisory_id, author=author, **said)


def _shown(session: Session, kept: advisories.Kept) -> Advisory:
    message = approval_message(session.tenant, kept.advisory)
    return Advisory(**vars(kept.advisory), in_effect=kept.in_effect, approval_message=message)


def _require(session: Session, advisory_id: str) -> advisories.Kept:
    checks.text(advisory_id, "An advisory's id")
    if kept := advisories.get(session, advisory_id):
        return kept
    raise NotFound(f"There is no advisory {advisory_id!r}. `hardwon advisories list` shows them.")


def _in_turn(session: Session, advisory_id: str, step: str, *allowed: AdvisoryStatus) -> AdvisoryRow:
    advisory, in_effect = _require(session, advisory_id)
    if in_effect or advisory.status not in allowed:
        raise Conflict(
            f"Advisory {advisory_id!r} is {advisory.status}, so it cannot be {step}. "
            "An advisory is created, approved and applied, in that order and once."
        )
    return advisory


class Advisories:
    """`store.decisions.advisories`: proposes, approves and applies changes to the options of `decide`."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def create(
        self,
        changes: Mapping[str, Any],
        *,
        reason: str,
        policy_id: str = DEFAULT_POLICY,
        task_type: str | None = None,
        advisory_id: str | None = None,
    ) -> Advisory:
        """Suggests new values for keywords of `decide`, for tasks under this policy: of one type, or of all."""
        name = new_id() if advisory_id is None else checks.name(advisory_id, "An advisory's id")
        kind = None if task_type is None else checks.name(task_type, "A task type")
        values, scrub = checked_changes(policy_id, changes), Scrubber(self._context.redact)
        if scrub.value(values) != values:
            raise InvalidInput("The changes hold a secret. Give it to the verifier itself, not to its policy.")
        if not checks.reason(reason).strip():
            raise InvalidInput("An advisory needs a reason, for the admin who will judge it.")
        note = scrub.note(reason)
        with self._context.write() as tx:
            _create(self._context, tx, name, policy_id, kind, values, note, "operator")
            return _shown(tx, _require(tx, name))

    def approve(self, advisory_id: str, *, admin_node_id: str, signature: str) -> Advisory:
        """`signature` is the admin's over the advisory's `approval_message`; `admin_node_id` is their public key."""
        admin = parse_key(admin_node_id, "admin_node_id")
        checks.text(signature, "A signature")
        with self._context.write() as tx:
            created = _in_turn(tx, advisory_id, "approved", "created")
            approved = replace(created, status="approved", admin_node_id=admin, signature=signature, approved_at=tx.now)
            check_approval(tx, approved)
            advisories.put(tx, approved)
            signed = {"signature": signature, "suggested_policy_hash": created.suggested_policy_hash}
            tx.record("ADVISORY_APPROVED", advisory_id, admin_node_id=admin, **signed)
            return _shown(tx, _require(tx, advisory_id))

    def apply(self, advisory_id: str, *, policy_hash: str | None = None) -> Advisory:
        """Puts an approved advisory into effect. With `policy_hash`, only if that is the hash that was approved."""
        with self._context.write() as tx:
            # One that was applied in another store is not yet in effect in this one.
            approved = _in_turn(tx, advisory_id, "applied", "approved", "applied")
            if policy_hash not in (None, approved.suggested_policy_hash):
                raise Conflict(f"Advisory {advisory_id!r} was approved for {approved.suggested_policy_hash}, no other.")
            check_approval(tx, approved)
            tx.record("ADVISORY_APPLIED", advisory_id, applied_policy_hash=approved.suggested_policy_hash)
            tune(tx, replace(approved, status="applied", applied_at=approved.applied_at or tx.now))
            return _shown(tx, _require(tx, advisory_id))

    def reject(self, advisory_id: str, *, reason: str = "") -> Advisory:
        """Rejects an advisory for good. One that has been applied can only be undone by another advisory."""
        note = Scrubber(self._context.redact).note(checks.reason(reason))
        with self._context.write() as tx:
            pending = _in_turn(tx, advisory_id, "rejected", "created", "approved")
            advisories.put(tx, replace(pending, status="rejected", rejected_at=tx.now, rejection=note))
            tx.record("ADVISORY_REJECTED", advisory_id)
            return _shown(tx, _require(tx, advisory_id))

    def get(self, advisory_id: str) -> Advisory:
        """The advisory with this id."""
        with self._context.read() as session:
            return _shown(session, _require(session, advisory_id))

    def list(self, *, status: AdvisoryStatus | None = None, limit: int = 100, offset: int = 0) -> Sequence[Advisory]:
        """Newest first."""
        checks.one_of(status, AdvisoryStatus)
        with self._context.read() as session:
            return [
                _shown(session, one) for one in advisories.listed(session, checks.page(limit, offset), status=status)
            ]

    def add_admin(self, public_key: str, *, name: str = "") -> Admin:
        """Lets the holder of this key approve advisories."""
        key, label = parse_key(public_key), name and checks.name(name, "An admin's name")
        with self._context.write() as tx:
            if advisories.add_admin(tx, Admin(admin_node_id=key, name=label, added_at=tx.now)):
                tx.record("ADMIN_ADDED", key)
            return next(admin for admin in advisories.all_admins(tx) if admin.admin_node_id == key)

    def remove_admin(self, public_key: str) -> None:
        """What the admin approved can no longer be applied; what is in effect stays so."""
        key = parse_key(public_key)
        with self._context.write() as tx:
            if not advisories.remove_admin(tx, key):
                raise NotFound(f"{key} is not an admin. `hardwon admins list` shows who is.")
            tx.record("ADMIN_REMOVED", key)

    def admins(self) -> Sequence[Admin]:
        """Those who may approve advisories."""
        with self._context.read() as session:
            return advisories.all_admins(session)
