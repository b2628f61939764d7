// A model's description in tables.
import { inputsOf, targetsOf } from "./columns.js";
import { $, count, element, figures, percent, rounded } from "./dom.js";

function fillTable(id, rows) {
  const known = rows.filter(([, value]) => value !== undefined);
  const row = ([name, value]) => element("tr", {}, element("th", {}, name), element("td", {}, value));
  $(id).replaceChildren(...known.map(row));
}

function listed(values, most = 12) {
  const all = [values].flat(2);
  return all.slice(0, most).map((value) => rounded(value)).join(", ") + (all.length > most ? ", …" : "");
}

// A transform, a likelihood or a mean is a name, a number, or an object with a type.
const typeOf = (part) => rounded(part?.type ?? part ?? "").replaceAll("_", " ");

function formula(kernel, nested = false) {
  if (!kernel.terms) return kernel.period ? `${kernel.type}(${rounded(kernel.period)})` : kernel.type;
  const text = kernel.terms.map((term) => formula(term, true)).join(kernel.type === "sum" ? " + " : " × ");
  return nested && kernel.type === "sum" ? `(${text})` : text;
}

const leavesOf = (kernel) => (kernel.terms ? kernel.terms.flatMap(leavesOf) : [kernel]);

function leafRows(leaf, prefix, inputs) {
  const inputName = (j) => inputs[j]?.name ?? j;
  return Object.entries(leaf).flatMap(([key, value]) => {
    const name = prefix + key.replaceAll("_", " ");
    if (key === "type") return [];
    if (key === "inputs") return [[name, listed(value.map(inputName))]];
    if (key !== "length_scale" || !(value.length > 1)) return [[name, listed(value)]];
    return value.map((item, i) => [`${name}: ${inputName(leaf.inputs?.[i] ?? i)}`, rounded(item)]);
  });
}

function parameterRows(model) {
  const leaves = leavesOf(model.kernel);
  return [
    ["kernel", formula(model.kernel)],
    ...leaves.flatMap((leaf, i) => leafRows(leaf, leaves.length > 1 ? `${i + 1}. ${leaf.type} ` : "", inputsOf(model))),
    ["noise variance", model.noise_variance === undefined ? undefined : listed(model.noise_variance, 4)],
    ["output variance", model.output_variance && listed(model.output_variance)],
    ["mean", typeOf(model.mean)],
    ["mean coefficients", model.mean_coefficients && listed(model.mean_coefficients)],
    ["jitter", model.jitter ? rounded(model.jitter) : undefined],
    ["log marginal likelihood", rounded(model.log_marginal_likelihood)],
  ];
}

// `whole` is the model as it was fitted, and `model` the chosen group of it, or the same.
function factRows(whole, model) {
  const learning = model.optimization;
  return [
    ["rows", model.n.toLocaleString("en") + (model.rows_skipped ? ` (${model.rows_skipped} left out)` : "")],
    ["inputs", listed(inputsOf(model).map(({ name }) => name))],
    ["target", listed(targetsOf(model))],
    ["classes", model.classes && listed(model.classes)],
    ["groups", whole.groups?.toLocaleString("en")],
    ...Object.entries(model.categories ?? {}).map(([name, levels]) => [`levels of ${name}`, listed(levels)]),
    ...(whole.ignored ?? []).map(({ column, reason }) => [`left out: ${column === "" ? "the unnamed column" : column}`, reason]),
    ["rows discounted as outliers", model.outliers?.length ? listed(model.outliers) : undefined],
    ["method", model.method_reason ? `${model.method}: ${model.method_reason}` : model.method],
    ["learning", learning && `${count(learning.evaluations, "evaluation")}, ${learning.converged ? "" : "not "}converged`],
    ["computed in", `${rounded(whole.timing_ms.compute / 1000, 2)} s`],
    ["kept", whole.persist ? "on disk" : "in memory only"],
  ];
}

// Members that differ only in their parameters share a row.
function membersTable(members) {
  const forms = new Map();
  for (const { weight, kernel, transform, likelihood } of members) {
    const cells = [formula(kernel), typeOf(transform), typeOf(likelihood)];
    const key = cells.join();
    forms.set(key, { cells, weight: weight + (forms.get(key)?.weight ?? 0) });
  }
  const rows = [...forms.values()].sort((a, b) => b.weight - a.weight).map(({ cells, weight }) => [percent(weight), ...cells]);
  return figures([["weight", "kernel", "transform", "likelihood"], ...rows]);
}

export function showDetails(whole, model, output) {
  const members = model.members?.flat().filter((member) => (member.output ?? output) === output);
  fillTable("facts", factRows(whole, model));
  fillTable("parameters", model.kernel ? parameterRows(model) : []);
  $("parameters-title").textContent = members ? "The plain model, for comparison" : "Parameters";
  $("parameters-title").hidden = !model.kernel;
  $("members").replaceChildren(...(members ? [element("h4", {}, "The Gaussian processes that are mixed"), membersTable(members)] : []));
}
