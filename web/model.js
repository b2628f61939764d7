// The chosen model, and the choice of its group and output, which the parts of the page share.
import { targetsOf } from "./columns.js";
import { call, callJson, modelPath } from "./daemon.js";
import { showDetails } from "./details.js";
import { $, Task, attempt, chooser, count, option, save, showWarnings } from "./dom.js";
import { showExplanation } from "./explain.js";
import { choose, chosenName, refreshModels } from "./models.js";
import { resetPlot, showPlot } from "./plot.js";
import { predictFor, resetPredictions } from "./predict.js";

const describing = new Task("model-name", "model-error");
let whole = null;

async function showPart(signal) {
  const group = whole.groups ? $("group").value : undefined;
  const output = $("output").selectedIndex;
  const part = { group, output: whole.outputs > 1 ? $("output").value : "" };
  let model = whole;
  try {
    if (whole.groups) model = await callJson(modelPath(whole.model), { fields: { group }, signal });
  } catch (error) {
    if (!signal.aborted) $("description").hidden = true;
    throw error;
  }
  $("summary").textContent = model.summary ?? `One Gaussian process on ${count(model.n, "row")}.`;
  showWarnings("warnings", [...whole.warnings, ...model.warnings]);
  showDetails(whole, model, output);
  showPlot(model, part);
  showExplanation(model, part);
  predictFor(group);
  $("description").hidden = false;
}

function showPickers() {
  const isNamed = (k) => typeof whole.target?.[k] === "string" && whole.target[k];
  $("output").replaceChildren(...targetsOf(whole).map((name, k) => option(isNamed(k) ? name : k, name)));
  $("output-label").hidden = !(whole.outputs > 1);
  $("group-place").replaceChildren(Object.assign(chooser(whole.group_labels ?? []), { id: "group" }));
  $("group-label").hidden = !whole.groups;
}

export function showChosen() {
  const name = chosenName();
  describing.cancel();
  $("model-name").textContent = name;
  $("no-model").hidden = Boolean(name);
  $("model").hidden = !name;
  $("description").hidden = $("group-label").hidden = $("output-label").hidden = true;
  $("explain").open = false;
  if (!name) return;
  describing.run(async (signal) => {
    whole = await callJson(modelPath(name), { signal });
    showPickers();
    resetPlot(whole);
    resetPredictions(whole);
    await showPart(signal);
    $("model-name").scrollIntoView({ block: "nearest" }); // On a narrow screen it lies under the form.
  });
}

async function exportChosen() {
  const name = chosenName();
  save(await (await call(`${modelPath(name)}/file`)).blob(), `${name}.gprd`);
}

async function deleteChosen() {
  if (!confirm(`Delete the model ${chosenName()}?`)) return;
  await call(modelPath(chosenName()), { method: "DELETE" });
  choose("");
  await refreshModels();
}

$("pickers").addEventListener("change", () => describing.run(showPart));
$("export").addEventListener("click", () => attempt("model-error", exportChosen));
$("delete").addEventListener("click", () => attempt("model-error", deleteChosen));
addEventListener("hashchange", showChosen);
