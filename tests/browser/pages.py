"""Steps as Playwright MCP writes them, on a made-up site."""

from tests.support import run

SITE = "https://shop.example"


def page(path, title="Shop", *lines):
    listing = "\n".join(line if "ref=" in line else f"- {line} [ref=e{90 + n}]" for n, line in enumerate(lines))
    return f"### Page\n- Page URL: {SITE}{path}\n- Page Title: {title}\n### Snapshot\n```yaml\n{listing}\n```"


def visit(path, title="Shop", *lines, lands=None):
    return "browser_navigate", {"url": SITE + path}, page(lands or path, title, *lines)


def _did(role, label, deed, *shown):
    return (
        f"### Ran Playwright code\n```js\nawait page.getByRole('{role}', {{ name: '{label}' }}).{deed};\n```\n"
        + page(*shown)
    )


def click(label, path, title="Shop", *lines, role="link"):
    return "browser_click", {"element": label, "ref": "e1"}, _did(role, label, "click()", path, title, *lines)


def press(label, path="/", *shown):
    return click(label, path, *shown, role="button")


def fill(label, text, path, title="Shop"):
    return "browser_type", {"ref": "e2", "text": text, "submit": True}, _did("textbox", label, "fill('')", path, title)


def back(path):
    return "browser_navigate_back", {}, page(path)


def miss(label):
    return "browser_click", {"element": label, "ref": "e7"}, "Error: Ref e7 not found in the current page snapshot."


def covered(label):
    error = 'TimeoutError: Timeout 5000ms exceeded.\n  - <div id="veil"></div> intercepts pointer events'
    return "browser_click", {"element": label, "ref": "e1"}, error


def learn(store, task, *steps, **fields):
    """Runs are a minute apart, in the order in which they are learned."""
    n = len(store.traces.list())
    store.learn(run(f"r{n}", task, *steps, **{"scopes": (), "started_at": 1_767_500_000 + 60 * n, **fields}))


def told(store, task="Do something new", **options):
    return store.recall(task, scopes=["site:shop.example"], record=False, **options).prompt
