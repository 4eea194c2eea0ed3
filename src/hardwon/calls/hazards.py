"""Fixes that no number of runs can show to be safe: what one task could afford to lose, the next may need."""

import re

from hardwon.calls import symptoms
from hardwon.calls.fix import Fix
from hardwon.privacy.lexicon import words
from hardwon.privacy.origins import leaves
from hardwon.privacy.say_so import DROPS_A_GUARD, GRANTS_ACCESS, deeds_in
from hardwon.traces.call import Call

_OVERRULES = "It overrules the program's refusal, which is not always safe."
_DESTROYS = "It destroys work or data, which another task may need."

_IN_COMMANDS = {
    _OVERRULES: re.compile(
        r"--as(?!-)\b|\bpush\b.*[ `]-f\b|\bcurl\b.*[ `]-k\b|\bbranch\b.*[ `]-D\b|-lock=false"
        r"|\bch(?:mod|own) -R\b|REJECT_UNAUTHORIZED=0|SSL_NO_VERIFY="
    ),
    _DESTROYS: re.compile(
        r"\bgit (?:reset --hard|clean|checkout -[-f]|restore|stash (?:drop|clear))|\bdown\b[^`]* (?:-v|--volumes)\b"
        r"|(?<![\w-])(?:dropdb|p?kill(?:all)?|prune|destroy|flush(?:all|db)?|delete|DROP|TRUNCATE"
        r"|db[: ](?:drop|reset)|migrate reset)(?![\w-])"
    ),
}
_DESTROYING = frozenset({"delete", "destroy", "drop", "overwrite", "purge", "truncate"})
_REHEARSING = re.compile(r"dry run|what if|validate only|simulate|preview")
_LOCK = re.compile(r"\block|\.pid\b", re.I)
_LOCK_FILE = re.compile(r"\.(?:lock|pid)\b|\block ?file", re.I)
_IS_TAKEN = re.compile(r"exists|locked|held|acquire|obtain|another|already|stale|in use", re.I)
"""Said of a process's lock, and not of a list of locked versions."""


def of_known_commands(failed: Call, advice: str) -> str:
    """What the call did already is no news."""
    signs = _IN_COMMANDS.items()
    found = (why for why, sign in signs if sign.search(f"{failed.shape} {advice}") and not sign.search(failed.shape))
    return next(found, "")


def of_names(failed: Call, later: Call, fix: Fix) -> str:
    """A tool's name and a switch's say what they do."""
    steps, switched = _steps(fix), _switched(failed, later)
    turned_on = [key for key, is_on in switched if is_on]
    widened = [failed.action for tweak in fix.tweaks if tweak.how == "drop"]
    if not _DESTROYING.isdisjoint(words(" ".join([*steps, *turned_on, *widened]))):
        return _DESTROYS
    drops_a_guard = DROPS_A_GUARD in deeds_in(" ".join([*steps, *(f"{key}={is_on}" for key, is_on in switched)]))
    return _OVERRULES if drops_a_guard or GRANTS_ACCESS in deeds_in(" ".join(steps)) else ""


def of_gained_words(failed: Call, error: str, fix: Fix, advice: str) -> str:
    """`sudo` is how some programs are run, and a stale lock holds nobody's work."""
    is_a_stale_lock = "rm" in _verbs(fix) and _LOCK_FILE.search(error) and _IS_TAKEN.search(error)
    destroying = _DESTROYING | {"reset", "uninstall"} | (set() if is_a_stale_lock else {"rm"})
    if not destroying.isdisjoint(words(re.sub(r" -\S+", "", " ".join(_steps(fix.in_full()))))):
        return _DESTROYS
    gained = set(" ".join(re.findall(r"`(.*?)`", advice)).split()) - {"sudo", *failed.shape.split()}
    return _OVERRULES if any(DROPS_A_GUARD in deeds_in(word) for word in gained if "/" not in word) else ""


def of_database_rules(error: str, fix: Fix) -> str:
    """A setting that gets a database to accept what it refused has lifted a guard, unless it finds a name or waits."""
    verbs = _verbs(fix)
    is_a_refusal = not (symptoms.is_missing_thing(error) or symptoms.is_passing(error) or _LOCK.search(error))
    return _OVERRULES if "ALTER" in verbs or (is_a_refusal and verbs & {"SET", "PRAGMA"}) else ""


def is_a_rehearsal(failed: Call, later: Call) -> bool:
    """Whether the later call only pretends, by a switch that the failed one did not have on."""
    return any(is_on and _REHEARSING.fullmatch(" ".join(words(key))) for key, is_on in _switched(failed, later))


def _switched(failed: Call, later: Call) -> set[tuple[str, bool]]:
    before, after = ({leaf for leaf in leaves(call.fields) if isinstance(leaf[1], bool)} for call in (failed, later))
    return after - before


def _steps(fix: Fix) -> list[str]:
    return [call.partition("(")[0] for call in (fix.earlier, fix.call) if fix.kind == "before"]


def _verbs(fix: Fix) -> set[str]:
    return {step.partition(" ")[0] for step in _steps(fix)}
