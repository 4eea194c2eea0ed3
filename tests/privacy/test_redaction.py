import json
import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.privacy import third
from benchmarks.privacy.first import BATCH
from hardwon.privacy import secret_shapes
from hardwon.privacy.redaction import REDACTED, redact, redact_trace, redact_value
from hardwon.traces.model import Message, Step, Trace

SECRET = "q7Lm2Xv9Rt4Bw8Zk"
TAIL = "a1B2c3D4e5" * 4

PLACES = [
    "password=@@",
    "DB_PASSWORD=@@\nHOME=/root",
    "export STRIPE_KEY='@@'",
    "PGPASSWORD=@@ psql -h db",
    "AWS_SECRET_ACCESS_KEY = @@",
    "GITHUB_TOKEN=@@",
    "db:\n  password: @@\n  port: 5432",
    'client = Client(api_key="@@", retries=2)',
    'os.environ["API_TOKEN"] = "@@"',
    '{"user": "ann", "accessToken": "@@"}',
    r'{"body": "{\"client_secret\": \"@@\"}"}',
    r'{"env": "A=1\nTOKEN=@@\nB=2"}',
    '{"api_keys": ["@@", "@@"]}',
    '[{"name": "DB_PASSWORD", "value": "@@"}]',
    "{'password': '@@'}",
    "<password>@@</password>",
    "Server=db;Password=@@;Database=shop",
    "postgresql://app:@@@db.example.com/shop",
    "redis://:@@@cache:6379",
    "https://@@@git.example.com/shop.git",
    "GET https://api.example.com/v1?token=@@&page=2 failed",
    "https://maps.example.com/?q=x&key=@@",
    "https://b.example.com/f?X-Amz-Signature=@@",
    "https://hooks.slack.com/services/@@",
    "Authorization: Bearer @@",
    "curl -H 'Authorization: Basic @@' https://example.com",
    'curl -H "X-Api-Key: @@" https://example.com',
    "curl -u ann:@@ https://example.com",
    "deploy --token @@ --force",
    "deploy --client-secret=@@",
    "mysql -u root -P3306 -p@@ shop",
    "sshpass -p @@ ssh host",
    "docker login -u ann -p @@ registry.example.com",
    "redis-cli -h cache -a @@ ping",
    "CREATE USER app WITH PASSWORD '@@';",
    "401: invalid token @@",
    "Incorrect API key provided: @@.",
    "My password is @@.",
    "İİİ 密码 password=@@",
]


@pytest.mark.parametrize("place", PLACES)
def test_a_secret_goes_and_the_text_around_it_stays(place):
    assert redact(place.replace("@@", SECRET)) == place.replace("@@", REDACTED)


@pytest.mark.parametrize(
    "token",
    [
        *(
            prefix + TAIL
            for prefix in ("sk-", "sk-ant-api03-", "sk_live_", "ghp_", "github_pat_", "xoxb-", "AIza", "hf_")
        ),
        "AKIA" + "A1B2C3D4" * 2,
        f"eyJ{TAIL}.eyJ{TAIL}.{TAIL}",
        f"-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\n\n{TAIL}\n{TAIL}\n-----END RSA PRIVATE KEY-----",
        f"-----BEGIN PRIVATE KEY-----\n{TAIL}\n{TAIL}",
    ],
)
def test_a_secret_is_known_by_its_shape_alone(token):
    assert redact(f"refused ({token}), sorry") == f"refused ({REDACTED}), sorry"


def test_a_cookie_header_goes_whole():
    assert redact("Cookie: a=1; sid=abc\nAccept: */*") == f"Cookie: {REDACTED}\nAccept: */*"


@pytest.mark.parametrize(
    "text",
    [
        "max_tokens=100",
        "pass page_token=CiAKGjBpNDd2Nmp2 to go on",
        "commit 3f786850e387550fdab836ed7e6dc881de23001b",
        "id 123e4567-e89b-12d3-a456-426614174000",
        "password is required",
        "Error: token expired",
        "Invalid token: expired",
        "password: must be at least 8 characters",
        '{"password": "is required", "token": null, "has_secret": "yes"}',
        "def login(user: str, password: str) -> None:",
        "connect(user=user, password=password)",
        "password = request.form['password']",
        "token = tokens[0]",
        "Client(api_key=dest.api_key, secret=client_secret)",
        "credentials = base64.b64encode(pair)",
        "def send(cookies: CookieJar, password: SecretStr | None = None):",
        'input("Password: ") or input("Again: ")',
        '{"prompt": "Enter the password:", "tries": 3}',
        "if password == other:",
        "sorted(rows, key=len)",
        "primary_key=customer_id_2024_v2",
        "PWD=/home/app",
        "cat: /etc/passwd: Permission denied",
        "curl -H 'Authorization: Bearer $API_TOKEN' https://example.com:8443/a@b",
        "API_KEY=${API_KEY} run --api-key <your-key>",
        "missing option --token",
        "Missing Authorization: Bearer",
        "ssh://git@example.com/shop.git",
        "pip install task-runner-for-python-3-projects sk-learn-style-estimators",
        "mkdir -p build && mysql -p shop",
        "3 passed, 1 failed; author: Ann",
        "SyntaxError: Unexpected token '<'",
        "PASS: Rational(0.5, 100) -> 1/200",
        "import (\n    Ed25519PrivateKey,\n    Ed448PublicKey,\n)",
        "sign(\n    signing_key=private_key_pem,\n)",
        '{"token": "USDC", "request_id": "aB3dE5fG7hJ9"}',
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert redact(text) == text


def test_json_text_stays_json():
    record = {"password": 123456, "secret": 'a"b\\', "note": "x", "inner": json.dumps({"pwd": 'c"d', "n": 1})}
    hidden = json.loads(redact(json.dumps(record)))
    assert json.loads(hidden.pop("inner")) == {"pwd": REDACTED, "n": 1}
    assert hidden == {"password": REDACTED, "secret": REDACTED, "note": "x"}


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ({"password": "two words", "max_tokens": 4096}, {"password": REDACTED, "max_tokens": 4096}),
        ({"headers": {"Authorization": "Bearer abc"}}, {"headers": {"Authorization": f"Bearer {REDACTED}"}}),
        ({"credentials": {"region": "eu", "x": SECRET}}, {"credentials": {"region": "eu", "x": REDACTED}}),
        (["login", "--password", "pw", "ann"], ["login", "--password", REDACTED, "ann"]),
        ({"selector": "#password", "value": "pw"}, {"selector": "#password", "value": REDACTED}),
        ({"token": "USDC", "key": "a", "page_token": SECRET}, {"token": "USDC", "key": "a", "page_token": SECRET}),
    ],
)
def test_arguments_are_redacted_by_their_names(value, expected):
    assert redact_value(value) == expected


def test_keys_that_are_secrets_go_and_their_values_stay():
    hidden = redact_value({f"ghp_{TAIL}": 1, f"gho_{TAIL}": 2})
    assert TAIL not in str(hidden)
    assert list(hidden.values()) == [1, 2]


def test_a_secret_seen_once_goes_from_every_field_of_the_trace():
    trace = Trace(
        id=f"run-{SECRET}",
        task=f"Use {SECRET}",
        steps=(
            Step("get", {"url": f"https://example.com/{SECRET}/x"}, f"{SECRET} was refused", failed=True),
            Step("login", {"api_key": SECRET}),
        ),
        messages=(Message("user", f"it is {SECRET}", 1),),
        metadata={SECRET: [SECRET]},
    )
    hidden = redact_trace(trace)
    assert SECRET not in repr(hidden)
    assert hidden.steps[0] == Step("get", {"url": f"https://example.com/{REDACTED}/x"}, f"{REDACTED} was refused", True)
    assert REDACTED not in hidden.id
    assert redact_trace(hidden) == hidden


def test_a_secret_is_followed_into_a_url_but_a_default_password_is_not():
    value = [{"password": "p@ss/w0rd"}, "sent p%40ss%2Fw0rd", {"password": "postgres"}, "postgres is down"]
    assert redact_value(value) == [{"password": REDACTED}, f"sent {REDACTED}", {"password": REDACTED}, value[3]]


def test_a_word_that_may_be_a_variable_is_hidden_only_where_it_is_assigned():
    assert redact_value(["password = answer", "print(answer)"]) == [f"password = {REDACTED}", "print(answer)"]


def test_hundreds_of_secrets_are_all_followed():
    secrets = [f"{n:06}-{SECRET}" for n in range(300)]
    assert redact_value([{"api_keys": secrets}, " ".join(secrets)])[1] == " ".join([REDACTED] * 300)


def test_a_users_own_redaction_comes_on_top():
    trace = Trace("1", steps=(Step("get", {"who": "EMP-7", "password": "pw"}, f"EMP-7 token={SECRET}"),))
    (step,) = redact_trace(trace, lambda text: text.replace("EMP-7", "someone")).steps
    assert (step.arguments, step.result) == ({"who": "someone", "password": REDACTED}, f"someone token={REDACTED}")


FRAGMENTS = [
    *"=:\"'\\ \n&?@/,;[]<>",
    "password",
    "token",
    "--",
    "Bearer ",
    "://",
    "sk-",
    "Cookie",
    "密码",
    REDACTED,
    SECRET,
    "a",
]
awkward_text = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=20).map("".join)


@settings(max_examples=400)
@given(awkward_text)
def test_redacting_twice_is_redacting_once(text):
    assert redact(redact(text)) == redact(text)


@settings(max_examples=200)
@given(st.sampled_from(PLACES), st.text(string.ascii_letters, min_size=14, max_size=40), st.text(), st.text())
def test_a_secret_goes_whatever_surrounds_it(place, letters, before, after):
    secret = f"Z9{letters}"
    assert secret not in redact(f"{before}\n{place.replace('@@', secret)}\n{after}")


@pytest.mark.parametrize("case", BATCH.secrets, ids=lambda case: str(case.content)[:40])
def test_a_secret_is_found_by_its_place_or_its_vendor(case):
    content = json.loads(json.dumps(case.content).replace("@@", case.secret, 1))
    assert case.secret not in json.dumps(redact_value(content))


@pytest.mark.parametrize("code", [case.content for case in BATCH.code if case.content != "password = answer"], ids=str)
def test_code_is_left_alone(code):
    assert redact_value(code) == code


@pytest.mark.parametrize("place", ["ipmitool -U admin -P @@ power", "Password for user bob: @@", "./rotate.sh prod @@"])
def test_a_word_that_looks_like_a_password_goes_after_any_hint_of_one(place):
    assert redact(place.replace("@@", SECRET)) == place.replace("@@", REDACTED)


@pytest.mark.parametrize(
    ("place", "secret"),
    [
        ('dataSource.setPassword("@@");', "quarrystone"),
        ("requirepass @@\nport 6379", "longwinter"),
        ('<input type="password" value="@@">', "nightjar"),
        ("DB_PASSWORD_STAGING=@@", "meadowlark"),
        ("The wifi password is @@, and the door is open.", "sunflowerfield"),
        ("I reset the password for the staging admin to @@ today", "Pelican-Bay-19"),
        ("@@ is the root password", "Tangerine9"),
        ("Das Kennwort für den Server lautet @@.", "Tannenbaum24"),
        ("初期パスワードは「@@」です。", "Sakura0412"),
        ("Here is the key for the staging API: @@", "0123abcd" * 4),
        ("Here is the key for the staging API: @@ (keep it)", "0123abcd" * 60),
        ("Your verification code is @@.", "902144"),
        ("It has the passphrase @@, so keep it safe.", "velvet tractor orbit lemon"),
        ("Recovery phrase:\n@@", "gravel oyster lunar fabric timber vivid anchor pencil ribbon walnut ozone drift"),
        ("Uid=etl;Pwd=@@;Encrypt=yes", "{Tr4in;Yard 88}"),
        ("amqps://worker:@@@mq.internal/jobs", "b1ue#Heron/9"),
        ("NAME  TOKEN  AGE\nci    -      1d\nbot   @@  2d", "0123abcd" * 4),
        ("ana * @@ *", "Vpn2031!"),
        ("root:@@:19700", "$6$saltsalt$" + TAIL),
        ("Try again with @@ instead", SECRET * 2),
    ],
)
def test_a_secret_goes_whole_when_its_look_and_the_words_around_it_are_evidence_enough(place, secret):
    assert redact(place.replace("@@", secret)) == place.replace("@@", REDACTED)


@pytest.mark.parametrize("code", [case.content for case in third.CODE if "argon2id" not in str(case.content)], ids=str)
def test_ids_names_and_hashes_stay_beside_a_word_that_announces_a_secret(code):
    assert redact_value(code) == code


def test_a_result_of_one_word_is_a_secret_if_the_call_asked_for_one():
    asked = Step("bash", {"command": "cloud auth print-access-token"}, f"{TAIL}\n")
    other = Step("bash", {"command": "cloud files create"}, TAIL[::-1])
    used = Step("get", {"url": f"https://example.com/{TAIL}"})
    hidden = redact_trace(Trace("1", steps=(asked, other, used)))
    assert [step.result for step in hidden.steps[:2]] == [f"{REDACTED}\n", TAIL[::-1]]
    assert TAIL not in repr(hidden)


@pytest.mark.parametrize("before", ["password below\n", "key\t", "the password é", "x\n"])
@pytest.mark.parametrize("secret", ["Vpn2031!x", "aB3dE5fG7hJ9" * 3])
def test_an_escape_before_a_secret_is_not_cut_in_two(before, secret):
    assert json.loads(redact(json.dumps([before + secret])))[0].startswith(before)


def test_every_rule_of_the_vendors_can_be_run():
    rules = [rule for rules in secret_shapes._rules().values() for rule in rules]
    assert len({secret_shapes._compiled(rule["regex"]) for rule in rules}) > 150


@pytest.mark.parametrize(
    ("command", "secret"),
    [
        ("wiki-cli set-user-password @@ && wiki-cli restart", "plainletters"),
        ("hotspot start ssid=lab psk=@@", SECRET),
        ("remote /u:ops /p:@@", "wkzrtPyvNalu4Q"),
        ("migrate ops:@@@(db.internal)/app", "harbour77"),
    ],
)
def test_a_password_goes_from_the_command_of_an_unknown_program(command, secret):
    assert redact_value({"command": command.replace("@@", secret)}) == {"command": command.replace("@@", REDACTED)}


@pytest.mark.parametrize("place", ["სიტყვა: @@", "Toegang: ops / @@"])
def test_a_scrambled_word_goes_under_a_label_in_an_unknown_language(place):
    assert redact(place.replace("@@", SECRET)) == place.replace("@@", REDACTED)


def test_a_vendors_prefix_in_capitals_is_known_without_a_label():
    assert redact("saw NRII-" + TAIL[:32]) == f"saw {REDACTED}"


@pytest.mark.parametrize(
    "command",
    [
        "git checkout -b reset-password origin/main",
        "pytest -k TestOAuth2ClientRefresh",
        "aws cloudformation deploy --stack-name=Ec2InstanceRole",
        "curl https://video.example/watch?v=dQw4w9WgXcQ",
        "echo 订单号: AB20931X77",
    ],
)
def test_names_and_ids_stay_in_a_command(command):
    assert redact_value({"command": command}) == {"command": command}
