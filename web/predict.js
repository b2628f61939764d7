// Asking for predictions: of the next steps, of typed values, or of the rows of a file.
import { inputsOf, isCurve, targetsOf } from "./columns.js";
import { call, callJson, readingFields, typedFields, upload } from "./daemon.js";
import { $, Task, chooser, element, onFile, onSubmit, percent } from "./dom.js";
import { plotForecast } from "./plot.js";
import { showResults } from "./results.js";

const MOST_KEPT = 1024;

const predicting = new Task("predict", "predict-error");
const source = () => $("sources").querySelector(":checked").value;
let model = null;
let group;
let file = null;

const post = (body) => ({ method: "POST", body: JSON.stringify(body), headers: { "Content-Type": "application/json" } });

function inputField({ name, levels, isDate, isTime }) {
  const text = { placeholder: isDate ? "YYYY-MM-DD" : "HH:MM" };
  const box = levels ? chooser(levels) : element("input", isDate || isTime ? text : { type: "number", step: "any" });
  return element("label", {}, element("span", {}, name), box);
}

function typedRequest() {
  const valueOf = ({ type, value, valueAsNumber }) => (value === "" ? null : type === "number" ? valueAsNumber : value);
  const values = [...$("typed").elements].map(valueOf);
  return post({ x: [values.slice(0, model.d)], group, exposure: values[model.d] ?? undefined });
}

// Columns that the model does not read, such as an ID, are copied into the answer.
async function fileRequest(signal) {
  if (!file) throw new Error("Choose a file first.");
  const { header, columns } = await callJson("columns", { ...upload(file), fields: readingFields("predict-more"), signal });
  const plain = (name) => String(name).trim().toLowerCase();
  const names = columns.map(({ name }) => plain(name));
  const read = [...(model.inputs ?? []), model.group].map(plain);
  const byName = header && names.some((name) => read.includes(name));
  const keep = byName ? names.flatMap((name, j) => (read.includes(name) ? [] : [j])).slice(0, MOST_KEPT) : [];
  const lacksGroup = byName && !names.includes(plain(model.group));
  return { ...upload(file), fields: { keep: keep.length ? JSON.stringify(keep) : "", group: lacksGroup ? group : "" } };
}

const REQUESTS = {
  forecast: () => post({ horizon: $("horizon").valueAsNumber, group: $("scope").value === "one" ? group : undefined }),
  typed: typedRequest,
  points: fileRequest,
};

function meaningOf({ interval, include_noise }) {
  const targets = targetsOf(model).join(" and ");
  const mean = model.classes ? `the probability that ${targets} is ${model.classes[1]}` : `the expected ${targets}`;
  const bounded = include_noise === "true" ? "a new observation" : "it";
  return `“mean” is ${mean}, and ${bounded} lies between “lower” and “upper” with a chance of ${percent(interval)}.`;
}

async function predict(signal) {
  $("answer").hidden = true;
  const request = await REQUESTS[source()](signal);
  const spread = { interval: $("interval").value, include_noise: $("noise").value };
  const fields = { model: model.model, ...spread, ...request.fields, ...typedFields("predict-more") };
  if (fields.average) delete fields.keep;
  const response = await call("predict", { ...request, fields, signal, accept: "text/csv" });
  const csv = await response.text();
  // A table's answer has only a warning's code. The words come with JSON.
  const warned = response.headers.has("Gprd-Warning") &&
    (await callJson("predict", { ...request, fields: { ...fields, keep: "" }, signal }));
  showResults({ csv, fileName: `${model.model}-predictions.csv`, meaning: meaningOf(fields), warnings: warned.warnings ?? [] });
  if (source() === "forecast") plotForecast($("horizon").value);
}

function showSource() {
  predicting.cancel();
  $("answer").hidden = true;
  for (const id of Object.keys(REQUESTS)) $(id).hidden = $(id).disabled = id !== source();
}

export function resetPredictions(described) {
  model = described;
  file = null;
  const inputs = inputsOf(model);
  const exposure = model.exposure ? [{ name: typeof model.exposure === "string" ? model.exposure : "exposure" }] : [];
  const noiseIsKnown = !model.classes && !Array.isArray(model.noise_variance) && typeof model.noise_variance !== "string";
  $("predict").reset();
  $("typed").replaceChildren(...[...inputs, ...exposure].map(inputField));
  $("points-name").textContent = `Drop a CSV file with ${inputs.map(({ name }) => name).join(", ")} here, or choose one`;
  $("noise").value = noiseIsKnown;
  $("noise-label").hidden = Boolean(model.classes);
  $("scope-label").hidden = !model.groups;
  $("can-forecast").hidden = !isCurve(model);
  $("sources").querySelector(isCurve(model) && inputs[0].isDate ? "[value=forecast]" : "[value=typed]").checked = true;
  showSource();
}

// An answer for one group must not be read as another's.
export function predictFor(label) {
  if (label !== group && (source() !== "forecast" || $("scope").value === "one")) showSource();
  group = label;
}

$("sources").addEventListener("change", showSource);
onSubmit("predict", () => predicting.run(predict));
onFile($("points"), $("points-drop"), (chosen) => {
  file = chosen;
  $("points-name").textContent = file.name;
  predicting.run(predict);
});
