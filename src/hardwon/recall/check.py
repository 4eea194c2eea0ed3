"""Which cards object to a call that is about to be made. Nothing is embedded: a card names the form that it watches."""

from collections.abc import Iterable, Iterator, Sequence

from hardwon.calls.registry import tool_name
from hardwon.cards import repository, serving
from hardwon.cards.advice import surroundings
from hardwon.context import Context
from hardwon.db.session import Session
from hardwon.errors import InvalidInput
from hardwon.lessons.proposal import ANY_CALL, Proposal
from hardwon.lessons.registry import KINDS, facts_of
from hardwon.lessons.run import is_trusted
from hardwon.recall.model import Contender
from hardwon.recall.ranking import merit, one_of_each_text
from hardwon.scopes import GENERAL, hosts_in_urls, site
from hardwon.traces.model import Step

_MOST_ASKED = 200
_OPENING = 2000


def checked_steps(task: str, earlier: Iterable[Step]) -> list[Step]:
    if not isinstance(task, str):
        raise InvalidInput(f"The task is text, not {type(task).__name__}.")
    steps = list(earlier) if isinstance(earlier, Iterable) else [earlier]
    if not all(isinstance(step, Step) for step in steps):
        raise InvalidInput("`earlier` is a list of the run's steps so far, each a hardwon.Step.")
    return steps


def objections(
    context: Context, step: Step, scopes: Sequence[str], said: str, earlier: Sequence[Step]
) -> list[Contender]:
    """The operator's instructions first, then the best supported."""
    patterns = context.settings.trusted_scopes
    first = any(is_trusted(scope, patterns) for scope in scopes)
    proposals = {first: Proposal(step, said, earlier, trusted=first)}
    reach = serving.reach(context, [*scopes, *_own_scopes(proposals[first])]) + (GENERAL,) * (not scopes)
    found: list[Contender] = []
    with context.read() as session:
        for trusted in {is_trusted(scope, patterns) for scope in reach}:
            proposal = proposals.get(trusted) or Proposal(step, said, earlier, trusted=trusted)
            found += _objections(context, session, proposal, [s for s in reach if is_trusted(s, patterns) == trusted])
    return one_of_each_text(found)


def _own_scopes(proposal: Proposal) -> list[str]:
    hosts, server = proposal.call.hosts[:1], proposal.step.server
    if server:
        return [*map(site, hosts), f"service:{tool_name(server)}"]
    return [site(host) for host in hosts or hosts_in_urls(proposal.said[:_OPENING])[:3]]


def _objections(context: Context, session: Session, proposal: Proposal, scopes: Sequence[str]) -> Iterator[Contender]:
    rows = repository.watching(session, scopes, [ANY_CALL, *proposal.call.forms], _MOST_ASKED)
    around = {row["scope"]: surroundings(session, row["scope"]) for row in rows}
    for row in rows:
        # A card that is flagged as misleading may still be read, but has lost the right to stop anything.
        is_sound = serving.may_serve(context, row) and row["status"] != "flagged" and row["facts"]
        if is_sound and KINDS[row["family"]].objects(facts_of(row), proposal, around[row["scope"]]):
            score = (row["kind"] == "instruction") + merit(row, 1.0, in_scope=True)
            yield Contender(row, score, None, "objects to this call")
