"""What a run says about each card that it was given."""

import re

from hardwon.cards.model import CardRow
from hardwon.learning.critic import succeeded
from hardwon.learning.distil import Findings
from hardwon.learning.run import Move


def credit(findings: Findings, card: CardRow) -> bool | None:
    """None for a card that played no part; a failure for a fix that was tried in vain; otherwise the run's outcome."""
    if not _played_a_part(findings, card):
        return None
    if "fix" in card["facts"] and _was_tried_in_vain(findings, card):
        return False
    return succeeded(findings.review)


def _played_a_part(findings: Findings, card: CardRow) -> bool:
    facts, moves = card["facts"], findings.run.moves
    if not moves or "tool" not in facts:  # nothing to be precise with
        return True
    if card["family"] == "procedure":
        return any(move.call.action == facts["actions"][-1] for move in moves)
    if card["family"] == "lookup":  # it has done its job when the call is spared and its names are used
        return any(move.call.survey == facts["survey"] or move.call.names & set(facts["names"]) for move in moves)
    return any(_concerns(move, facts) for move in moves)


def _concerns(move: Move, facts: CardRow) -> bool:
    call = move.call
    if call.action == facts.get("fix", {}).get("action") and facts["fix"]["kind"] == "call":
        return True
    # Every task calls the shell, so a card about one program is not about them all.
    return call.tool == facts["tool"] and (call.language not in ("shell", "http") or call.action == facts["action"])


def _was_tried_in_vain(findings: Findings, card: CardRow) -> bool:
    facts, moves = card["facts"], findings.run.moves
    fix = facts["fix"]
    met = [e for e in findings.episodes if e.failures[0].error and e.failures[0].error.quotation == facts["quotation"]]
    if any(attempt["key"] == fix["key"] for episode in met for attempt in episode.in_vain):
        return True
    # An agent that heeds a card applies the fix at once, without meeting the error first.
    tries = [move for move in moves if move.call.action == fix.get("action")]
    if fix["kind"] == "call":
        return any(move.error for move in tries) and not any(move.ran for move in tries)
    if fix["kind"] == "before":
        return bool(tries) and any(not e.is_resolved and e.failures[-1].index > tries[0].index for e in met)
    if fix["kind"] == "rename":
        name = fix["key"].partition(":")[2]
        blamed = {n.lower().rpartition(".")[2] for move in moves if move.error for n in move.error.names}
        return name in blamed and not any(move.ran and name in move.call.names for move in moves)
    added = re.findall(r"(?:[Aa]dding|[Uu]sing) `(\w+)(?:=\"?([^`\"]*)\"?)?`", fix["say"])
    return bool(added) and any(not e.is_resolved and _passes(e.failures[-1], added) for e in met)


def _passes(move: Move, arguments: list[tuple[str, str]]) -> bool:
    fields = move.call.fields
    return all(key in fields and value.lower() in ("", str(fields[key]).lower()) for key, value in arguments)
