"""What secrets look like, and those that their look gives away: in a command, after a hint of one, or alone."""

import re
from collections.abc import Iterator

from hardwon.privacy.lexicon import is_common, words
from hardwon.privacy.origins import has_id_shape
from hardwon.privacy.secret_names import PASSWORD, is_secret

_CLASSES = bytes(
    ord("0" if c.isdigit() else "a" if c.isalpha() or c in "!@#$%&*" else "_" if c in "_./-(" else " ")
    for c in map(chr, range(256))
)
_HINT = re.compile(r"secret|token|cred|auth(?!or\b)|log[io]n|\bapi[_ -]|\wpass\b|(?:pass:| -[pw]|\.sh \w*) ?\W?$", re.I)
_PLACE = re.compile(r"[A-Z]_KEY\b| -\w \S+[:,%]$")  # under a setting's name, or joined to a user's
_OWN_LABEL = re.compile(r"(?:id|_token|cursor|hash|sha|ref|name|request|commit)\W{1,5}$", re.I)
_NAMED_AS_AN_ID = re.compile(
    r"(?:\b|_)(?:u?u?id|cursor|hash|sha\d*|ref|name|request|commit|user|order|version)\W{1,5}$", re.I
)
_ANOTHER_FIELD = re.compile(
    r"""(?:[,;&\n{(?] *\\?["']?| (?=[\w-]+=))(?!value|content|default|text)[\w-]+\\?["']? ?[:=] ?\\?["']?$""", re.I
)
_WORDS_AND_A_NUMBER = re.compile(
    r"[A-Z][a-z]{2,}(?:[-_.]?[A-Za-z][a-z]+){0,3}[-_.]?\d{1,6}[a-z]?|[A-Z][a-z]{2,}[-_.]\d{1,4}[-_.][A-Za-z]+"
)
# After the usual option for a password, or a label in a script that the names may not cover.
_UNDER_ANY_NAME = re.compile(
    r"""(?:(?<!mkdir) -[pPw] |[:\uff1a](?<=[^\W\x00-\u024f].) ?)["']?([!#-&*-+\--9?-Z^-z~]++)"""
)
_EVERY_CLASS = re.compile(r"(?=.*[A-Z])(?=.*[!#$@])[A-Za-z][\w!#$@]{7,31}")
_REFERENCE = re.compile(
    r"\w+(?:![A-Z$]+\d[\d$A-Z]*|#(?!(?:19|20)\d\d$)[A-Z]{0,3}\d+|#[a-z]\w+|(?:\$+\w+)+|@[\da-f]{6,}|@[a-z]\w*)"
)
# An option, a variable, a path, an assignment, a file or an address, a package's version, or part of a URL.
_SOMETHING_ELSE = re.compile(r"^[-$%#@&*]|/|=|\.[a-z]{2,}$|@[\d^~]+\.|%[23][0-9A-F]")
_CRYPT = re.compile(r"\$(?:[156y]|2[abxy]|apr1|argon2i?d?|scrypt)\$[\w$./=,+]{20,200}")
_ALONE = re.compile(r"""(?:[a-z] |\n *)[`"']?$|\(b?["']$""")
_ARGUMENT = re.compile(r"""(?:[\s,:]| [\w-]+=)["']?$| -p$""")
# After a label in a script that the names may not cover, or as the second of `label: user / password`.
_UNREAD_LABEL = re.compile(r"""[^\W\x00-\x7f]\w*["']? ?[:=\uff1a] ?["']?$|: [\w@.-]+ / $""")
_SETS_A_PASSWORD = re.compile(
    r" (?:reset|set|change|update)-(?:\w{1,20}-)?pass(?:word|wd|phrase) "
    r"""([^\s"'$<|;&-][^\s"'|;&]{7,99}+)(?= ?(?:$|[|;&]))"""
)
_TAIL = re.compile(rb"a0[a0]*+")
_NEAR = 100


def password_like(text: str, *, is_command: bool) -> Iterator[tuple[int, int]]:
    if is_command:
        yield from (match.span(1) for match in _SETS_A_PASSWORD.finditer(text) if not re.search(r"[./\[]", match[1]))
    if is_command or not text.isascii():
        yield from (match.span(1) for match in _UNDER_ANY_NAME.finditer(text) if is_chosen(match[1]))
    if "$" in text:
        yield from (match.span() for match in _CRYPT.finditer(text))
    for start, end in _words_with_digits(text):
        word, before = text[start:end], text[max(0, start - _NEAR) : start]
        is_argument = is_command and bool(_ARGUMENT.search(before)) and "\n" not in before
        if _meets_a_policy(word):
            is_likely = True
        elif _is_scrambled(word):
            is_likely = is_argument or any(hint.search(before) for hint in (_HINT, PASSWORD, _PLACE))
            is_likely = is_likely or (not word.islower() and bool(_UNREAD_LABEL.search(before)))
            is_likely = is_likely or _is_a_stray_key(word, before)
        else:
            is_likely = is_argument and _is_hinted_at(word, re.split(r"""[|;&]|["'].""", before)[-1])
        if is_likely and is_secret(word, "if_token") and not _OWN_LABEL.search(before):
            yield start, end


def is_chosen(word: str) -> bool:
    """As people make passwords to please a policy: words and a number, or with a symbol, or in digits for letters."""
    if not 8 <= len(word) <= 64 or _SOMETHING_ELSE.search(word):
        return False
    if re.search(r"[!#$%&*@^~]", word):
        return bool(re.search("[A-Za-z]{2}", word) and re.search(r"\d", word))
    return bool(_WORDS_AND_A_NUMBER.fullmatch(word)) or (word.isalnum() and not word.isalpha() and _is_scrambled(word))


def is_generated(word: str) -> bool:
    """As a key is, and no name, path, number or UUID."""
    if len(word) < 20 or re.search(r"\.[a-z]{2,4}$", word):
        return False
    if re.fullmatch(r"[A-Z\d]{4,6}(?:-[A-Z\d]{4,6}){3,}", word):  # as a licence is
        return bool(re.search("[A-Z]", word))
    if re.fullmatch(r"[A-Za-z\d+/]{32,}=*", word) and len(re.findall(r"[a-z][A-Z\d]|\d[A-Za-z]", word)) > len(word) / 5:
        return True
    longest = max(re.split(r"[\W_]", word), key=len)
    if len(longest) < 14 or longest.isalpha() or longest.isdigit():
        return False
    return bool(re.fullmatch(r"[0-9a-f]{20,}|[0-9A-Z]{16,}", longest)) or _spells_nothing(longest) or is_chosen(longest)


def has_its_own_label(before: str) -> bool:
    """Whether a value belongs to another field than the one that announced a secret, or is said to be an id."""
    return bool(_NAMED_AS_AN_ID.search(before) or _ANOTHER_FIELD.search(before))


def _meets_a_policy(word: str) -> bool:
    """Both cases, a digit and a symbol, but unlike `Sheet1!A2`, `Order#12`, `Outer$1` and `Object@1b6d3586`."""
    return bool(_EVERY_CLASS.fullmatch(word)) and not _REFERENCE.fullmatch(word) and bool(re.search("[a-z]{2}", word))


def _is_a_stray_key(word: str, before: str) -> bool:
    """Too long and random for most ids, and in a sentence or on a line, where no label explains it."""
    is_random = len(word) >= 32 and word.isalnum() and not word.islower() and not word.startswith("AAAA")
    return is_random and bool(_ALONE.search(before)) and len(re.findall(r"\d+", word)) > 2


def _is_hinted_at(word: str, command: str) -> bool:
    """For a weak password, or a key that looks like a hash."""
    return has_id_shape(word) and bool(PASSWORD.search(command) or (len(word) >= 20 and _HINT.search(command)))


def _words_with_digits(text: str) -> Iterator[tuple[int, int]]:
    """Whole words only: a part of a path, a name or a call is none."""
    classes = text.encode("ascii", "replace").translate(_CLASSES)
    for tail in _TAIL.finditer(classes):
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
    return bool(has_symbol or (is_mixed and not _holds_a_long_word(word))) or _spells_nothing(word)


def _holds_a_long_word(word: str) -> bool:
    """As the name of a class does, such as `X25519PublicKey`."""
    return len(word) > 12 and any(len(part) > 5 and is_common(part) for part in words(word))


def _spells_nothing(word: str) -> bool:
    """It has the inner capitals of a compound name, but hardly any of it is words."""
    if len(word) < 12 or not re.search("[a-z0-9][A-Z]", word):
        return False
    return sum(len(part) for part in words(word) if len(part) > 2 and is_common(part)) < 4
