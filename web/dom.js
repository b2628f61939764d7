// Building the page. Whatever comes from the daemon or from a file reaches it as text nodes, never as markup.

const MOST_OPTIONS = 2000;

export const $ = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export const quiet = (text) => element("span", { className: "quiet" }, text);
export const option = (value, text = value) => element("option", { value }, text);
export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(100 * share)}%`;

export function rounded(value, digits = 5) {
  if (typeof value !== "number") return String(value);
  return String(Math.abs(value) >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits)));
}

// A list to choose from, or a box to type in when the list would be too long.
export function chooser(labels) {
  if (labels.length > MOST_OPTIONS) return element("input", { value: labels[0] });
  return element("select", {}, ...labels.map((label) => option(label)));
}

// A table's head and body. The first row is the head.
export function tableParts([head, ...rows]) {
  const row = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  return [element("thead", {}, row("th", head)), element("tbody", {}, ...rows.map((cells) => row("td", cells)))];
}

export function figures(rows) {
  return element("div", { className: "sideways" }, element("table", { className: "figures" }, ...tableParts(rows)));
}

export function showWarnings(id, warnings) {
  const messages = new Set(warnings.map(({ message }) => message));
  $(id).replaceChildren(...[...messages].map((message) => element("li", { className: "warning" }, message)));
}

export function say(id, text) {
  $(id).textContent = text;
  $(id).hidden = !text;
}

// Runs `action`, showing its failure in the element `id`.
export async function attempt(id, action) {
  say(id, "");
  try {
    await action();
  } catch (error) {
    if (error.name !== "AbortError") say(id, error.message);
  }
}

// Work of which only the latest matters. Aborting hangs up, which cancels the daemon's part of it too.
export class Task {
  #controller = new AbortController();

  constructor(busyId, errorId) {
    Object.assign(this, { busyId, errorId });
  }

  cancel() {
    this.#controller.abort();
    $(this.busyId).ariaBusy = false;
    say(this.errorId, "");
  }

  async run(action) {
    this.cancel();
    const { signal } = (this.#controller = new AbortController());
    $(this.busyId).ariaBusy = true;
    await attempt(this.errorId, () => action(signal));
    if (!signal.aborted) $(this.busyId).ariaBusy = false;
  }
}

export function onSubmit(id, action) {
  $(id).addEventListener("submit", (event) => {
    event.preventDefault();
    action();
  });
}

// Calls `action` with a file that is dropped on `area` or chosen through the label `zone`.
export function onFile(area, zone, action) {
  const input = zone.querySelector("input");
  input.addEventListener("change", () => {
    const [file] = input.files;
    input.value = ""; // so that the same file can be chosen again once it is mended
    if (file) action(file);
  });
  for (const type of ["dragover", "dragleave", "drop"]) {
    area.addEventListener(type, (event) => {
      event.preventDefault();
      event.stopPropagation();
      zone.classList.toggle("over", type === "dragover");
      if (type === "drop" && event.dataTransfer.files.length) action(event.dataTransfer.files[0]);
    });
  }
}

export function save(blob, download) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
