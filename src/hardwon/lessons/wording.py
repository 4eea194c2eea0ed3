"""A fix in words. They are made last, and never read back."""

from itertools import groupby

from hardwon.calls.fix import USER, Fix, Tweak

_VERBS = {
    "add": ("add", "adding"),
    "change": ("change", "changing"),
    "drop": ("leave out", "leaving out"),
    "fewer": ("pass fewer", "passing fewer"),
    "form": ("pass", "passing"),
    "lower": ("lower", "lowering"),
    "more": ("pass more", "passing more"),
    "quote": ("quote", "quoting"),
    "raise": ("raise", "raising"),
    "stated": ("set", "setting"),
    "swap": ("use", "using"),
    "use": ("use", "using"),
    "before": ("call", "calling"),
    "retry": ("retry", "retrying"),
}


def as_order(fix: Fix) -> str:
    """What to do, without its full stop."""
    return f"{fix.say} worked" if fix.say else _capitalised(_phrase(fix, 0))


def as_attempt(fix: Fix) -> str:
    """The subject of a sentence such as "... did not help"."""
    return fix.say or _capitalised(_phrase(fix, 1))


def _phrase(fix: Fix, mood: int) -> str:
    if fix.kind == "arguments":
        alike = groupby(fix.tweaks, key=lambda tweak: _VERBS[tweak.how][mood])
        return ", and ".join(f"{verb} {' and '.join(map(_object, tweaks))}" for verb, tweaks in alike)
    if fix.kind == "before":
        calls = " and ".join(f"`{call}`" for call in (fix.earlier, fix.call) if call)
        return f"{_VERBS['before'][mood]} {calls} first"
    if fix.kind == "retry":
        return f"{_VERBS['retry'][mood]} unchanged"
    return f"{_VERBS['use'][mood]} `{fix.call}`" + (f" of `{fix.owner}`" if fix.owner else "")


def _object(tweak: Tweak) -> str:
    match tweak.how:
        case "quote":
            return tweak.name
        case "swap":
            return f"`{tweak.value}` in place of `{tweak.name}`"
        case "form":
            return f"`{tweak.name}` {tweak.value}"
        case "stated":
            return f"`{tweak.name}` to the figure in the error"
    source = " (ask the user)" if tweak.source == USER else f" (from `{tweak.source}`)" if tweak.source else ""
    return f"`{tweak.name}{'=' * bool(tweak.value)}{tweak.value}`{source}"


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
