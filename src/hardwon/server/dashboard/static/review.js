// The review queue by keyboard, and without leaving the place. Its forms also work without this script.
const queue = document.getElementById("queue");
const rows = () => [...queue.querySelectorAll("article")];
const waiting = () => rows().filter((row) => !row.classList.contains("done"));
const boxes = () => [...queue.querySelectorAll("input[type=checkbox]")];
const current = () => document.activeElement.closest("#queue article");
const press = (name, within) => within?.querySelector(`[data-key=${name}]`)?.click();

function move(by) {
  const all = rows(), at = all.indexOf(current());
  (at < 0 ? waiting()[0] : all[at + by])?.focus();
}

// Rows that were dealt with earlier stay where they are, so nothing moves under the pointer.
function show(page, picked) {
  for (const row of page.querySelectorAll("[autofocus]")) row.removeAttribute("autofocus");
  for (const part of document.querySelectorAll("[data-live]")) part.replaceWith(page.getElementById(part.id));
  for (const row of rows()) {
    const fresh = page.getElementById(row.id), isConcerned = picked.includes(row.dataset.card);
    if (fresh && (isConcerned || fresh.dataset.state !== row.dataset.state)) row.replaceWith(fresh);
    else if (fresh) fresh.remove();
    else if (isConcerned || !row.classList.contains("done")) row.remove();
  }
  queue.append(...page.querySelectorAll("#queue article"));
}

async function send(form, submitter) {
  const body = new URLSearchParams(new FormData(form, submitter)), picked = body.getAll("picked").join();
  const answer = await fetch(form.action, { method: "POST", body }).catch(() => null);
  const page = new DOMParser().parseFromString(answer?.ok ? await answer.text() : "", "text/html");
  if (!page.getElementById("queue")) {  // the ordinary way shows what is wrong
    form.dataset.plain = "yes";
    return setTimeout(() => form.requestSubmit(submitter));
  }
  show(page, picked);
  history.replaceState(null, "", answer.url);
  document.getElementById("all").checked = false;
  const all = rows(), first = Math.max(all.findIndex((row) => picked.includes(row.dataset.card)), 0);
  const next = all.slice(first).find((row) => !row.classList.contains("done")) ?? all[first];
  next?.focus({ preventScroll: document.body.dataset.by === "pointer" });
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.elements.verdict || form.dataset.plain) return;
  event.preventDefault();
  if (queue.ariaBusy === "true") return;
  queue.ariaBusy = "true";
  await send(form, event.submitter).finally(() => (queue.ariaBusy = "false"));
});

document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button")) event.preventDefault();  // the second of a double click
  if (event.target.id === "all") for (const box of boxes()) box.checked = event.target.checked;
});

document.addEventListener("pointerdown", () => (document.body.dataset.by = "pointer"));

const KEYS = {
  j: () => move(1),
  k: () => move(-1),
  a: () => press("approve", current()),
  d: () => press("archive", current()),
  e: () => press("edit", current()),
  o: () => press("open", current()),
  x: () => press("tick", current()),
  u: () => press("undo", current()?.classList.contains("done") ? current() : document.getElementById("notice")),
  X: () => document.getElementById("all").click(),
  A: () => press("approve", document.getElementById("ticked")),
  "/": () => document.querySelector("input[type=search]").focus(),
};

document.addEventListener("keydown", (event) => {
  document.body.dataset.by = "keyboard";
  if (event.key === "Enter" && event.target.type === "checkbox") event.preventDefault();
  const isTyping = event.target.matches("input:not([type=checkbox]), select, textarea");
  const isHeld = event.repeat && !"jk".includes(event.key);
  const key = event.key.length > 1 || event.shiftKey ? event.key : event.key.toLowerCase();  // whatever Caps Lock says
  if (isTyping || isHeld || event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(KEYS, key)) return;
  event.preventDefault();
  KEYS[key]();
});

for (const part of document.querySelectorAll(".scripted")) part.hidden = false;
