// The explanation. It can take as long as a fit, so it is asked for only while it is open.
import { callJson, modelPath } from "./daemon.js";
import { $, Task, count, element, figures, percent, rounded } from "./dom.js";

const THIRDS = ["lowest", "middle", "highest"];

const explaining = new Task("explanation", "explain-error");
let subject = null;

const block = (title, words, ...rest) => element("div", {}, element("h4", {}, title), element("p", { className: "quiet" }, words), ...rest);

function inputsBlock(inputs) {
  const bar = (value) => element("meter", { value, ariaHidden: true });
  const rows = inputs.map(({ name, first_order, total }) => [String(name), percent(first_order), percent(total), bar(total)]);
  return block("What matters", "Each input's share of the variation in the predictions. This describes the model, not causes.",
               figures([["input", "alone", "with others", ""], ...rows]));
}

// An interval says nothing of a yes or a no.
function checksBlock({ plain, ...own }, hasIntervals) {
  const how = own.method === "forecast"
    ? `The last ${count(own.n, "row")}, forecast by a fit of those before.`
    : "Each row, predicted from all the others.";
  const row = (name, { rmse, coverage95 }) => [name, rounded(rmse, 3), hasIntervals ? percent(coverage95) : ""];
  const thirds = own.thirds.flatMap((third, i) => (third.n ? [row(`the ${THIRDS[i]} third of predictions`, third)] : []));
  const rows = [row("all rows", own), ...thirds, ...(plain ? [row("all rows, by the plain model", plain)] : [])];
  return block("How well it predicts", hasIntervals ? `${how} About 95% should lie within their interval.` : how,
               figures([["", "RMS error", hasIntervals ? "within" : ""], ...rows]));
}

function explain() {
  if (!$("explain").open || $("explanation").hasChildNodes()) return;
  explaining.run(async (signal) => {
    const { inputs, checks, warnings } = await callJson(`${modelPath(subject.model.model)}/explain`, { fields: subject.part, signal });
    $("explanation").replaceChildren(
      ...(inputs.length > 1 ? [inputsBlock(inputs)] : []),
      ...(checks ? [checksBlock(checks, !subject.model.classes)] : []),
      ...warnings.map(({ message }) => element("p", { className: "warning" }, message)),
    );
  });
}

export function showExplanation(model, part) {
  subject = { model, part };
  explaining.cancel();
  $("explanation").replaceChildren();
  explain();
}

$("explain").addEventListener("toggle", explain);
