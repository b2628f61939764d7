// What a model's description says of its columns. Without a header, they go by their place.

const named = (name, otherwise) => (typeof name === "string" && name) || otherwise;

export function inputsOf(model) {
  return Array.from({ length: model.d }, (_, j) => {
    const column = model.inputs?.[j] ?? j;
    return {
      name: named(column, `x[${j}]`),
      levels: model.categories?.[named(column, j)],
      isDate: Boolean(model.dates?.includes(column)),
      isTime: Boolean(model.times?.includes(column)),
    };
  });
}

export function targetsOf(model) {
  const names = [model.target].flat();
  const outputs = model.outputs ?? 1;
  return Array.from({ length: outputs }, (_, k) => named(names[k], outputs > 1 ? `y[${k}]` : "y"));
}

export const isCurve = (model) => model.d === 1 && !inputsOf(model)[0].levels;
