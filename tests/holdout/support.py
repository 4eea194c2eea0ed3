from hardwon.cards import recalls, repository
from hardwon.ids import new_id

SHOP = "service:shop"


def record(store, cards, *, shown, successes=0, failures=0, unknown=0, **columns):
    """Enters tasks for which `cards` were chosen, as the store would record them."""
    with store._context.write() as tx:
        rows = [repository.get(tx, card.id) for card in cards]
        row = {"kind": "task", "arm": "shown" if shown else "holdout", "randomised": True, "scopes": [SHOP]}
        row |= {"cards": [[r["id"], r["version"], r["stance"]] for r in rows], "at": tx.now, **columns}
        for success in [True] * successes + [False] * failures + [None] * unknown:
            recalls.add(tx, {**row, "id": new_id(), "success": success})


def record_harm(store, *cards):
    """80% of 100 tasks succeed alone, and 50% of 100 when shown the cards."""
    record(store, cards, shown=True, successes=50, failures=50)
    record(store, cards, shown=False, successes=80, failures=20)


def record_no_harm(store, *cards):
    for shown in (True, False):
        record(store, cards, shown=shown, successes=80, failures=20)


def effect_of(store, card):
    return next((effect for effect in store.report().cards if effect.card.id == card.id), None)
