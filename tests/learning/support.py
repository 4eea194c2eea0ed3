"""Runs of a coding agent, and what a store says after them."""

from tests.support import run

REPO = "repo:acme/shop"
ROOT = "/src/shop"
REJECTED = "The user doesn't want to proceed with this tool use. The tool use was rejected."


def sh(command, output="ok", code=0):
    return "Bash", {"command": command}, {"exit_code": code, "stdout": output}


def fails(command, output):
    return sh(command, output, 1)


def edit(path="src/cart.py", old="a", new="b", result="The file has been updated."):
    return "Edit", {"file_path": f"{ROOT}/{path}", "old_string": old, "new_string": new}, result


def read(path, result="1 text"):
    return "Read", {"file_path": f"{ROOT}/{path}"}, result


def session(name, *steps, says=(), operator=True, scopes=(REPO,), outcome=None, **fields):
    """`says` are the user's later messages."""
    metadata = {"operator": operator, "root": ROOT}
    made = run(name, f"Work on {name}", *steps, scopes=scopes, outcome=outcome, metadata=metadata, **fields)
    made["messages"] += [{"role": "user", "content": text} for text in says]
    return made


def thrice(*steps, **options):
    return [session(name, *steps, **options) for name in ("carts", "coupons", "invoices")]


def texts(store, *kinds, status="active"):
    return sorted(
        card.text for card in store.cards.list(status=status) if card.kind in kinds and "site:" not in card.scope
    )


def about_errors(store):
    return texts(store, "recovery", "pitfall")


def prompt(store, scope=REPO):
    return store.recall("Add a discount field", scopes=[scope], record=False).prompt


def hint(store, step, scope=REPO):
    tool, arguments, result = step
    error = result["stdout"] if isinstance(result, dict) else result
    return store.recall_error(tool, error, arguments=arguments, scopes=[scope], record=False).prompt
