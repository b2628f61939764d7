// A prediction's CSV: its first rows as a table, and all of it as a download.
import { $, count, save, showWarnings, tableParts } from "./dom.js";

const MOST_ROWS = 500;
const RESULT = /^(mean|variance|lower|upper|quantiles|probability|samples|covariance)(_|$)/;

let download = null;

// Trailing zeros stay, so that a column lines up.
const figure = (value) => (Number.isInteger(value) || Math.abs(value) >= 1e4 ? String(Math.round(value)) : value.toPrecision(5));

// The daemon ends every row with a line break, and quotes as RFC 4180 does.
function* rowsOf(text) {
  let row = [];
  for (const [, quoted, bare, end] of text.matchAll(/(?:"((?:[^"]|"")*)"|([^,\r\n]*))(,|\r?\n)/gy)) {
    row.push(bare ?? quoted.replaceAll('""', '"'));
    if (end === ",") continue;
    yield row;
    row = [];
  }
}

export function showResults({ csv, fileName, meaning, warnings }) {
  const rows = rowsOf(csv);
  const head = rows.next().value;
  const short = (cell, j) => (RESULT.test(head[j]) && cell && Number.isFinite(Number(cell)) ? figure(Number(cell)) : cell);
  const shown = [];
  let total = 0;
  for (const row of rows) {
    if (total++ < MOST_ROWS) shown.push(row.map(short));
  }
  download = () => save(new Blob(["\ufeff", csv], { type: "text/csv" }), fileName); // The mark tells Excel that it is UTF-8.
  $("results").replaceChildren(...tableParts([head, ...shown]));
  $("answer-note").textContent = `${count(total, "row")}${total > MOST_ROWS ? `, the first ${MOST_ROWS} shown` : ""}. ${meaning}`;
  showWarnings("answer-warnings", warnings);
  $("answer").hidden = false;
}

$("download").addEventListener("click", () => download());
