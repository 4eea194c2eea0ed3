"""What the readers and the redactor promise, seen through a store."""

import io
import logging

import hardwon
from tests.ingest.samples import FILES, jsonl
from tests.support import refund_run, run

SECRETS = {"argument": "q7Lm2Xv9Rt4Bw8Zk", "error": "ghp_" + "a1B2c3D4e5" * 4, "url": "Zk8Bw4Rt9Xv2Lm7q"}


def leaky_run(id):
    url = f"https://api.example.com/v1/export?access_token={SECRETS['url']}"
    return run(
        id,
        f"Export the orders with {SECRETS['argument']}",
        ("fetch", {"url": url, "api_key": SECRETS["argument"]}, f"Error: 401 {SECRETS['error']} may not read {url}"),
        ("fetch", {"url": url.replace("v1", "v2"), "api_key": SECRETS["argument"]}, "ok"),
    )


def test_a_token_in_arguments_an_error_or_a_url_is_absent_from_the_database_file_and_the_log(tmp_path, caplog):
    caplog.set_level(logging.DEBUG, logger="hardwon")
    with hardwon.Store(tmp_path / "store.db") as store:
        store.learn(leaky_run("a"))
        store.submit(leaky_run("b"))
        store.flush()
        stored = b"".join(path.read_bytes() for path in tmp_path.iterdir() if path.is_file())
    assert b"may not read" in stored
    for secret in SECRETS.values():
        assert secret.encode() not in stored
        assert secret not in caplog.text


def test_nul_characters_and_a_half_written_line_give_the_clean_files_cards(store):
    clean = jsonl([refund_run("a"), refund_run("b", 18)])
    saved = "\ufeff" + clean.replace("not settled", r"not\u0000 settled").replace("\n", "\r\n") + '{"id": "c'
    texts = []
    for name, text in (("clean", clean), ("saved", saved)):
        tenant = store.for_tenant(name)
        report = tenant.learn(io.BytesIO(text.encode()))
        assert (report.traces, report.skipped) == (2, [])
        texts.append([card.text for card in tenant.cards.list()])
    assert texts[0] == texts[1] != []


def test_a_transcript_that_has_grown_stays_one_run(store):
    store.learn(FILES["claude-code"][:-2])
    store.learn(FILES["claude-code"])
    assert {card.support for card in store.cards.list()} == {1}
