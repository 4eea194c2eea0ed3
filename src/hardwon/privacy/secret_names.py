"""Which names announce a secret, and which values under them are worth hiding."""

import re
from functools import lru_cache
from typing import Literal

from hardwon.privacy.lexicon import is_common

REDACTED = "[REDACTED]"

Strength = Literal["always", "if_unusual", "if_number", "if_token", "if_password", "if_random"]

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_ALWAYS = (
    *("password", "passwd", "passphrase", "passcode", "pwd", "secret", "authorization", "cookie", "credential"),
    *("apikey", "accesskey", "secretkey", "privatekey", "accountkey", "authkey", "signingkey", "encryptionkey"),
    *("masterkey", "licensekey", "subscriptionkey", "secretkeybase", "secretstring", "secretvalue", "keydata"),
    *("passwordconfirmation", "passwordhash", "amzsignature", "googsignature", "cvv", "cvc", "pincode"),
    *("psk", "presharedkey", "seedphrase", "recoveryphrase", "recoverycode", "backupcode", "securityanswer"),
    "secretanswer",
)
_BY_LAST_WORD: dict[str, Strength] = {
    **dict.fromkeys(("auth", "jwt", "bearer", "sessionid", "jsessionid", "phpsessid", "cred", "creds"), "if_token"),
    **dict.fromkeys(("pin", "otp", "totp"), "if_number"),
    **dict.fromkeys(("sig", "salt", "pepper", "license", "key", "pat", "session"), "if_random"),
}
_PASSWORDS = (
    "passwort,kennwort,zugangscode,geheimnis,contraseña,contrasena,secreto,senha,segredo,mot de passe,mot_de_passe,"
    "motdepasse,wachtwoord,hasło,haslo,heslo,lösenord,losenord,passord,adgangskode,salasana,jelszó,şifre,sifre,parola,"
    "пароль,密码,密碼,口令,密钥,密鑰,秘钥,パスワード,暗証番号,비밀번호,पासवर्ड,รหัสผ่าน,kata_sandi,mật khẩu,كلمة المرور,"
    "kata sandi,kata laluan,contrasenya,palavra-passe,lozinka,parolă,slaptažodis,парола,κωδικός πρόσβασης,סיסמה,"
    "رمز عبور,كلمة السر,암호,পাসওয়ার্ড"
)
_KEYS = "schlüssel,schluessel,clave,chave,chiave,clé,cle_api,sleutel,klucz,anahtar,jeton,mdp,ключ,токен,секрет,令牌"
FOREIGN_NAMES: dict[str, Strength] = {
    **dict.fromkeys(_PASSWORDS.split(","), "always"),
    **dict.fromkeys(_KEYS.split(","), "if_token"),
}
"""Words for a password, and for a key or a token, in other languages."""
PASSWORD = re.compile(f"pass(?:w|phrase|code)|{_PASSWORDS.replace(',', '|')}", re.I)
# Tokens of parsers, language models and pagination, and keys of tables and caches.
_HARMLESS = re.compile(
    r"page|pagination|next|prev|previous|continuation|cursor|sync|resume|cancel|cancellation|idempotency|max|min|num"
    r"|eos|bos|pad|unk|sep|cls|mask|stop|start|end|first|last|input|output|prompt|completion|total|unexpected|from|to"
    r"|primary|foreign|sort|partition|cache|object|public|pub|row|issue|project|routing|per"
)
_ABOUT_A_SECRET = re.compile(
    r"(?:id|name|file|path|dir|ur[il]|ref|arn|env|var|type|kind|mode|method|scheme|format|algorithm|version|policy|rule"
    r"|length|count|at|on|date|time|field|label|input|form|view|class|func|hasher|encoder|encryption|status|error)s?"
)
_PLACEHOLDER = re.compile(
    r"\$\{?[A-Z_][A-Z0-9_]*\}?|\$[a-z_]+|\$[({].*|%\w+%|%\(?\w*\)?s|<[^<>]*>|\{\{.*|\{[\w.]*\}|[*.x•-]*"
    r"|(?i:null|none|nil|true|false|undefined|yes|no|bearer|basic)"
    r"|(?i:(?:is|must|cannot|can't|this field|field|not) [a-z].*|required|missing|invalid|expired|incorrect)",
    re.S,
)
_IDENTIFIER = re.compile(r"[A-Za-z_]+\.[A-Za-z_.]+|(?:[A-Z][a-z]{2,}+)++|[A-Z]+_[A-Z_]+")
_FOREIGN_NAME = re.compile(rf"({'|'.join(FOREIGN_NAMES)})([_ -]\w+|[i\u0131])?$")
_SEED_PHRASE = re.compile(r"(?:[a-z]{3,8} ){11,23}[a-z]{3,8}")
_GLUED_TO_PASS = re.compile(r"(?!(?:by|(?:en)?com|sur|over|under|tres|low|high|band|multi)pass)\w+(?:pass|pw)")
_LONG_RUN = re.compile(r"[A-Za-z0-9]{12}")
_SCHEME = re.compile(r"(?:bearer|basic|token|digest|negotiate|apikey|bot) +", re.I)


@lru_cache(maxsize=4096)
def strength(name: str) -> Strength | None:
    """How far a name can be trusted to mean a secret: `password` always, `token` or `key` only with a fitting value."""
    if foreign := _FOREIGN_NAME.search(name.lower()):
        return "if_password" if foreign[2] else FOREIGN_NAMES[foreign[1]]
    words = [word.lower() for word in _WORD.findall(name)]
    if not words or name in ("PWD", "OLDPWD") or words[0] in ("has", "is", "use", "require", "allow", "with"):
        return None
    joined, last, before = "".join(words), words[-1], "".join(words[-2:-1])
    if joined.removesuffix("s").endswith(_ALWAYS):
        return "always"
    if _HARMLESS.fullmatch(before):
        return None
    if last.endswith("token"):
        return "if_token" if joined == "token" else "always"
    if last in ("pass", "pw", "mnemonic") or _GLUED_TO_PASS.fullmatch(last):
        return "always" if before and (last == "pw" or (last == "pass" and name.isupper())) else "if_unusual"
    if last in _BY_LAST_WORD and (before or last not in ("key", "pat", "session")):
        return _BY_LAST_WORD[last]
    return None if _ABOUT_A_SECRET.fullmatch(last) else _qualified(words)


def _qualified(words: list[str]) -> Strength | None:
    """For a name that goes on, such as `DB_PASSWORD_STAGING`."""
    if {"password", "passwd", "passphrase"}.intersection(words):
        return "if_unusual"
    is_a_key = {"secret", "token", "apikey"}.intersection(words) and not any(map(_HARMLESS.fullmatch, words))
    return "if_random" if is_a_key else None


def is_harmless(label: str) -> bool:
    """Whether the word before its last makes it no secret's, as in `page token` and `cacheKey`."""
    return bool(_HARMLESS.fullmatch("".join(_WORD.findall(label)[-2:-1]).lower()))


def _is_unusual_word(value: str) -> bool:
    """As a weak password is, and the name of a field or a state is not."""
    return bool(re.fullmatch("[A-Za-z][a-z]{7,}", value)) and not is_common(value)


def is_secret(value: str, trust: Strength) -> bool:
    if REDACTED in value and not value.replace(REDACTED, "").strip():
        return False
    if _PLACEHOLDER.fullmatch(value):
        return False
    if trust == "always":
        return True
    if trust == "if_number":
        return bool(re.fullmatch(r"\d{4,8}", value))
    if trust == "if_unusual":
        is_a_token = is_secret(value, "if_token") and not re.search(r"://|^[.~]?/|^[a-z_.]+$", value)
        return is_a_token or _is_unusual_word(value) or bool(_SEED_PHRASE.fullmatch(value))
    if " " in value or not value.isascii():
        return False
    has_digit, has_letter = any(map(str.isdigit, value)), any(map(str.isalpha, value))
    if trust == "if_password":  # unlike a name, a version or a path
        return (
            len(value) >= 8
            and has_digit
            and has_letter
            and not re.fullmatch(r"[a-z\d]+(?:[._-][a-z\d]+)+|.*[/(=].*", value)
        )
    if trust == "if_token":
        return (len(value) >= 16 and not _IDENTIFIER.fullmatch(value)) or (len(value) >= 6 and has_digit and has_letter)
    return len(value) >= 16 and has_digit and has_letter and "." not in value and bool(_LONG_RUN.search(value))


def scheme_length(value: str) -> int:
    """`Bearer` in front of a token is no secret, and may be the lesson."""
    match = _SCHEME.match(value)
    return match.end() if match else 0
