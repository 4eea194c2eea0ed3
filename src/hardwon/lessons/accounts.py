"""The evidence about an error, told to a person who asks why its card is believed."""

from collections.abc import Sequence

from hardwon.lessons.form import fare
from hardwon.lessons.model import Explanation, Group, Sighting, Surroundings
from hardwon.lessons.proof import ErrorDetail, claims
from hardwon.lessons.tallies import commonest, runs
from hardwon.lessons.wording import as_attempt, as_order

_PROOFS = {
    "named": ", as the error itself suggests",
    "alone": ", and nothing else had changed",
    "guess": ", but something else had changed too",
    "unconfirmed": ", but that may have been chance, or this task's own",
    None: "",
}


def by_fix(sightings: Sequence[Sighting[ErrorDetail]], scope: Surroundings) -> Explanation:
    """The runs that got past the error, by how they did, and then those that found no fix."""
    found = claims(sightings, scope)
    best = next((claim for claim in found if not claim.doubt), None)
    groups = [
        Group(
            _told(claim.sightings),
            as_order(claim.fix),
            "the best proved" if claim is best else f"only a guess: {claim.doubt}" if claim.doubt else "also proved",
        )
        for claim in found
    ]
    if unfixed := [sighting for sighting in sightings if sighting.detail.fix is None]:
        groups.append(Group(_told(unfixed), "No fix", "the run gave up, went another way, or changed only its values"))
    share = f", and {len(best.sightings)} of them got past it by the best proved fix" if best else ""
    return Explanation(groups, f"{runs(len(sightings))} met this error{share}. {_control(sightings, scope)}".strip())


def _told(sightings: Sequence[Sighting[ErrorDetail]]) -> list[tuple[Sighting[ErrorDetail], str]]:
    return [(sighting, _account(sighting.detail)) for sighting in sightings]


def _account(detail: ErrorDetail) -> str:
    met = f"`{detail.call}` failed" + (f' with "{detail.quotation}".' if detail.quotation else ".")
    tried = [f"{as_attempt(fix)} did not help." for fix in detail.in_vain]
    end = f"{as_attempt(detail.fix)} got past it{_PROOFS[detail.proof]}." if detail.fix else "It found no fix."
    return " ".join([met, *tried, end])


def _control(sightings: Sequence[Sighting[ErrorDetail]], scope: Surroundings) -> str:
    form = commonest(sighting.detail.blames or sighting.detail.action for sighting in sightings)
    usual = fare(scope, form)
    if not usual.worked + usual.failed:
        return ""
    counts = f"worked in {usual.worked} and failed in {usual.failed}"
    return f"Of this scope's latest runs that called `{form}`, the first such call {counts}."
