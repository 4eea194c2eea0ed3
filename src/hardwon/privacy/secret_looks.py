"""Finds a password by its look, whatever the program or the format: in a command, or soon after a hint of one."""

import re
from collections.abc import Iterator

from hardwon.privacy.lexicon import is_common, words
from hardwon.privacy.origins import has_id_shape
from hardwon.privacy.secret_names import FOREIGN_NAMES, is_secret

_CLASSES = bytes(
    ord("0" if c.isdigit() else "a" if c.isalpha() or c in "!@#$%&*" else "_" if c in "_./-(" else " ")
    for c in map(chr, range(256))
)
_PASSWORD = re.compile(rf"pass(?:w|phrase|code)|{'|'.join(FOREIGN_NAMES)}", re.I)
_HINT = re.compile(r"secret|token|cred|auth(?!or\b)|log[io]n|\bapi[_ -]|\wpass\b|(?:pass:| -[pw]|\.sh \w*) ?\W?$", re.I)
_PLACE = re.compile(r"[A-Z]_KEY\b| -\w \S+[:,%]$")  # under a setting's name, or joined to a user's
_OWN_LABEL = re.compile(r"(?:id|_token|cursor|hash|sha|ref|name|request|commit)\W{1,5}$", re.I)
_ARGUMENT = re.compile(r"""(?:[\s,:]| [\w-]+=)["']?$| -p$""")
# After a label in a script that the names may not cover, or as the second of `label: user / password`.
_UNREAD_LABEL = re.compile(r"""[^\W\x00-\x7f]\w*["']? ?[:=\uff1a] ?["']?$|: [\w@.-]+ / $""")
_SETS_A_PASSWORD = re.compile(
    r" (?:reset|set|change|update)-(?:\w{1,20}-)?pass(?:word|wd|phrase) "
    r"""([^\s"'$<|;&-][^\s"'|;&]{7,99}+)(?= ?(?:$|[|;&]))"""
)
_NEAR = 100


def password_like(text: str, *, is_command: bool) -> Iterator[tuple[int, int]]:
    if is_command:
        yield from (match.span(1) for match in _SETS_A_PASSWORD.finditer(text) if not re.search(r"[./\[]", match[1]))
    for start, end in _words_with_digits(text):
        word, before = text[start:end], text[max(0, start - _NEAR) : start]
        is_argument = is_command and bool(_ARGUMENT.search(before)) and "\n" not in before
        if _is_scrambled(word):
            is_likely = is_argument or any(hint.search(before) for hint in (_HINT, _PASSWORD, _PLACE))
            is_likely = is_likely or (not word.islower() and bool(_UNREAD_LABEL.search(before)))
        else:
            is_likely = is_argument and _is_hinted_at(word, re.split(r"""[|;&]|["'].""", before)[-1])
        if is_likely and is_secret(word, "if_token") and not _OWN_LABEL.search(before):
            yield start, end


def _is_hinted_at(word: str, command: str) -> bool:
    """For a weak password, or a key that looks like a hash."""
    return has_id_shape(word) and bool(_PASSWORD.search(command) or (len(word) >= 20 and _HINT.search(command)))


def _words_with_digits(text: str) -> Iterator[tuple[int, int]]:
    """Whole words only: a part of a path, a name or a call is none."""
    classes = text.encode("ascii", "replace").translate(_CLASSES)
    for tail in re.finditer(rb"a0[a0]*+", classes):
        before = classes[max(0, tail.start() - 64) : tail.start()]
        start, end = tail.start() - len(before) + len(before.rstrip(b"a0")), tail.end()
        start += text[max(0, start - 2) : start + 1] == " -p"
        if (
            6 <= end - start <= 64
            and classes[start - 1 : start] != b"_"
            and not re.match(r"\(|[_./=-]\w", text[end : end + 2])
        ):
            yield start, end


def _is_scrambled(word: str) -> bool:
    """Unlike `OAuth2Client`, a hash, an address or an id in capitals."""
    if len(word) < 8 or not re.search("[g-z]", word) or re.search("%[23][0-9A-F]", word):
        return False
    has_symbol = re.search(r"[!#$%&*]|@(?=[a-z]{0,3}[A-Z\d])", word[1:])
    is_mixed = (
        len(re.findall(r"\d+", word)) > 1 or len(re.findall(r"[A-Z]\d|\d[a-z]|[a-z\d][A-Z](?![a-z]{2})", word)) > 1
    )
    return bool(has_symbol or is_mixed) or _spells_nothing(word)


def _spells_nothing(word: str) -> bool:
    """It has the inner capitals of a compound name, but hardly any of it is words."""
    if len(word) < 12 or not re.search("[a-z0-9][A-Z]", word):
        return False
    return sum(len(part) for part in words(word) if len(part) > 2 and is_common(part)) < 4
