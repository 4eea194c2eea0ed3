"""What a site teaches, and when it stops being told."""

import pytest

from tests.browser.pages import back, click, covered, fill, learn, miss, press, told, visit
from tests.support import run

HOME = visit("/")
TASKS = ["Buy a kettle", "Return my stool", "Rate the rug", "Wrap a lamp", "Mend the clock", "Sell a tin"]


def twice(store, *steps, tasks=TASKS[:2], **fields):
    for task in tasks:
        learn(store, task, *steps, **fields)


def search(store, words, pattern="/find?term={}"):
    learn(store, f"What does a {words} cost?", HOME, fill("Search", words, pattern.format(words.replace(" ", "+"))))


def test_the_button_that_clears_an_overlay_is_told_by_its_label_after_one_error(store):
    learn(store, "See the offers", HOME, covered("Offers"), press("Accept all cookies"), click("Offers", "/offers"))
    _, arguments, error = covered("Basket")
    hint = store.recall_error("browser_click", error, arguments=arguments, scopes=["site:shop.example"])

    assert 'click "Accept all cookies" first' in told(store)
    assert '"Accept all cookies"' in hint.prompt
    assert [card.kind for card in store.cards.list()] == ["site"]


@pytest.mark.parametrize("label", ["Accept all cookies", "Alle akzeptieren", "Reject all", "No, thanks", "Got it!"])
def test_a_dialog_cleared_without_any_error_is_told_once_two_tasks_have_done_so(store, label):
    learn(store, TASKS[0], HOME, press(label), click("Kettles", "/k"))
    assert told(store) == ""
    learn(store, TASKS[1], HOME, press(label), click("Returns", "/r"))
    assert f'click "{label}" first' in told(store)


def test_any_button_of_a_dialog_that_was_there_on_arrival_is_an_obstacle(store):
    gate = visit("/", "Shop", '- dialog "Age" [ref=e5]:\n  - button "I am over eighteen" [ref=e1]')
    twice(store, gate, press("I am over eighteen", "/", "Shop", 'link "Wine"'))
    assert 'click "I am over eighteen" first, to clear the dialog' in told(store)


def test_closing_what_the_agent_opened_and_accepting_an_invitation_are_no_obstacles(store):
    home = visit("/", "Shop", 'button "Accept"')
    twice(store, home, press("Accept"), press("Size guide"), press("Close"))
    assert " first" not in told(store)


@pytest.mark.parametrize(
    ("url", "pattern"),
    [
        ("/find?term={}&utm_source=home", "/find?term=<words>"),
        ("/s/{}/?view=grid", "/s/<words>/?view=grid"),
        ("/#/lookup?what={}", "/#/lookup?what=<words>"),
    ],
)
def test_two_searches_give_the_pattern_without_the_words_of_either(store, url, pattern):
    search(store, "blue kettle", url)
    search(store, "stool", url)
    assert f"`{pattern}`" in told(store)
    assert not any(word in card.text for card in store.cards.list() for word in ("kettle", "stool"))


def test_a_parameter_is_told_with_the_few_values_that_tasks_share(store):
    twice(store, visit("/list?sort=newest"), visit("/list?sort=rating"))
    assert "`/list?sort=<newest|rating>`" in told(store)


def test_the_part_of_a_segment_that_tasks_share_stays(store):
    for town in ("Porto", "Riga"):
        learn(store, f"List houses in {town}", visit(f"/{town.lower()}-homes-to-let"))
    assert "`/<name>-homes-to-let`" in told(store)


def test_the_same_task_repeated_shows_nothing_to_be_the_sites(store):
    twice(store, HOME, click("Garden tools", "/garden"), tasks=[TASKS[0]] * 3)
    assert store.cards.list() == []


def test_wrong_guesses_are_dead_ends_and_the_link_is_the_way(store):
    guesses = [visit(path, "Not Found") for path in ("/docs", "/api", "/reference")]
    twice(store, *guesses, HOME, click("Developer guide", "/handbook"))
    worked, _, failed = told(store).partition("What failed")

    assert '"Developer guide"' in worked and "`/handbook`" in worked
    assert all(f"`{path}`" in failed and path not in worked for path in ("/docs", "/api", "/reference"))


def test_different_wrong_guesses_still_teach_the_link(store):
    for task, guess in zip(TASKS, ("/docs", "/api"), strict=False):
        learn(store, task, visit(guess, "404 | Shop"), HOME, click("Developer guide", "/handbook"))
    assert 'guessed addresses were not found. The link "Developer guide" led on' in told(store)


@pytest.mark.parametrize(
    ("step", "warning"),
    [
        (visit("/orders", "Sign in", lands="/login?next=/orders"), "`/orders` leads to a sign-in page"),
        (click("Wish list", "/signin", "Welcome"), '"Wish list" leads to a sign-in page'),
        (visit("/prices", "Just a moment..."), "`/prices` leads to a captcha"),
    ],
)
def test_login_walls_and_captchas_are_dead_ends(store, step, warning):
    twice(store, HOME, step, outcome="failure")
    assert warning in told(store).partition("What failed")[2]


def test_a_sign_in_page_that_was_asked_for_is_no_dead_end(store):
    twice(store, HOME, click("Log in", "/login", "Sign in"))
    assert "What failed" not in told(store)


def test_a_dead_end_is_withdrawn_when_the_page_appears(store):
    twice(store, visit("/docs", "Not Found"))
    assert "`/docs`" in told(store)
    learn(store, TASKS[2], visit("/docs", "Manual"))
    assert "not-found" not in told(store)


def test_a_task_is_told_of_the_part_of_the_site_that_it_needs(store):
    for town in ("Porto", "Riga"):
        learn(store, f"Get directions to {town}", visit("/maps"), fill("Place", town, f"/maps/dir?to={town}"))
        learn(store, f"Book a flight to {town}", visit("/flights"), fill("Where to", town, f"/flights/list?to={town}"))
    flying, driving = told(store, "Find the cheapest flight to Oslo"), told(store, "Get driving directions to Oslo")
    assert "/flights/list?to=<words>" in flying and "/maps" not in flying and '"Place"' not in flying
    assert "/maps/dir?to=<words>" in driving and "/flights" not in driving


ROUTE = [click("Help", "/v/1"), click("Delivery", "/v/2"), click("Track a parcel", "/v/3")]


def test_tasks_that_first_tried_the_wrong_product_do_not_join_the_two(store):
    for town in ("Porto", "Riga"):
        learn(store, f"Map {town}", visit(f"/maps/dir?to={town}"))
    for town in ("Porto", "Riga"):
        learn(store, f"Book a flight to {town}", visit(f"/maps/dir?to={town}"), visit(f"/flights/list?to={town}"))
    assert "/flights" in told(store, "A flight to Oslo") and "/maps" not in told(store, "A flight to Oslo")


def test_a_route_is_told_once_without_the_detours_that_every_task_took(store):
    twice(
        store, HOME, click("Offers", "/offers"), back("/"), ROUTE[0], click("Payment", "/p"), back("/v/1"), *ROUTE[1:]
    )
    prompt = told(store)
    assert 'click "Help", then "Delivery", then "Track a parcel"' in prompt
    assert prompt.count("Track a parcel") == 1 and "ffers" not in prompt and "Payment" not in prompt


def test_a_route_goes_past_a_step_that_was_each_tasks_own(store):
    for task, item in zip(TASKS, ("Enamel pot", "Oak seat"), strict=False):
        learn(store, task, HOME, click("Kitchen", "/k"), click(item, "/k/x"), press("Add to basket", "/k/x"))
    assert 'click "Kitchen", then "Add to basket"' in told(store)


def test_a_route_that_only_failed_runs_took_is_not_told(store):
    twice(store, HOME, *ROUTE, outcome="failure")
    assert "Track a parcel" not in told(store)


def test_numbers_coordinates_and_buttons_that_any_site_has_make_no_card(store):
    twice(store, HOME, ("click", {"id": 12}, "ok"), ("browser_click", {"x": 5, "y": 9}, "ok"), press("Submit"))
    twice(store, HOME, ("type", {"id": 3, "text": "x"}, "ok"), ("stop", {"answer": "y"}, "ok"), tasks=TASKS[4:])
    twice(store, HOME, miss(""), ("click", {"id": 12}, "ok"), tasks=TASKS[2:5])
    assert store.cards.list() == []


def test_an_address_that_does_something_is_no_shortcut(store):
    twice(store, HOME, click("Leave", "/account/logout"), visit("/basket/remove?all=1"))
    assert "`/" not in told(store)


def test_after_a_redesign_the_old_label_gives_way_at_once_and_the_new_follows(store):
    twice(store, HOME, press("Accept all cookies"), *ROUTE, tasks=TASKS[:4])
    renamed = [
        HOME,
        miss("Accept all cookies"),
        press("I agree"),
        ROUTE[0],
        miss("Delivery"),
        click("Shipping", "/v/2"),
    ]
    learn(store, TASKS[4], *renamed, ROUTE[2])
    assert "Accept all" not in told(store) and '"Delivery"' not in told(store)
    learn(store, TASKS[5], *renamed, ROUTE[2])
    assert '"I agree" first' in told(store) and 'click "Help", then "Shipping", then "Track a parcel"' in told(store)


def test_a_pattern_that_is_no_longer_found_gives_way(store):
    for words in ("kettle", "stool", "rug"):
        search(store, words)
    learn(store, "What does a lamp cost?", visit("/find?term=lamp", "Not Found"))
    assert "/find" not in told(store)


def test_one_wrong_name_does_not_withdraw_a_pattern(store):
    for name, title in (("timeout", "Timeout"), ("retries", "Retries"), ("colour", "Not Found")):
        learn(store, f'Explain "{name}"', visit(f"/docs/{name}", title))
    assert "`/docs/<name>`" in told(store).partition("What failed")[0]


def test_a_page_too_large_to_snapshot_is_told_with_the_way_round(store):
    too_large = "browser_snapshot", {}, "Error: result (405,120 characters) exceeds maximum allowed tokens."
    script = "() => [...document.querySelectorAll('.facts tr')].length + document.querySelector('.a, .b').id"
    twice(store, HOME, too_large, ("browser_evaluate", {"function": script}, "### Result\n12"))
    prompt = told(store)
    assert "too large" in prompt and "with a script" in prompt and "`.facts`" in prompt
    assert "grep" not in prompt and "`.a`" not in prompt


def test_a_lesson_belongs_to_the_site_that_showed_it(store):
    elsewhere = "browser_navigate", {"url": "https://seek.example/web?q=shop"}, "URL: https://seek.example/web?q=shop"
    twice(store, HOME, elsewhere, scopes=["site:shop.example"])
    assert told(store) == ""
    assert "/web?q=<words>" in store.recall("Look it up", scopes=["site:seek.example"]).prompt


def test_a_run_that_opens_no_page_is_taken_to_be_on_its_scopes_site(store):
    for n, task in enumerate(TASKS[:2]):
        step = "click", {"id": n}, 'Element: link "Advanced filters"'
        store.learn(run(f"r{n}", task, step, scopes=["site:shop.example"]))
    assert 'click "Advanced filters"' in told(store)


def test_a_route_that_no_run_takes_any_more_gives_way_to_the_new_one_to_its_goal(store):
    twice(store, HOME, *ROUTE)
    twice(store, HOME, click("Customer care", "/v/1"), click("Shipping", "/v/2"), ROUTE[2], tasks=TASKS[2:4])
    assert '"Customer care", then "Shipping"' in told(store) and '"Help"' not in told(store)


def test_a_route_is_credited_when_followed_and_blamed_when_its_label_has_left_the_page(store):
    home, redesigned = visit("/", "Shop", 'link "Help"'), visit("/", "Shop", 'link "Support"')
    twice(store, home, *ROUTE)
    for task, steps in zip(
        TASKS[2:], [(home, *ROUTE), (home, click("Offers", "/offers")), (redesigned,)], strict=False
    ):
        learn(store, task, *steps, recall_ids=[store.recall(task, scopes=["site:shop.example"]).id])
    (card,) = [card for card in store.cards.list() if '"Help"' in card.text]
    assert (card.successes, card.failures) == (1, 1)


def test_what_is_chosen_from_a_list_is_told_by_its_label(store):
    arguments = {"element": "Sort by dropdown", "ref": "e3", "values": ["Newest first"]}
    twice(store, HOME, ("browser_select_option", arguments, "ok"))
    assert 'open "Sort by", then choose "Newest first"' in told(store)


def test_a_pattern_is_found_behind_owners_names(store):
    for path in ("/quillfeather/inkpot", "/brambleworks/thornapple"):
        learn(store, f"Count the open issues of {path[1:]}", visit(f"{path}/issues"))
    assert "`/<name>/<name>/issues`" in told(store)


@pytest.mark.parametrize(
    ("task", "label", "path"),
    [
        ("Show the NBA results of week {}", "NBA", "/nba"),
        ("Compare the MacBook with model {}", "MacBook", "/macbook"),
        ("Suche den Preis für Nummer {}", "Suche starten", "/suche"),
    ],
)
def test_a_section_of_the_site_is_told_although_the_tasks_name_it(store, task, label, path):
    twice(store, HOME, click(label, path), tasks=[task.format(n) for n in (1, 2)])
    assert f'"{label}"' in told(store) and f"`{path}`" in told(store)


def test_a_wrong_argument_to_a_browser_tool_is_still_an_ordinary_recovery(store):
    wrong = "browser_snapshot", {}, "Error: validation failed: the parameter depth is required"
    twice(store, HOME, wrong, ("browser_snapshot", {"depth": 3}, "ok"))
    assert [card.kind for card in store.cards.list() if "depth" in card.text] == ["recovery"]


def test_the_commands_of_a_browser_make_no_procedure(store):
    lines = ["agent-browser open https://shop.example/", "agent-browser click @e4", "agent-browser snapshot"]
    twice(store, *(("bash", {"command": line}, "Done") for line in lines))
    assert store.cards.list() == []
