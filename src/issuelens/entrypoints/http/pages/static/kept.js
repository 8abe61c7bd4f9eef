// Saves ticks and drafts in this tab, so that they survive a reload, a new sign-in or a newer proposal.

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const read = (key) => JSON.parse(sessionStorage.getItem(key));
const keep = (key, value) => sessionStorage.setItem(key, JSON.stringify(value));
const draftKey = (name) => `draft ${name}`;
const fieldsOf = (editor) => all("[name=text]", editor);

// A box's value names the effects that its row showed, so a proposal that has changed is no longer ticked.
function showSelection() {
  const [boxes, selected] = [all("[name=selected]"), read("selected") ?? []];
  for (const box of boxes) box.checked = selected.includes(box.value);
  const count = boxes.filter((box) => box.checked).length;
  for (const box of all("[data-select-all]")) box.checked = count > 0 && count === boxes.length;
  for (const counter of all("[data-selected]")) counter.textContent = `${count} selected`;
}

function showDrafts() {
  const saved = new URLSearchParams(location.search).get("saved");
  if (saved) {
    sessionStorage.removeItem(draftKey(saved));
    const address = new URL(location);
    address.searchParams.delete("saved"); // or a reload would drop a later draft
    history.replaceState(null, "", address);
  }
  const editors = all(".editor");
  for (const editor of editors) {
    const texts = read(draftKey(editor.dataset.draft));
    if (!texts) continue;
    fieldsOf(editor).forEach((field, place) => (field.value = texts[place] ?? field.value));
    editor.hidden = false;
  }
  const unsaved = document.getElementById("unsaved");
  if (!unsaved) return;
  const homeless = draftsOf(unsaved).filter((key) => !editors.some((each) => draftKey(each.dataset.draft) === key));
  if (!homeless.length) return;
  unsaved.querySelector("pre").textContent = homeless.flatMap(read).join("\n\n");
  unsaved.hidden = false;
  unsaved.querySelector("button").addEventListener("click", () => homeless.forEach((key) => sessionStorage.removeItem(key)));
}

const draftsOf = ({ dataset }) => Object.keys(sessionStorage).filter((key) => key.startsWith(draftKey(`${dataset.subject} `)));

function show() {
  showSelection();
  showDrafts();
  const message = document.querySelector("#composer textarea");
  if (message) message.value ||= read("message") ?? "";
}

document.addEventListener("input", ({ target }) => {
  const editor = target.closest(".editor");
  if (editor) keep(draftKey(editor.dataset.draft), fieldsOf(editor).map((field) => field.value));
  if (target.matches("#composer textarea")) keep("message", target.value);
  if (!target.matches("[name=selected], [data-select-all]")) return;
  const ticked = all("[name=selected]").filter((box) => (target.name ? box : target).checked);
  keep("selected", ticked.map((box) => box.value));
  showSelection();
});

document.addEventListener("click", ({ target }) => {
  if (target.matches("#unsaved button")) target.closest("#unsaved").hidden = true;
});

document.addEventListener("reset", ({ target }) => {
  sessionStorage.removeItem(target.matches(".editor") ? draftKey(target.dataset.draft) : "message");
});

document.addEventListener("submit", ({ target }) => {
  if (target.matches("[action='/sign-out']")) sessionStorage.clear();
});

document.addEventListener("moved", show);
show();
