// The list of models. The chosen one is named in the address, so that it can be linked to.
import { callJson } from "./daemon.js";
import { $, count, element, quiet, say } from "./dom.js";

const MOST_LISTED = 200;
const UNFILTERED = 10;

let models = null;

export const chosenName = () => location.hash.slice(1);
export const hasModel = (name) => models.some(({ model }) => model === name);

export function choose(name) {
  if (name === chosenName()) dispatchEvent(new Event("hashchange"));
  else location.hash = name;
}

function modelLink({ model, n, d, error }) {
  const size = error ? "damaged" : `${count(n, "row")}, ${count(d, "input")}`;
  const link = element("a", { href: `#${model}` }, element("span", {}, model), quiet(size));
  link.setAttribute("aria-current", model === chosenName());
  return element("li", {}, link);
}

function drawModels() {
  const wanted = $("filter").value.toLowerCase();
  const matches = (models ?? []).filter(({ model }) => model.toLowerCase().includes(wanted));
  $("filter").hidden = !wanted && matches.length <= UNFILTERED;
  $("models").replaceChildren(...matches.slice(0, MOST_LISTED).map(modelLink));
  const more = matches.length - MOST_LISTED;
  say("models-note", more > 0 ? `And ${count(more, "other")}.` : matches.length ? "" : "None.");
}

export async function refreshModels() {
  const listed = (await callJson("models")).models;
  if (JSON.stringify(listed) === JSON.stringify(models)) return; // Redrawing would take the focus away.
  models = listed;
  drawModels();
}

$("filter").addEventListener("input", drawModels);
addEventListener("hashchange", drawModels);
