"""Commands and code for a visitor to copy, written for the store and tenant that they are looking at."""

import json
import shlex
from dataclasses import dataclass

from hardwon.server.tokens import Principal
from hardwon.store import Store, context_of

UNNAMED = "STORE"


@dataclass(frozen=True)
class Commands:
    location: str
    tenant: str

    @property
    def is_unnamed(self) -> bool:
        return self.location == UNNAMED

    def shell(self, *words: str) -> str:
        tenant = ["--tenant", self.tenant] if self.tenant != "default" else []
        return shlex.join(["hardwon", "--db", self.location, *tenant, *words])

    @staticmethod
    def signing(message: str) -> str:
        """It needs the key alone, and no store."""
        return shlex.join(["hardwon", "keys", "sign", message, "--key", "admin.key"])

    def python(self, *settings: str) -> str:
        tenant = [f"tenant={json.dumps(self.tenant, ensure_ascii=False)}"] if self.tenant != "default" else []
        return (
            f"store = hardwon.Store({', '.join([json.dumps(self.location, ensure_ascii=False), *tenant, *settings])})"
        )


def commands_for(visitor: Principal, served: Store) -> Commands:
    """Where the database is, is the operator's business: only writers of the server's own tenant are told."""
    is_operator = visitor.tenant == served.tenant and visitor.may("write")
    location = context_of(served).db.name.replace(":***@", "@") if is_operator else UNNAMED
    return Commands(location, visitor.tenant)
