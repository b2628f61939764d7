// Fitting a file. The daemon decides each column's role; the page shows that, and lets it be changed.
import { callJson, readingFields, typedFields, upload } from "./daemon.js";
import { $, Task, attempt, count, element, onFile, onSubmit, option, quiet, say } from "./dom.js";
import { follow } from "./jobs.js";
import { hasModel } from "./models.js";

const ROLES = ["target", "input", "category", "group", "exposure", "noise", "unused"];
const ROLE_FIELDS = { target: "y", group: "group", noise: "noise_column" };

const reading = new Task("drop", "fit-error");
let table = null;
let shownLayout = null;
let unsettled = false; // the daemon could not decide the roles

function columnRow({ name, example, role, category, reason }, index) {
  const label = name || `column ${index}`;
  const options = ROLES.map((value) => option(value, value === "noise" ? "noise variance" : value));
  options.at(ROLES.indexOf(category ? "category" : role)).defaultSelected = true; // Any other role is unused.
  const roles = element("select", { name: name ?? "", ariaLabel: `Use of ${label}`, title: reason ?? "" }, ...options);
  return element("tr", {}, element("td", {}, label), element("td", {}, quiet(example ?? "")), element("td", {}, roles));
}

// The choices made so far are kept, unless new reading options give other columns.
async function readColumns(signal) {
  $("roles").hidden = $("launch").hidden = shownLayout === null;
  const options = { ...upload(table), fields: readingFields("more"), signal };
  const { rows, columns, problem } = await callJson("columns", options).catch((error) => {
    if (!signal.aborted) $("options").open = true; // The cure is among them.
    throw error;
  });
  $("file-name").textContent = `${table.name}, ${count(rows, "row")}`;
  $("roles").hidden = $("launch").hidden = false;
  const layout = JSON.stringify(columns.map(({ name, kind }) => [name, kind]));
  if (layout === shownLayout) return;
  shownLayout = layout;
  unsettled = Boolean(problem);
  $("columns").replaceChildren(...columns.map(columnRow));
  say("fit-error", problem?.message ?? "");
}

function openTable(file) {
  table = file;
  shownLayout = null;
  $("fit").hidden = false;
  $("file-name").textContent = file.name;
  const stem = file.name.replace(/\.[^.]*(\.gz)?$/, "").replace(/[^\w.-]+/g, "-");
  $("name").value = stem.replace(/^[._-]+/, "").slice(0, 128) || "model";
  reading.run(readColumns);
}

// Roles that were left as they came are not sent, so the model reports what was left out.
function roleFields() {
  const selects = [...$("columns").querySelectorAll("select")];
  if (!unsettled && selects.every((select) => select.selectedOptions[0].defaultSelected)) return {};
  const having = (...roles) => selects.flatMap(({ value }, index) => (roles.includes(value) ? [index] : []));
  const inputs = having("input", "category");
  if (!inputs.length || !having("target").length) throw new Error("Choose at least one input and one target.");
  const lists = [
    ["x", inputs],
    ["categories", having("category").map((column) => inputs.indexOf(column))],
    ...Object.entries(ROLE_FIELDS).map(([role, field]) => [field, having(role)]),
  ];
  const [exposure, another] = having("exposure"); // A list here would be read as the exposures themselves.
  if (another !== undefined) throw new Error("Only one column can be the exposure.");
  const fields = lists.map(([field, list]) => [field, list.length ? JSON.stringify(list) : ""]);
  return { ...Object.fromEntries(fields), exposure: selects[exposure]?.name || exposure };
}

async function startFit() {
  const fields = { model: $("name").value, kernel: $("kernel").value, ...roleFields(), ...typedFields("more") };
  if (hasModel(fields.model) && !confirm(`Replace the model ${fields.model}?`)) return;
  $("start").disabled = true;
  try {
    await follow((await callJson("fit", { ...upload(table, { Prefer: "respond-async" }), fields })).job);
  } finally {
    $("start").disabled = false;
  }
}

onFile(document, $("drop"), openTable); // The whole page takes a drop, or a near miss would open the file in its place.
onSubmit("fit", () => $("launch").hidden || attempt("fit-error", startFit));
for (const id of ["more", "charset"]) $(id).addEventListener("change", () => reading.run(readColumns));
