// The plot, in each of its views.
import { inputsOf, isCurve } from "./columns.js";
import { call, modelPath } from "./daemon.js";
import { $, Task, onSubmit, save } from "./dom.js";

const VIEWS = {
  fit: "The data, the model's mean and its uncertainty",
  effects: "How much each input matters, and its effect",
  components: "The trend, the seasons and the rest",
  checks: "Predictions of rows that the model had not seen",
};

const drawing = new Task("picture", "plot-error");
const views = $("view").elements.view;
let subject = null;
let horizon;
let picture = null;

function draw() {
  const view = views.value;
  const to = $("to").value;
  const fields = { ...subject.part, view, from: $("from").value, to, horizon: to || view === "checks" ? "" : horizon };
  drawing.run(async (signal) => {
    try {
      picture = await (await call(`${modelPath(subject.model.model)}/plot.svg`, { fields, signal })).blob();
    } catch (error) {
      if (!signal.aborted) $("plot").hidden = true;
      throw error;
    }
    URL.revokeObjectURL($("plot").src);
    Object.assign($("plot"), { src: URL.createObjectURL(picture), alt: VIEWS[view], hidden: false });
  });
}

export function resetPlot(model) {
  const inputs = inputsOf(model);
  drawing.cancel();
  horizon = undefined;
  $("view").reset();
  $("plot").hidden = true;
  $("components").hidden = !isCurve(model) && !inputs.some(({ isDate }) => isDate);
  $("from").placeholder = $("to").placeholder = model.d > 1 ? "a comma list" : inputs[0].isDate ? "YYYY-MM-DD" : "a number";
}

// `part` has the fields that choose a group and an output.
export function showPlot(model, part) {
  subject = { model, part };
  draw();
}

export function plotForecast(steps) {
  horizon = steps;
  views.value = "fit";
  $("to").value = "";
  draw();
}

onSubmit("view", draw);
$("views").addEventListener("change", draw);
$("save-plot").addEventListener("click", () => $("plot").hidden || save(picture, `${subject.model.model}-${views.value}.svg`));
