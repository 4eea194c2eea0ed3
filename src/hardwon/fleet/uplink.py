"""What a sidecar remembers of central."""

import secrets
from dataclasses import dataclass, field

from hardwon.context import Context
from hardwon.db.session import Session, Transaction
from hardwon.db.tables.fleet import uplinks
from hardwon.fleet import version
from hardwon.trust import Role


@dataclass
class Uplink:
    key: str
    cursor: str = ""
    generation: int = 0
    joined: int | None = None
    received: list[list[int]] = field(default_factory=list)
    version: str | None = None
    central_version: str | None = None
    role: Role | None = None

    def note_received(self, first: int, last: int) -> None:
        if self.received and self.received[-1][1] + 1 == first:
            self.received[-1][1] = last
        elif first <= last:
            self.received.append([first, last])

    def past_echoes(self, seq: int) -> int:
        """The number before the next event that is this store's own news, or that ends a stretch of echoes."""
        return next((last - 1 for first, last in self.received if first - 1 <= seq < last), seq)

    def is_echo(self, seq: int) -> bool:
        return any(first <= seq <= last for first, last in self.received)


def get(session: Session) -> Uplink | None:
    row = session.get(uplinks)
    return None if row is None else Uplink(**{name: row[name] for name in Uplink.__dataclass_fields__})


def put(tx: Transaction, link: Uplink) -> None:
    tx.upsert(uplinks, vars(link))


def ensure(context: Context) -> Uplink:
    with context.read() as session:
        if link := get(session):
            return link
    with context.write() as tx:
        link = get(tx) or Uplink(secrets.token_hex(32), version=version.current())
        put(tx, link)
    return link
