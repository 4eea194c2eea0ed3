"""What a run says about each card that it was given."""

from hardwon.cards.model import CardRow
from hardwon.learning.critic import succeeded
from hardwon.learning.distil import Findings
from hardwon.lessons.registry import KINDS, facts_of


def credit(findings: Findings, card: CardRow, stance: str) -> bool | None:
    """None for a card that played no part; a failure for one that was followed in vain; otherwise the run's outcome.

    `stance` is the advice that the run was shown, which the card may since have given up.
    """
    facts, run = facts_of(card), findings.run
    if card["kind"] == "instruction":
        return None
    if facts is None or not run.moves:  # nothing to be precise with
        return succeeded(findings.review)
    view = run.view(trusted=run.is_trusted(card["scope"]))
    part = KINDS[card["family"]].credit(view, facts if stance == card["stance"] else facts.without_advice())
    return part and succeeded(findings.review)
