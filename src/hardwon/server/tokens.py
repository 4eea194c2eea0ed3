"""Tokens: each is bound to a tenant and a role, and only its hash is stored."""

import hashlib
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, get_args

from sqlalchemy import bindparam, select

from hardwon.db import meta
from hardwon.db.session import TENANT, Transaction
from hardwon.db.tables.access import tokens
from hardwon.errors import InvalidInput, NotFound
from hardwon.store import Store, context_of

Role = Literal["read", "write", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)
MAX_NAME_LENGTH = 100

_FIRST_ISSUED = "first_token_issued"
_LIVE = select(tokens).where(tokens.c.digest == bindparam("digest"), tokens.c.revoked_at.is_(None))
_LISTED = select(tokens).where(tokens.c.tenant == TENANT).order_by(tokens.c.created_at, tokens.c.id)
_ANY = select(tokens.c.id).limit(1)


@dataclass(frozen=True)
class Token:
    id: str
    tenant: str
    role: Role
    name: str
    created_at: datetime
    revoked_at: datetime | None


@dataclass(frozen=True)
class Principal:
    tenant: str
    role: Role
    token_id: str
    name: str

    def may(self, role: Role) -> bool:
        """Each role includes the ones before it."""
        return ROLES.index(self.role) >= ROLES.index(role)


def authenticate(store: Store, token: str) -> Principal | None:
    """Whose token this is, among all tenants. Nothing is cached, so a revocation holds at once on every server."""
    with context_of(store).read() as session:
        row = session.first(_LIVE, digest=_digest(token))
    return None if row is None else Principal(row["tenant"], row["role"], row["id"], row["name"])


def create_token(store: Store, role: Role, name: str = "") -> tuple[Token, str]:
    """A token of the store's tenant, and its secret, which cannot be read again."""
    if role not in ROLES:
        raise InvalidInput(f"A role is one of {', '.join(ROLES)}; not {role!r}.")
    if len(name) > MAX_NAME_LENGTH or not name.isprintable():
        raise InvalidInput(f"A token's name is at most {MAX_NAME_LENGTH} printable characters.")
    with context_of(store).write() as tx:
        return _issue(tx, role, name)


def create_first_token(store: Store) -> str | None:
    """An admin token's secret, if the database has never had a token. Of servers that start together, one gets it."""
    context = context_of(store)
    with context.db.write(meta.WHOLE_STORE, context.now()) as tx:
        if meta.get(tx, _FIRST_ISSUED):
            return None
        meta.put(tx, _FIRST_ISSUED, True)
        if tx.run(_ANY).first():
            return None
        own = Transaction(tx.connection, store.tenant, tx.now)  # the mark and the token commit together
        _, secret = _issue(own, "admin", "first")
        own.flush_events()
    return secret


def list_tokens(store: Store, *, limit: int | None = None, offset: int = 0) -> list[Token]:
    with context_of(store).read() as session:
        return [_token(row) for row in session.rows(_LISTED.limit(limit).offset(offset))]


def revoke_token(store: Store, id: str) -> Token:
    """A repeat changes nothing."""
    with context_of(store).write() as tx:
        row = tx.get(tokens, id=id)
        if row is None:
            raise NotFound(f"Tenant {store.tenant!r} has no token with that id. Give the id, not the secret.")
        if row["revoked_at"] is None:
            tx.update(tokens, {"revoked_at": tx.now}, id=id)
            tx.record("TOKEN_REVOKED", id)
        return _token({**row, "revoked_at": row["revoked_at"] or tx.now})


def _issue(tx: Transaction, role: Role, name: str) -> tuple[Token, str]:
    token, secret = Token(secrets.token_hex(6), tx.tenant, role, name, tx.now, None), f"hw_{secrets.token_hex(32)}"
    tx.insert(tokens, {**vars(token), "digest": _digest(secret)})
    tx.record("TOKEN_CREATED", token.id, role=role)
    return token, secret


def _digest(secret: str) -> str:
    # 256 random bits cannot be guessed, so a slow password hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _token(row: Mapping[Any, Any]) -> Token:
    return Token(**{name: row[name] for name in Token.__dataclass_fields__})
