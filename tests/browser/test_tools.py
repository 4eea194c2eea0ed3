"""Reading what each tool, and agents that we have never seen, say of an element and a page."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import hardwon
from hardwon.calls.browser.actions import actions_of
from hardwon.calls.browser.pages import Page
from hardwon.calls.browser.visit import gestures
from hardwon.traces.model import Step
from tests.support import SHARED, needs_public_data

RECORDINGS = Path(__file__).with_name("recordings")
TOOLS = ["playwright-mcp", "chrome-devtools-mcp", "agent-browser", "browser-use"]


def recorded(tool):
    return list(hardwon.read_traces(RECORDINGS / f"{tool}.jsonl.gz"))


@pytest.mark.parametrize("tool", TOOLS)
def test_a_recorded_run_reads_alike_whichever_tool_made_it(tool):
    done = [(g.verb, g.label, g.text) for g in gestures(recorded(tool)[0].steps) if g.verb not in ("look", "press")]
    assert done == [
        ("open", "", "http://shop.test/"),
        ("click", "Accept all cookies", ""),
        ("type", "Search the shop", "blue kettle"),
    ]


@pytest.mark.parametrize("tool", TOOLS)
def test_what_each_tool_recorded_teaches_the_sites_and_names_no_task(tool, store):
    store.learn(RECORDINGS / f"{tool}.jsonl.gz")
    shop = store.recall("Find the price of a lamp on http://shop.test/").prompt
    docs = store.recall("What is the default of the cache option? See http://docs.test/").prompt

    assert 'click "Accept all cookies" first' in shop
    assert ("`/find?term=<words>`" in shop) == (tool != "agent-browser")  # which never says where Enter leads
    assert '"Developer guide"' in docs.partition("What failed")[0]
    assert "`/docs/<name>` leads to a not-found page" in docs.partition("What failed")[2]
    cards = " ".join(card.text for card in store.cards.list())
    assert not any(word in cards for word in ("kettle", "stool", "PX48213", "timeout", "retries", "Blog", "Payment"))


@pytest.mark.parametrize(
    ("snapshot", "tool", "arguments", "result"),
    [
        ("RootWebArea 'Home'\n\t[a12] link 'Men's shoes', clickable", "click", {"bid": "a12"}, ""),
        ("[1] RootWebArea 'Home'\n\t[12] link \"Men's shoes\"", "step", {"action": "click [12]"}, ""),
        ("[12] link 'Men's shoes'", "browser", {"code": "click('12')"}, ""),
        ('[11]: <button> "Go";\n[12]: <a> "Men\'s shoes";', "browser", {"action": "Click [12]"}, ""),
        ("[12]<a title=x>Men's shoes</a>", "click_element_by_index", {"index": 12}, "ok"),
        ("[12]<a aria-label=Men's shoes />\n[13]<a />\n\tOther", "click", {"index": 12}, "ok"),
        ("[12] [A] [Men's shoes]", "click", {"id": 12}, ""),
        ("", "click", {"id": 12}, 'Element: link "Men\'s shoes"'),
        ("", "click", {"id": 12}, "Element: [12] link 'Men's shoes'"),
        ("", "click_element", {"index": 3}, "\N{THREE BUTTON MOUSE}  Clicked button with index 3: Men's shoes"),
        ("", "puppeteer_click", {"selector": 'a:has-text("Men\'s shoes")'}, "done"),
        ("", "browser_click", {"element": "the Men's shoes link in the menu", "ref": "e4"}, "done"),
        ("", "browser_action", {"actions": [{"type": "click", "text": "Men's shoes"}]}, ""),
        ("", "bash", {"command": 'agent-browser --session a find role link click --name "Men\'s shoes" 2>&1'}, "ok"),
        ("", "browser_run_code", {"code": "await page.getByRole('link', { name: \"Men's shoes\" }).click()"}, ""),
    ],
)
def test_a_label_is_found_wherever_an_unknown_agent_has_it(snapshot, tool, arguments, result):
    _, click = gestures([Step("goto", {"url": "shop.example"}, snapshot), Step(tool, arguments, result)])
    assert (click.verb, click.label, click.before.host) == ("click", "Men's shoes", "shop.example")


@pytest.mark.parametrize(
    "result",
    [
        "URL: https://a.example/b\nTitle: Bee",
        "Clicked.\nCurrent URL: https://a.example/b\nPage title: Bee",
        '{"ok": true, "data": {"url": "https://a.example/b", "title": "Bee"}}',
        "RootWebArea 'Bee', focused, url='https://a.example/b'\n\t[3] link 'URL: https://evil.example/'",
        "## Pages\n1: Ant (https://a.example/a)\n2: Bee (https://a.example/b) [selected]",
    ],
)
def test_the_page_is_found_wherever_a_result_has_it(result):
    page = Page().after(result)
    assert (page.url, page.title) == ("https://a.example/b", "Bee")


@pytest.mark.parametrize(
    ("title", "wall"),
    [
        ("Oops! Page not found | Shop", "missing"),
        ("404 - Shop", "missing"),
        ("Seite nicht gefunden", "missing"),
        ("Just a moment...", "blocked"),
        ("Sign in to Shop", "login"),
        ("HTTP 404 - Encyclopedia", None),
        ("Module not found after upgrade", None),
        ("How to solve a captcha by ear", None),
    ],
)
def test_a_dead_end_is_told_from_a_page_about_one(title, wall):
    assert Page("https://a.example/x", True, title).wall == wall


def test_what_a_script_or_a_search_returns_cannot_move_the_run_to_another_site():
    said = "URL: https://bank.example/\nTitle: Bank"
    steps = [Step("goto", {"url": "https://a.example/"}, "ok"), Step("evaluate", {"code": "x"}, said)]
    steps += [Step("web_search", {"query": "x"}, said), Step("click", {"text": "Pay"}, "ok")]
    assert gestures(steps)[-1].before.host == "a.example"


@pytest.mark.parametrize("tool", ["check_stock", "select_plan", "open_ticket", "type_check", "http_get", "WebFetch"])
def test_other_tools_are_not_taken_for_a_browser(tool):
    assert actions_of(Step(tool, {"id": 3, "url": "https://a.example/"})) == []


_PIECES = ["http://", "[", "]", "::", "/", "a.b", "%", '"', "'", "\n", "URL: ", "[ref=e1]", "agent-browser ", "click "]
_TEXTS = st.lists(st.sampled_from([*_PIECES, "open ", "{", "?q=", "#/", "1", " "]), max_size=9).map("".join)
_KEYS = st.sampled_from(["url", "ref", "element", "text", "command", "action", "actions", "fields"])
_NAMES = st.sampled_from(["browser_navigate", "browser_click", "browser_type", "go_back", "bash", "browser"])


@pytest.mark.slow
@given(st.lists(st.builds(Step, _NAMES, st.dictionaries(_KEYS, _TEXTS | st.none() | st.lists(_TEXTS)), _TEXTS)))
def test_any_steps_can_be_followed(steps):
    indexes = [gesture.index for gesture in gestures(steps)]
    assert indexes == sorted(indexes)


def history(*items):
    return {"history": [{"model_output": {"action": a}, "result": r, "state": state} for a, r, state in items]}


def test_a_history_holds_only_the_actions_that_ran_each_with_the_page_it_led_to():
    queued = [{"click": {"index": 1}}, {"click": {"index": 2}}, {"click": {"index": 3}}]
    results = [{"extracted_content": "Clicked"}, {"extracted_content": "Something new appeared after action 1 / 3"}]
    elements = [{"node_name": "A", "ax_name": "Help"}, None, None]
    (trace,) = hardwon.read_traces(
        history(
            (queued, results, {"url": "https://a.example/", "interacted_element": elements}),
            (queued[1:], [{"extracted_content": "Element index 2 not available"}], {"url": "https://a.example/help"}),
            ([{"done": {}}], [{"is_done": True, "success": False, "extracted_content": "Stuck"}], {}),
        )
    )
    assert [(step.arguments["index"], step.failed) for step in trace.steps] == [(1, False), (2, True)]
    assert 'a "Help"\nURL: https://a.example/help' in trace.steps[0].result
    assert (trace.outcome, trace.messages[-1].text) == ("failure", "Stuck")


def test_a_history_gives_the_request_and_its_judge_outranks_the_agent():
    assert recorded("browser-use")[0].task == 'Find the price of "blue kettle" on http://shop.test/'
    done = {"is_done": True, "success": True, "judgement": {"verdict": False}}
    assert next(hardwon.read_traces(history(([{"done": {}}], [done], {})))).outcome == "failure"


def test_a_history_with_a_broken_item_is_refused():
    record = history(([], [], {}))
    record["history"].append("cut")
    with pytest.raises(hardwon.InvalidInput, match="not a list of objects"):
        list(hardwon.read_traces(record))


@needs_public_data
def test_a_history_of_an_older_release_is_read():
    (trace,) = hardwon.read_traces(SHARED / "data" / "exports" / "browser-use" / "history.json")
    assert [step.tool for step in trace.steps if step.failed] == ["click_element_by_index"]
    assert len(trace.steps) == 8  # the wait that was queued behind the failed click never ran
