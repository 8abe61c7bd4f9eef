// Sends a turn to /responses and shows its progress. The server renders the stored conversation.

const form = document.getElementById("composer");
const pending = document.getElementById("pending");
const unfinished = pending.querySelector(".unfinished"); // plain text, until the server has rendered the whole
const problem = form.querySelector("[role=alert]");
const { text, files, send, stop } = form.elements;
const attached = document.getElementById("attached");
const toEnd = () => scrollTo(0, document.body.scrollHeight);

let streaming = "";

// The turn that is under way: this page's own, or one that it found running after a reload.
function running() {
  const { live, last } = document.getElementById("turns").dataset;
  return streaming || (live ? last : "");
}

function showControls() {
  stop.hidden = !running();
  send.disabled = Boolean(running()) || !pending.hidden;
}

stop.addEventListener("click", () => fetch(`/responses/${running()}/cancel`, { method: "POST" }));
new MutationObserver(showControls).observe(form.parentElement, { childList: true });

// Each chip holds its file, and a click removes both.
function attach(chosen) {
  for (const file of chosen) {
    const look = { type: "button", className: "chip", textContent: `${file.name} ×`, ariaLabel: `Remove ${file.name}` };
    const chip = Object.assign(document.createElement("button"), look, { file, onclick: () => chip.remove() });
    attached.append(chip);
  }
}

function attachment(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onerror = () => reject(new Error(`${file.name} cannot be read; choose it again.`));
    // Browsers know no type for logs and source files, so the service goes by the name.
    reader.onload = () => resolve({ type: "input_file", filename: file.name, file_data: reader.result.split(",")[1] });
    reader.readAsDataURL(file);
  });
}

async function* eventsOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", chunk; !(chunk = await reader.read()).done; ) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop();
    for (const line of lines) if (line.startsWith("data:")) yield JSON.parse(line.slice(5));
  }
}

async function ask() {
  const chosen = [...attached.children].map((chip) => chip.file);
  if (chosen.reduce((sum, file) => sum + file.size, 0) > form.dataset.maxBytes) {
    throw new Error(`The attachments are larger than ${form.dataset.maxBytes / 2 ** 20} MB together; send fewer.`);
  }
  const content = [{ type: "input_text", text: text.value }, ...(await Promise.all(chosen.map(attachment)))];
  const previous_response_id = document.getElementById("turns").dataset.last || null;
  const response = await fetch("/responses", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ input: [{ role: "user", content }], previous_response_id, stream: true, background: true }),
  });
  if (response.status === 401) throw new Error("Your sign-in has ended; reload the page. Your message is kept.");
  if (!response.ok) throw new Error((await response.json()).error.message);
  form.reset();
  attached.replaceChildren();
  for await (const event of eventsOf(response)) {
    if (event.progress) pending.lastElementChild.textContent = event.progress;
    if (event.type === "response.output_text.delta") {
      unfinished.append(event.delta);
      unfinished.hidden = false;
    }
    if (event.type !== "response.created") continue;
    history.replaceState(null, "", `/chat?last=${event.response.id}`);
    streaming = event.response.id;
    showControls();
  }
  const page = new DOMParser().parseFromString(await (await fetch(location.href)).text(), "text/html");
  for (const part of ["#turns", "#conversations", ".top nav"]) document.querySelector(part).replaceWith(page.querySelector(part));
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (send.disabled) return;
  pending.querySelector(".asked p").textContent = text.value;
  [unfinished.textContent, unfinished.hidden] = ["", true];
  pending.lastElementChild.textContent = "Working…";
  [send.disabled, pending.hidden, problem.hidden] = [true, false, true];
  toEnd();
  try {
    await ask();
  } catch (error) {
    problem.textContent = error instanceof TypeError ? "The service does not answer; reload the page." : error.message;
    problem.hidden = false;
  }
  [streaming, pending.hidden] = ["", true];
  showControls();
  toEnd();
});

files.addEventListener("change", () => {
  attach(files.files);
  files.value = "";
});
text.addEventListener("paste", (event) => attach(event.clipboardData.files));
// Files may be dropped anywhere. Otherwise a drop just outside the box would make the browser open the file.
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  if (event.dataTransfer.files.length) event.preventDefault();
  attach(event.dataTransfer.files);
});

text.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  form.requestSubmit();
});

document.addEventListener("click", ({ target }) => {
  if (!target.matches("[data-example]")) return;
  text.value = target.textContent;
  text.focus();
});

showControls();
if (document.querySelector("#turns .asked")) toEnd();
