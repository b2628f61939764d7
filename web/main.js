// Starts the page, and keeps the device, the jobs and the list of models up to date.
import { callJson, signIn } from "./daemon.js";
import { $, onSubmit, say } from "./dom.js";
import "./fit.js";
import { refreshJobs } from "./jobs.js";
import { showChosen } from "./model.js";
import { refreshModels } from "./models.js";

const POLL_MS = 1000;
const POLLS_PER_LISTING = 5;

const mebibytes = (bytes) => `${Math.round(bytes / 2 ** 20).toLocaleString("en")} MiB`;

async function refreshDevice() {
  const { version, device } = await callJson("health");
  $("version").textContent = version;
  $("device").textContent = `${device.type.toUpperCase()}: ${device.name}`;
  Object.assign($("memory"), { max: device.memory, value: device.memory_used });
  $("memory-text").textContent = `${mebibytes(device.memory_used)} of ${mebibytes(device.memory)}`;
}

async function refresh(withModels) {
  try {
    await Promise.all([refreshDevice(), refreshJobs(), (withModels || $("main").hidden) && refreshModels()]);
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
  signIn();
  refresh(true);
});
poll(0);
