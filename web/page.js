// Whatever comes from the daemon or from a file reaches the page as text nodes, never as markup.

const LISTED_MODELS = 200;
const POLL_MS = 1000;
const POLLS_PER_LISTING = 5;
const READING_OPTIONS = ["missing", "date_format", "header", "skip", "delimiter", "decimal"];

const $ = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const quiet = (text) => element("span", { className: "quiet" }, text);
const option = (value, text = value) => element("option", { value }, text);
const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
const rounded = (value) => (typeof value === "number" ? String(Number(value.toPrecision(5))) : String(value));
const mebibytes = (bytes) => `${Math.round(bytes / 2 ** 20).toLocaleString("en")} MiB`;

function say(id, text) {
  $(id).textContent = text;
  $(id).hidden = !text;
}

// Runs `action`, showing its failure in the element `id`.
async function attempt(id, action) {
  say(id, "");
  try {
    await action();
  } catch (error) {
    if (error.name !== "AbortError") say(id, error.message);
  }
}

function onSubmit(id, action) {
  $(id).addEventListener("submit", (event) => {
    event.preventDefault();
    action();
  });
}

// Calls

async function call(path, options = {}) {
  const token = sessionStorage.getItem("token");
  const headers = { ...options.headers, ...(token && { Authorization: `Bearer ${token}` }) };
  const response = await fetch(path, { ...options, headers, cache: "no-store" });
  if (response.ok) return response;
  if (response.status === 401) askForToken(token);
  const body = await response.json().catch(() => null);
  const message = body?.error?.message ?? `The daemon answered ${response.status}.`;
  throw Object.assign(new Error(message), { status: response.status });
}

const callJson = async (path, options) => (await call(path, options)).json();
const modelPath = (name) => `models/${encodeURIComponent(name)}`;

function askForToken(refused) {
  sessionStorage.removeItem("token");
  if (refused) say("token-error", "That is not this daemon's token.");
  $("main").hidden = true;
  $("sign-in").hidden = false;
  $("token").focus();
}

function save(url, download) {
  element("a", { href: url, download }).click();
}

// The device and the list of models

async function refreshDevice() {
  const { version, device } = await callJson("health");
  $("version").textContent = version;
  $("device").textContent = `${device.type.toUpperCase()}: ${device.name}`;
  Object.assign($("memory"), { max: device.memory, value: device.memory_used });
  $("memory-text").textContent = `${mebibytes(device.memory_used)} of ${mebibytes(device.memory)}`;
}

let models = null;
const chosenName = () => location.hash.slice(1);

function modelLink({ model, n, d, error }) {
  const size = error ? "damaged" : `${count(n, "row")}, ${count(d, "input")}`;
  const link = element("a", { href: `#${model}` }, element("span", {}, model), quiet(size));
  link.setAttribute("aria-current", model === chosenName());
  return element("li", {}, link);
}

function drawModels() {
  const wanted = $("filter").value.toLowerCase();
  const matches = (models ?? []).filter(({ model }) => model.toLowerCase().includes(wanted));
  $("filter").hidden = !wanted && matches.length <= 10;
  $("models").replaceChildren(...matches.slice(0, LISTED_MODELS).map(modelLink));
  const more = matches.length - LISTED_MODELS;
  say("models-note", more > 0 ? `And ${count(more, "other")}.` : matches.length ? "" : "None.");
}

async function refreshModels() {
  const listed = (await callJson("models")).models;
  if (JSON.stringify(listed) === JSON.stringify(models)) return; // Redrawing would take the focus away.
  models = listed;
  drawModels();
}

// One model

let loading = new AbortController();

function fillTable(id, rows) {
  const known = rows.filter(([, value]) => value !== undefined);
  const row = ([name, value]) => element("tr", {}, element("th", {}, name), element("td", {}, value));
  $(id).replaceChildren(...known.map(row));
}

function listed(values, most = 12) {
  const all = [values].flat(2);
  return all.slice(0, most).map(rounded).join(", ") + (all.length > most ? ", …" : "");
}

function formula(kernel, nested = false) {
  if (!kernel.terms) return kernel.type;
  const text = kernel.terms.map((term) => formula(term, true)).join(kernel.type === "sum" ? " + " : " × ");
  return nested && kernel.type === "sum" ? `(${text})` : text;
}

const leavesOf = (kernel) => (kernel.terms ? kernel.terms.flatMap(leavesOf) : [kernel]);

function leafRows(leaf, prefix, inputName) {
  return Object.entries(leaf).flatMap(([key, value]) => {
    const name = prefix + key.replaceAll("_", " ");
    if (key === "type") return [];
    if (key === "inputs") return [[name, listed(value.map(inputName))]];
    if (!Array.isArray(value) || value.length === 1) return [[name, listed(value)]];
    return value.map((item, i) => [`${name}: ${inputName(leaf.inputs?.[i] ?? i)}`, rounded(item)]);
  });
}

function drawDescription(model) {
  const inputName = (j) => (typeof model.inputs?.[j] === "string" && model.inputs[j]) || `x[${j}]`;
  const learning = model.optimization;
  fillTable("facts", [
    ["rows", model.n.toLocaleString("en") + (model.rows_skipped ? ` (${model.rows_skipped} left out)` : "")],
    ["inputs", model.inputs ? listed(model.inputs) : String(model.d)],
    ["target", model.target === undefined ? undefined : listed(model.target)],
    ["classes", model.classes && listed(model.classes)],
    ["groups", model.groups?.toLocaleString("en")],
    ...Object.entries(model.categories ?? {}).map(([name, levels]) => [`levels of ${name}`, listed(levels)]),
    ...(model.ignored ?? []).map(({ column, reason }) => [`left out: ${column === "" ? "the unnamed column" : column}`, reason]),
    ["method", model.method_reason ? `${model.method}: ${model.method_reason}` : model.method],
    ["log marginal likelihood", model.kernel && rounded(model.log_marginal_likelihood)],
    ["learning", learning && `${count(learning.evaluations, "evaluation")}, ${learning.converged ? "" : "not "}converged`],
    ["computed in", `${rounded(Number((model.timing_ms.compute / 1000).toPrecision(2)))} s`],
    ["kept", model.persist ? "on disk" : "in memory only"],
  ]);
  fillTable("parameters", model.kernel ? parameterRows(model, inputName) : []);
  $("parameters-title").textContent = model.members ? "Parameters of the plain model" : "Parameters";
  $("parameters-title").hidden = !model.kernel;
  say("summary", model.summary ?? "");
  $("warnings").replaceChildren(...model.warnings.map(({ message }) => element("li", {}, message)));
}

function parameterRows(model, inputName) {
  const leaves = leavesOf(model.kernel);
  return [
    ["kernel", formula(model.kernel)],
    ...leaves.flatMap((leaf, i) => leafRows(leaf, leaves.length > 1 ? `${i + 1}. ${leaf.type} ` : "", inputName)),
    ["noise variance", listed(model.noise_variance, 4)],
    ["output variance", model.output_variance && listed(model.output_variance)],
    ["mean", rounded(model.mean)],
    ["mean coefficients", model.mean_coefficients && listed(model.mean_coefficients)],
    ["jitter", model.jitter ? rounded(model.jitter) : undefined],
  ];
}

function drawViewForm(model) {
  const outputs = Array.from({ length: model.outputs ?? 1 }, (_, k) => model.target?.[k]);
  const named = (target) => typeof target === "string" && target;
  $("output").replaceChildren(...outputs.map((target, k) => option(named(target) || k, named(target) || `y[${k}]`)));
  $("output-label").hidden = outputs.length === 1;
  Object.assign($("group"), { value: "" });
  $("group-label").hidden = !model.groups;
  $("kind").value = "";
  const hint = model.d > 1 ? "a comma list" : model.dates?.length ? "YYYY-MM-DD" : "a number";
  for (const id of ["from", "to"]) Object.assign($(id), { value: "", placeholder: hint });
}

// Aborting hangs up, which cancels the daemon's work on a plot that nobody will see.
function restartLoading() {
  loading.abort();
  loading = new AbortController();
  return { signal: loading.signal };
}

async function drawPlot() {
  const query = new URLSearchParams({ from: $("from").value, to: $("to").value });
  if (!$("output-label").hidden) query.set("output", $("output").value);
  if ($("kind").value) query.set("view", $("kind").value);
  if ($("group").value) query.set("group", $("group").value);
  const options = restartLoading();
  say("plot-note", "Drawing…");
  try {
    const picture = await (await call(`${modelPath(chosenName())}/plot.svg?${query}`, options)).blob();
    URL.revokeObjectURL($("plot").src);
    Object.assign($("plot"), { src: URL.createObjectURL(picture), hidden: false });
  } finally {
    if (!options.signal.aborted) say("plot-note", "");
  }
}

function showChosen() {
  const name = chosenName();
  const options = restartLoading();
  drawModels();
  $("model-name").textContent = name;
  $("no-model").hidden = Boolean(name);
  $("model").hidden = !name;
  $("description").hidden = $("plot").hidden = true;
  if (!name) return;
  attempt("model-error", async () => {
    const model = await callJson(modelPath(name), options);
    drawDescription(model);
    drawViewForm(model);
    $("description").hidden = false;
    await drawPlot();
  });
}

function choose(name) {
  if (name === chosenName()) showChosen();
  else location.hash = name;
}

async function exportChosen() {
  const name = chosenName();
  const url = URL.createObjectURL(await (await call(`${modelPath(name)}/file`)).blob());
  save(url, `${name}.gprd`);
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

async function deleteChosen() {
  if (!confirm(`Delete the model ${chosenName()}?`)) return;
  await call(modelPath(chosenName()), { method: "DELETE" });
  choose("");
  await refreshModels();
}

// Jobs

const jobRows = new Map();
const ownJobs = new Set(); // asked for by id, because behind a proxy the list may be another replica's
const isActive = (job) => job.state === "queued" || job.state === "running";

function newJobRow(job) {
  const onclick = () => attempt("fit-error", () => call(`jobs/${job.job}`, { method: "DELETE" }));
  const bar = element("progress", { ariaLabel: `Fitting ${job.model}` });
  const row = element("li", {}, element("strong", {}, job.model), element("button", { onclick }, "Cancel"), bar, quiet(""));
  $("jobs").append(row);
  return row;
}

function progressText({ state, progress }) {
  const best = progress?.best_log_marginal_likelihood;
  return [
    (state === "running" && progress?.stage) || state,
    progress?.evaluations && count(progress.evaluations, "evaluation"),
    typeof best === "number" && `best log likelihood ${rounded(best)}`,
    progress && `${Math.round(progress.elapsed_seconds)} s`,
  ].filter(Boolean).join(" · ");
}

async function followOwnJob(id) {
  const job = await callJson(`jobs/${id}`).catch((error) => {
    if (error.status === 404) return { job: id, state: "failed", error };
    throw error;
  });
  if (isActive(job) || !ownJobs.delete(id)) return job;
  if (job.state === "done") {
    await refreshModels();
    choose(job.model);
  } else {
    say("fit-error", job.state === "cancelled" ? "The fit was cancelled." : job.error.message);
  }
  return job;
}

async function refreshJobs() {
  const [{ jobs }, ...own] = await Promise.all([callJson("jobs"), ...[...ownJobs].map(followOwnJob)]);
  const active = new Map([...jobs, ...own].filter(isActive).map((job) => [job.job, job]));
  for (const [id, row] of jobRows) {
    if (!active.has(id) && jobRows.delete(id)) row.remove();
  }
  for (const [id, job] of active) {
    if (!jobRows.has(id)) jobRows.set(id, newJobRow(job));
    jobRows.get(id).lastChild.textContent = progressText(job);
  }
  $("jobs-card").hidden = active.size === 0;
}

// Fitting a table

let table = null;
let shownLayout = null;

function postTable(path, headers = {}) {
  return callJson(path, { method: "POST", body: table, headers: { "Content-Type": "text/csv", ...headers } });
}

const USES = { x: "input", category: "category", y: "target", group: "group", "": "unused" };

// The daemon has decided each column's role. The page only shows that, and lets it be changed.
function columnRow({ name, example, role, category, reason }, index) {
  const label = name || `column ${index}`;
  const use = category ? "category" : ({ input: "x", target: "y" }[role] ?? "");
  const options = Object.entries(USES).map(([value, text]) => option(value, text));
  options.find(({ value }) => value === use).defaultSelected = true;
  const uses = element("select", { ariaLabel: `Use of ${label}`, title: reason ?? "" }, ...options);
  return element("tr", {}, element("td", {}, label), element("td", {}, quiet(example ?? "")), element("td", {}, uses));
}

// The choices made so far are kept, unless new reading options give other columns.
async function readColumns() {
  const file = table;
  const options = [...new URLSearchParams($("more").value)].filter(([name]) => READING_OPTIONS.includes(name));
  const { rows, columns, problem } = await postTable(`columns?${new URLSearchParams(options)}`);
  if (table !== file) return;
  $("file-name").textContent = `${file.name}, ${count(rows, "row")}`;
  $("fit").hidden = $("start").hidden = false;
  const layout = JSON.stringify(columns.map(({ name }) => name));
  if (layout === shownLayout) return;
  shownLayout = layout;
  $("columns").replaceChildren(...columns.map(columnRow));
  say("fit-error", problem?.message ?? "");
}

function openTable(file) {
  if (!file) return;
  table = file;
  shownLayout = null;
  $("fit").hidden = $("start").hidden = true;
  $("more-label").hidden = false;
  $("file-name").textContent = file.name;
  const stem = file.name.replace(/\.[^.]*$/, "").replace(/[^\w.-]+/g, "-");
  $("name").value = stem.replace(/^[._-]+/, "").slice(0, 128) || "model";
  attempt("fit-error", readColumns);
}

// Roles that were left as they came are not sent, so the model reports what was left out.
function setColumns(query) {
  const selects = [...$("columns").querySelectorAll("select")];
  if (selects.every((select) => select.selectedOptions[0].defaultSelected)) return;
  const used = (...uses) => selects.flatMap(({ value }, index) => (uses.includes(value) ? [index] : []));
  const inputs = used("x", "category");
  if (!inputs.length || !used("y").length) throw new Error("Choose at least one input and one target.");
  const lists = { x: inputs, y: used("y"), group: used("group"), categories: used("category").map((j) => inputs.indexOf(j)) };
  for (const [name, list] of Object.entries(lists)) {
    if (list.length) query.set(name, JSON.stringify(list));
  }
}

function fitQuery() {
  const query = new URLSearchParams({ model: $("name").value });
  const type = $("kernel").value;
  const period = $("period").valueAsNumber;
  const seasonal = { type: "sum", terms: [{ type: type || "matern32" }, { type: "periodic", period, inputs: [0] }] };
  if (type || period) query.set("kernel", period ? JSON.stringify(seasonal) : type);
  if ($("mean").value) query.set("mean", $("mean").value);
  setColumns(query);
  for (const [name, value] of new URLSearchParams($("more").value)) query.set(name, value);
  return query;
}

async function startFit() {
  const query = fitQuery();
  const name = query.get("model");
  if (models.some(({ model }) => model === name) && !confirm(`Replace the model ${name}?`)) return;
  $("start").disabled = true;
  try {
    ownJobs.add((await postTable(`fit?${query}`, { Prefer: "respond-async" })).job);
  } finally {
    $("start").disabled = false;
  }
  await refreshJobs();
}

// Start

async function refresh(withModels) {
  try {
    await Promise.all([refreshDevice(), refreshJobs(), (withModels || !models) && refreshModels()]);
    say("trouble", "");
    if ($("main").hidden) showChosen();
    $("main").hidden = false;
  } catch (error) {
    say("trouble", error.status === 401 ? "" : error.status ? error.message : "The daemon does not answer.");
  }
}

async function poll(turn) {
  if (!document.hidden && $("sign-in").hidden) await refresh(turn % POLLS_PER_LISTING === 0);
  setTimeout(poll, POLL_MS, turn + 1);
}

onSubmit("sign-in", () => {
  sessionStorage.setItem("token", $("token").value.trim().replace(/[^ -~]/g, "?")); // Headers take ASCII.
  $("token").value = "";
  $("sign-in").hidden = true;
  refresh(true);
});
onSubmit("fit", () => $("fit").hidden || attempt("fit-error", startFit));
onSubmit("view", () => attempt("model-error", drawPlot));
$("output").addEventListener("change", () => attempt("model-error", drawPlot));
$("kind").addEventListener("change", () => attempt("model-error", drawPlot));
$("export").addEventListener("click", () => attempt("model-error", exportChosen));
$("delete").addEventListener("click", () => attempt("model-error", deleteChosen));
$("save-plot").addEventListener("click", () => $("plot").hidden || save($("plot").src, `${chosenName()}.svg`));
$("filter").addEventListener("input", drawModels);
$("file").addEventListener("change", () => {
  const file = $("file").files[0];
  $("file").value = ""; // so that the same file can be chosen again once it is mended
  openTable(file);
});
$("more").addEventListener("change", () => attempt("fit-error", readColumns));
window.addEventListener("hashchange", showChosen);

// The whole page takes a drop, or a near miss would open the file in its place.
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    event.preventDefault();
    $("drop").classList.toggle("over", type === "dragover");
    if (type === "drop") openTable(event.dataTransfer.files[0]);
  });
}

poll(0);
