"""Loads a knowledge export, hardwon's or WattSwarm's."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from hardwon.context import Context
from hardwon.db.chunks import in_chunks
from hardwon.db.session import Session
from hardwon.decisions.exchange import transfer, wattswarm
from hardwon.decisions.exchange.applying import Applier
from hardwon.decisions.exchange.dossiers import Dossier
from hardwon.decisions.exchange.export import FORMAT
from hardwon.decisions.exchange.transfer import AdvisoryNews
from hardwon.decisions.memory import upkeep
from hardwon.decisions.repository import advisories
from hardwon.errors import InvalidInput
from hardwon.trust import IMPORTER, Refused


@dataclass(frozen=True, kw_only=True)
class ImportReport:
    """What a call of `import_knowledge` took over."""

    format: str
    changed: int
    unchanged: int
    skipped: list[str]
    """What could not be taken over, and why."""


def load(context: Context, document: Any) -> ImportReport:
    """The whole document is checked first. A load that is cut short is finished by running it again."""
    if isinstance(document, Mapping) and isinstance(document.get("knowledge"), Mapping):
        document = document["knowledge"]  # as the HTTP call wraps it
    if not isinstance(document, Mapping) or not {"hardwon", *wattswarm.LISTS} & set(document):
        raise InvalidInput("This is not a knowledge export. `hardwon knowledge export` writes one.")
    ours = "hardwon" in document
    given, skipped = (_own_records(document["hardwon"]), []) if ours else wattswarm.read(document)
    records = transfer.parse(context, given)
    changed, refusals = _apply(context, records)
    skipped += refusals
    upkeep.embed_missing(context)
    with context.read() as session:
        skipped += _not_in_effect(session, records)
    name = "hardwon" if ours else "wattswarm"
    return ImportReport(format=name, changed=changed, unchanged=len(records) - changed, skipped=skipped)


def _apply(context: Context, records: Sequence[transfer.Record]) -> tuple[int, list[str]]:
    """Settlements come last, and in the order they were made, since each payment depends on what came before it."""
    settled = [(n, one) for n, one in enumerate(records) if isinstance(one, Dossier) and one.settlement]
    steps = [(n, replace(one, settlement=None) if isinstance(one, Dossier) else one) for n, one in enumerate(records)]
    steps += sorted(settled, key=lambda pair: _when_paid(pair[1]))
    changed, refusals = set(), []
    for some in in_chunks(steps, upkeep.BATCH):
        with context.write() as tx:
            applier = Applier(context, tx, IMPORTER)
            for n, record in some:
                try:
                    changed |= {n} if applier.apply(record) else set()
                except Refused as error:
                    applier.refusals.append(f"record {n + 1}: {error}")
        refusals += applier.refusals
    return len(changed), list(dict.fromkeys(refusals))


def _when_paid(dossier: Dossier) -> tuple[datetime, int]:
    """Payments diminish, so of two at one moment the larger was the first."""
    assert dossier.settlement
    return dossier.settlement.at, -sum(payment.stability for payment in dossier.settlement.payments)


def _own_records(section: Any) -> list[Any]:
    if not (
        isinstance(section, Mapping) and section.get("format") == FORMAT and isinstance(section.get("records"), list)
    ):
        raise InvalidInput(f"The export is damaged or not of format {FORMAT}. A newer hardwon may be able to read it.")
    return list(section["records"])


def _not_in_effect(session: Session, records: Sequence[transfer.Record]) -> Iterator[str]:
    for advisory in (one.advisory for one in records if isinstance(one, AdvisoryNews)):
        kept = advisories.get(session, advisory.advisory_id)
        if kept and kept.advisory.suggested_policy_hash != advisory.suggested_policy_hash:
            yield f"advisory {advisory.advisory_id}: this store has another of that id"
        elif kept and kept.advisory.status == "applied" and advisory.changes and not kept.in_effect:
            yield (
                f"the effect of advisory {advisory.advisory_id}: it is kept, but no admin of this tenant signed it. "
                "Register its admin and apply it"
            )
