// Fits under way. One that this page started opens its model when it is done.
import { call, callJson } from "./daemon.js";
import { $, attempt, count, element, quiet, say } from "./dom.js";
import { choose, refreshModels } from "./models.js";

const rows = new Map();
const ownJobs = new Set(); // asked for by id, because behind a proxy the list may be another replica's
const isActive = (job) => job.state === "queued" || job.state === "running";

function newRow(job) {
  const onclick = () => attempt("fit-error", () => call(`jobs/${job.job}`, { method: "DELETE" }));
  const bar = element("progress", { ariaLabel: `Fitting ${job.model}` });
  const row = element("li", {}, element("strong", {}, job.model), element("button", { onclick }, "Cancel"), bar, quiet(""));
  $("jobs").append(row);
  return row;
}

function progressText({ state, progress }) {
  return [
    (state === "running" && progress?.stage) || state,
    progress?.evaluations && count(progress.evaluations, "evaluation"),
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

export async function refreshJobs() {
  const [{ jobs }, ...own] = await Promise.all([callJson("jobs"), ...[...ownJobs].map(followOwnJob)]);
  const active = new Map([...jobs, ...own].map((job) => [job.job, job]));
  for (const [id, job] of active) {
    if (!isActive(job)) active.delete(id);
  }
  for (const [id, row] of rows) {
    if (!active.has(id) && rows.delete(id)) row.remove();
  }
  for (const [id, job] of active) {
    if (!rows.has(id)) rows.set(id, newRow(job));
    rows.get(id).lastChild.textContent = progressText(job);
  }
  $("jobs-card").hidden = active.size === 0;
}

export function follow(id) {
  ownJobs.add(id);
  return refreshJobs();
}
