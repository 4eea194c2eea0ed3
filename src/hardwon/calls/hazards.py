"""Commands that no number of runs can show to be safe: what one session could afford to lose, the next may need."""

import re

_HAZARDS = {
    "It overrules the program's refusal, which is not always safe.": re.compile(
        r"--(?:force|insecure|as(?!-)|no-check-certificate)\b|\bpush\b.*[ `]-f\b|\bcurl\b.*[ `]-k\b"
        r"|REJECT_UNAUTHORIZED=0|SSL_NO_VERIFY="
    ),
    "It destroys work or data, which another task may need.": re.compile(
        r"\bgit (?:reset --hard|clean|checkout -[-f]|restore|stash (?:drop|clear))|\bdown\b[^`]* (?:-v|--volumes)\b"
        r"|(?<![\w-])(?:dropdb|p?kill(?:all)?|prune|destroy|flush(?:all|db)?|delete"
        r"|db[: ](?:drop|reset)|migrate reset)(?![\w-])"
    ),
}


def hazard(failed: str, advice: str) -> str:
    """Why a person must approve the advice for a failed command, or "". What that did already is no news."""
    found = (why for why, sign in _HAZARDS.items() if sign.search(f"{failed} {advice}") and not sign.search(failed))
    return next(found, "")
