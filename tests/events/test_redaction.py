import base64
import gzip
import json
import logging
import sys
from random import Random

import pytest

from minutebook.daemon.cli.logs import Printable, log_crash
from minutebook.events.encoding import encode
from minutebook.events.redaction import (
    REDACTED,
    Redactor,
    environment_secrets,
    redact,
    redactor,
    secrets_in,
    without_password,
)
from minutebook.events.types.acting import EpisodeStarted
from minutebook.events.types.learning import RevisionWritten
from tests.support.secrets import RANDOM, mixtures

# Assembled here, so that no scanner takes this file for a leak.
CREDENTIALS = [
    "sk-" + "proj-a1" * 4,
    "AKIA" + "A1" * 8,
    "AIza" + "b" * 35,
    "ghp_" + "c" * 36,
    "github_pat_" + "d" * 40,
    "hf_" + "e" * 34,
    "gsk_" + "f" * 40,
    "xoxb-" + "1" * 12,
    "eyJ" + "g" * 10 + ".eyJ" + "h" * 10 + "." + "i" * 10,
    "-----BEGIN RSA PRIVATE" + " KEY-----\nMIIE+/=\n-----END RSA PRIVATE KEY-----",
]


def cleaned(value, **environment):
    """As an append does it: a quick look first, and a close one only on suspicion."""
    made = Redactor(environment)
    return made.redact(value) if made.may_hold_secret(encode(value)) else value


@pytest.mark.parametrize("credential", CREDENTIALS, ids=lambda text: text[:4])
def test_well_known_formats_are_redacted_at_any_depth(credential):
    value = {"a": [f"use {credential} here"], credential: 1}
    assert cleaned(value) == {"a": [f"use {REDACTED} here"], REDACTED: 1}


@pytest.mark.parametrize("form", ["Bearer {}", "postgresql://ann:{}@db/x", "redis://:{}@cache"])
def test_only_the_secret_part_of_a_header_or_url_is_redacted(form):
    assert cleaned(form.format("abcdefgh12345678")) == form.format(REDACTED)


@pytest.mark.parametrize("variable", ["OPENAI_API_KEY", "HF_TOKEN", "APP_SECRET", "PGPASSWORD"])
@pytest.mark.parametrize("secret", ["plain words", 'quo"te\\Ünï.*'])
def test_the_values_of_secret_variables_are_redacted(variable, secret):
    assert cleaned(f"<{secret}>", **{variable: secret}) == f"<{REDACTED}>"


SETTINGS = [
    "postgresql://ann:{}@db/x",
    "postgresql://db/x?password={}&port=1",
    "host=db password={} port=1",
    "password = '{}' host=db",
]


@pytest.mark.parametrize("form", SETTINGS)
def test_a_services_password_is_redacted_on_its_own_unless_it_is_a_plain_word(form):
    url = form.format("open%21sesame")
    assert cleaned("open!sesame open%21sesame", DB_URL=url) == f"{REDACTED} {REDACTED}"
    assert cleaned("import minutebook", DB_URL=form.format("minutebook")) == "import minutebook"


@pytest.mark.parametrize("form", SETTINGS)
def test_a_setting_is_printed_without_its_password(form):
    assert without_password(form.format("x")) == form.format(REDACTED)


def test_a_crash_is_logged_without_its_secrets(cli, caplog):
    cli.text("--help")
    assert sys.excepthook is log_crash
    log_crash(ValueError, ValueError(f"bad {CREDENTIALS[0]}"), None)
    (record,) = [record for record in caplog.records if record.levelno == logging.CRITICAL]
    assert Printable().format(record).endswith(f"ValueError: bad {REDACTED}")


@pytest.mark.parametrize("key", ["password", "api_key", "X-Api-Key", "Authorization"])
def test_text_under_a_secret_key_is_redacted(key):
    assert cleaned({key: "hunter2", "user": "ann"}) == {key: REDACTED, "user": "ann"}


@pytest.mark.parametrize(
    "value",
    [
        {"key": "yellow", "token": "pawn", "password": "", "has_password": True},
        "risk-assessment-of-the-long-corridor",
        "https://example.org:8080/a@b",
        "/etc/minutebook/signing.pem, or 1",
    ],
)
def test_what_only_looks_like_a_secret_is_kept(value):
    environment = {"MINUTEBOOK_SIGNING_KEY": "/etc/minutebook/signing.pem", "USE_TOKEN": "1"}
    assert cleaned(value, **environment) == value


def test_redacting_twice_changes_nothing_more():
    once = cleaned([*CREDENTIALS, "a://b:c@d", {"password": "e"}])
    assert cleaned(once) == once


def test_a_secret_never_reaches_the_log(pupil, cli, name, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "open sesame")
    redactor.cache_clear()
    with pupil.writing() as tx:
        tx.append(EpisodeStarted(seed=0, observation=["open sesame", CREDENTIALS[0]]))
    assert pupil.events(EpisodeStarted)[0].observation == [REDACTED, REDACTED]
    assert cli("verify", name)["ok"]


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("PARTITION_KEY", "customer_id"),
        ("SORT_KEY", "created_at"),
        ("TENANT_KEY", "acme-corp"),
        ("REGION_KEY", "eu-central-1"),
        ("LOOKUP_KEY", "orderNumber"),
        ("CACHE_KEY", RANDOM),
        ("PUBLIC_KEY", RANDOM),
        ("IDEMPOTENCY_KEY", RANDOM),
        ("NEXT_PAGE_TOKEN", RANDOM),
        ("SSH_PRIVATE_KEY", "/home/ann/.ssh/id_ed25519"),
        ("MINUTEBOOK_SEALING_KEY", "/tmp/a8f3k2j9x7q1w5e4/key"),
        ("PWD", "/srv/app2"),
        ("POSTGRES_PASSWORD", "postgres"),
        ("OPENAI_API_KEY", "your-key-here"),
    ],
)
def test_an_ordinary_variable_is_no_secret(variable, value):
    assert cleaned({value: value}, **{variable: value}) == {value: value}


@pytest.mark.parametrize("variable", ["STRIPE_KEY", "SECRET_KEY_BASE", "OPENAI_API_KEY_EU"])
def test_a_generated_value_in_a_vaguely_named_variable_is_a_secret(variable):
    assert cleaned(f"It is {RANDOM}.", **{variable: RANDOM}) == f"It is {REDACTED}."


ORDINARY = [
    "sk-1234-fix-login-redirect",
    "/p/sk-ii-facial-treatment-essence-230ml",
    "SK-Hynix sk-hynix-ddr5-32gb-5600mhz-hmcg88agbsa",
    "hf_hub_download_to_a_local_folder_of_models",
    "Bearer YOUR_ACCESS_TOKEN",
    "Authorization: Bearer <token>",
    'curl -H "Authorization: Bearer $TOKEN" -H "X-Api-Key: ${API_KEY}"',
    "Bearer authentication-scheme, or Authorization: Basic authentication",
    'f"postgresql://{user}:{pw}@{host}"',
    "postgresql://user:password@host, redis://:%s@%s, amqp://u:<password>@h",
    '{"url":"http://host:80","to":"ann@example.org"}',
    "OPENAI_API_KEY=sk-... GITHUB_TOKEN=ghp_" + "x" * 36,
    'api_key="your-api-key", token="xoxb-your-bot-token"',
    "connect(user=user, password=password, api_key=self.api_key, token=get_token())",
    'password = os.environ["DB_PASSWORD"]; api_key = config.get("api_key", "v2")',
    'add_argument("--api-key", "-k"); run(["login", "--password", "--verbose", "v2"])',
    "**Password:** at least 8 characters. API key: `OPENAI_API_KEY`. The API key is optional.",
    "def login(password: str, api_key: str | None = None): ...",
    'input("Password: ") + "password=" + typed + "&user=" + user',
    'headers = {"Authorization": f"Bearer {token}", "X-Api-Key": key}',
    'if pem.startswith("-----BEGIN PRIVATE KEY-----"): return load(pem)',
    "password: the user's password. The password is case-sensitive, and the key is sha256.",
    f"https://api.example.org/items?page_token={RANDOM}&max_tokens=4096",
    {"properties": {"password": {"type": "string", "minLength": 8, "pattern": "^[a-z0-9]+$"}}},
    {"required": ["password", "email"], "password": "The user's password"},
    {"password": "<password>", "api_key": "${TOKEN}", "has_password": "yes", "api_keys": 3},
    {"nextPageToken": RANDOM, "NextToken": RANDOM, "max_tokens": 4096, "session_tokens": 81234},
    {"authorization": "approved", "cookie": "chocolate chip", "boarding_pass": "BP1234"},
    {"authorization": {"id": "iauth_" + RANDOM, "amount": 5000, "currency": "usd"}},
    {"signature": RANDOM, "encrypted_content": RANDOM, "idempotency_key": RANDOM, "key": RANDOM},
]


@pytest.mark.parametrize("value", ORDINARY, ids=lambda value: str(value)[:30])
def test_ordinary_data_is_untouched(value):
    for form in (value, json.dumps(value), json.dumps(json.dumps(value))):
        assert cleaned(form) is form


@pytest.mark.parametrize(
    "form",
    [
        "https://api.example.org/v1?api_key=@&page=2",
        "grant_type=password&client_secret=@",
        "password=@&user=ann",
        "GET /\nAuthorization: Basic @\nAccept: */*",
        "X-Api-Key: @",
        "login(user='ann', password='@')",
        "export DB_PASSWORD=@",
        "host=db password=@ port=1",
        "Server=db;Pwd=@;",
        "db:\n  password: @\n",
        "- name: DB_PASSWORD\n  value: @",
        "mysql --password @ shop",
        "<password>@</password>",
        "Your temporary password is @.",
        "Your temporary password is `@`.",
        "- **Password:** @",
        "**Password**: `@`",
        "API key: @",
        "client --password @",
        'password: @ user="ann"',
        'password: str | None = "@"',
        'password := "@"',
        'os.getenv("DB_PASSWORD", "@")',
        'os.environ["OPENAI_API_KEY"] = "@"',
        "[(b'authorization', b'Bearer @')]",
    ],
)
@pytest.mark.parametrize("secret", ["Hunter2", RANDOM, "ya29." + RANDOM])
def test_a_named_secret_in_text_is_hidden_and_nothing_else(form, secret):
    given, wanted = form.replace("@", secret), form.replace("@", REDACTED)
    for _ in range(3):
        assert cleaned(given) == wanted
        given, wanted = json.dumps(given), json.dumps(wanted)


@pytest.mark.parametrize(
    "build",
    [
        lambda x: {"user": "ann", "dbPassword": x},
        lambda x: {"clientSecret": x, "PGPASSWORD": x, "password_confirmation": x},
        lambda x: {"api_keys": [x, x], "n": 2},
        lambda x: ["mysql", "--password", x, "shop"],
        lambda x: {"headers": [["Accept", "*/*"], ["Authorization", x]]},
        lambda x: [{"name": "X-Api-Key", "value": x}, {"name": "Accept", "value": "*/*"}],
    ],
)
@pytest.mark.parametrize("secret", ["Hunter2", "a'b\"c\\1é\\"])
def test_a_named_secret_is_hidden_in_data_and_in_every_rendering_of_it(build, secret):
    for render in (lambda x: x, repr, json.dumps, lambda x: json.dumps({"a": json.dumps(x)})):
        assert cleaned(render(build(secret))) == render(build(REDACTED))


@pytest.mark.parametrize(
    ("value", "wanted"),
    [
        ({"password": 482913}, {"password": REDACTED}),
        ('{"password": 482913}', f'{{"password": {REDACTED}}}'),
        ("{'password': 'x'}", f"{{'password': '{REDACTED}'}}"),
        ('{"password": "cut-sho', f'{{"password": "{REDACTED}'),
        ({"token": RANDOM}, {"token": REDACTED}),
        ({"api_keys": {"shop": "abc123"}}, {"api_keys": {"shop": REDACTED}}),
        ({"Set-Cookie": "sid=abc; Path=/"}, {"Set-Cookie": REDACTED}),
        ("Cookie: a=b; sid=abc\nHost: x", f"Cookie: {REDACTED}\nHost: x"),
    ],
)
def test_secrets_of_other_shapes_are_hidden(value, wanted):
    assert cleaned(value) == wanted


def test_generated_keys_are_hidden_and_generated_blobs_are_not():
    random = Random(0)
    for size in (24, 36, 72) * 300:
        key = base64.urlsafe_b64encode(random.randbytes(size)).decode()
        assert cleaned(f"sk-{key}") == REDACTED
    for encoder in (base64.b64encode, base64.urlsafe_b64encode):
        blob = {"signature": encoder(random.randbytes(1 << 20)).decode()}
        assert cleaned(blob) is blob


@pytest.mark.parametrize("others", [0, 500])
def test_a_secret_is_hidden_wherever_it_recurs(others):
    secret = 'zé"bra/42' if not others else "zebra/42"
    users = [{"password": f"other-{n:04}"} for n in range(others)]
    value = [f"Use {secret}.", json.dumps([secret]), {"password": secret}, users]
    assert cleaned(value)[:2] == [f"Use {REDACTED}.", f'["{REDACTED}"]']


def test_a_number_recurs_only_as_a_whole():
    value = {"password": 482913, "echo": [482913, "It is 482913", "Order 94829135"]}
    assert cleaned(value)["echo"] == [REDACTED, f"It is {REDACTED}", "Order 94829135"]


def test_secrets_carry_from_one_value_to_another(monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "open sesame")
    monkeypatch.setenv("OTHER_TOKEN", "never used")
    redactor.cache_clear()
    reply = {"Authorization": f"Bearer {RANDOM}", "password": "x", "sign": "open sesame"}
    assert environment_secrets(reply) == ["open sesame"]
    assert secrets_in(reply) == {RANDOM, "open sesame"}
    assert redact(f"x is {RANDOM}", secrets_in(reply)) == f"x is {REDACTED}"


def test_two_keys_never_merge():
    value = {CREDENTIALS[0]: 1, CREDENTIALS[1]: 2, REDACTED: 3, f"{REDACTED} (2)": 4}
    assert list(cleaned(value).values()) == [1, 2, 3, 4]
    assert cleaned(value)[REDACTED] == 3


def test_redaction_of_any_mixture_is_idempotent():
    for value in mixtures(1500):
        once = cleaned(value)
        assert cleaned(once) is once, value


def test_a_subject_is_never_rewritten(pupil, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "acme-corp")
    redactor.cache_clear()
    with pupil.writing() as tx:
        tx.append(RevisionWritten(key="k", kind="note", text="acme-corp", subject="acme-corp/ann"))
    (stored,) = pupil.events(RevisionWritten)
    assert (stored.text, stored.subject) == (REDACTED, "acme-corp/ann")


def test_real_conversations_and_skills_raise_no_alarm(data):
    values = [path.read_text(encoding="utf-8") for path in data.glob("skills/*/SKILL.md")]
    with gzip.open(data / "providers/exchanges.jsonl.gz") as lines:
        values += map(json.loads, lines)
    with gzip.open(data / "conversations/airline.json.gz") as file:
        values.append(json.load(file))
    assert [value for value in values if cleaned(value) is not value] == []


@pytest.mark.parametrize("secret", [b"hunter2X9z", {"hunter2X9z"}])
def test_a_value_that_cannot_be_searched_is_refused(secret):
    with pytest.raises(TypeError, match="not JSON serializable"):
        redact({"password": secret})
