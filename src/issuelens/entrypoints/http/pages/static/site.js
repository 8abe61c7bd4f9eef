// Loads and refreshes parts of a page, and handles keyboard shortcuts. Decisions are sent by plain forms.

const all = (selector, within = document) => [...within.querySelectorAll(selector)];

const fetchPage = async (url) => new DOMParser().parseFromString(await (await fetch(url)).text(), "text/html");

async function refresh(part, url) {
  if (!part.isConnected) return;
  try {
    const fresh = (await fetchPage(url)).getElementById(part.id);
    if (!fresh) return part.replaceChildren("This could not be loaded; reload the page.");
    const opened = all("details", part).map((details) => details.open);
    all("details", fresh).forEach((details, place) => (details.open ||= opened[place]));
    if (!fresh.isEqualNode(part)) {
      part.replaceWith(fresh);
      part = fresh;
    }
    for (const id of part.dataset.reveals?.split(" ") ?? []) document.getElementById(id)?.removeAttribute("hidden");
  } catch {
    if (!part.dataset.live) part.replaceChildren("The service does not answer; reload the page.");
  }
  keepCurrent(part);
}

function keepCurrent(part) {
  if (part.dataset.live) setTimeout(refresh, 1000, part, part.dataset.live);
}

function begin() {
  all("[data-load]").forEach((part) => refresh(part, part.dataset.load));
  all("[data-live]").forEach(keepCurrent);
  document.querySelector(".queue [aria-current]")?.scrollIntoView({ block: "nearest" });
}
begin();

// The next proposal is loaded in place. A browser would lose the keys that are pressed between two pages.
let keysAhead = null;

async function move(url) {
  keysAhead = [];
  const page = await fetchPage(url).catch(() => null);
  if (!page?.querySelector(".inbox")) return location.assign(url);
  for (const part of ["main", ".top nav"]) document.querySelector(part).replaceWith(page.querySelector(part));
  document.dispatchEvent(new Event("moved"));
  scrollTo(0, 0);
  begin();
  history.replaceState(null, "", url);
  const keys = keysAhead;
  keysAhead = null;
  keys.forEach(press);
}

document.addEventListener("click", (event) => {
  const { target } = event;
  // The second click of a double one may land on the next proposal's button.
  if (event.detail > 1 && target.closest("button")?.type === "submit") return event.preventDefault();
  const link = target.closest("a[data-move]");
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    return keysAhead || move(link.href);
  }
  const editor = document.getElementById(target.closest("[data-toggle]")?.dataset.toggle);
  if (editor) toggle(editor);
});

// One decision at a time: an impatient second one must not undo or propose twice.
document.addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (document.body.ariaBusy) return event.preventDefault();
  document.body.ariaBusy = "true";
  event.submitter?.classList.add("working");
});
addEventListener("pageshow", () => (document.body.ariaBusy = null));

function toggle(editor) {
  editor.hidden = !editor.hidden;
  const field = editor.querySelector("[name=text]");
  (editor.hidden ? editor.closest("[data-scope]") : field).focus();
  if (!editor.hidden && field.matches("input")) field.select();
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  const modified = event.ctrlKey || event.metaKey || event.altKey;
  if (key === "Escape") return target.closest(".editor") ? toggle(target.closest(".editor")) : target.blur();
  if (key === "Enter" && modified) return target.closest(".editor")?.requestSubmit();
  if (document.querySelector(":popover-open") && key !== "?") return;
  if (modified || target.closest(".editor") || target.matches("textarea, select, input:not([type=checkbox])")) return;
  if (event.repeat && /^[ar]$/i.test(key)) return; // a held key must not decide the next proposal too
  // What is typed ahead must not decide a proposal that is not on the screen yet.
  if (!(keysAhead && /^[are]$/.test(key)) && press(key)) event.preventDefault();
});

// Returns whether the key meant something.
function press(key) {
  if (keysAhead) return void keysAhead.push(key);
  const effect = document.activeElement.closest(".effect[data-scope]");
  const effects = all(".effect[data-scope]");
  const step = { n: 1, p: -1 }[key];
  if (step) return effects.at(effect ? (effects.indexOf(effect) + step) % effects.length : Math.min(step, 0))?.focus();
  // A key goes first to the buttons of the focused effect, and never to a hidden button.
  const selector = `[data-key="${CSS.escape(key)}"]`;
  const claims = effect && /^[are]$/.test(key) ? all(selector, effect) : all(selector);
  const control = claims.find((each) => each.checkVisibility({ visibilityProperty: true }));
  control?.matches("[type=search]") ? control.focus() : control?.click();
  return Boolean(control);
}
