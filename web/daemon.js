// Calls to the daemon, with its token if it has one.
import { $, say } from "./dom.js";

const READING_OPTIONS = ["missing", "date_format", "header", "skip", "delimiter", "decimal"];

function askForToken(refused) {
  sessionStorage.removeItem("token");
  if (refused) say("token-error", "That is not this daemon's token.");
  $("main").hidden = true;
  $("sign-in").hidden = false;
  $("token").focus();
}

export function signIn() {
  sessionStorage.setItem("token", $("token").value.trim().replace(/[^ -~]/g, "?")); // Headers take ASCII.
  $("token").value = "";
  $("sign-in").hidden = true;
}

// Fields that are undefined or empty are left out of the query string.
export async function call(path, { fields = {}, accept, ...options } = {}) {
  const token = sessionStorage.getItem("token");
  const headers = { ...options.headers, ...(accept && { Accept: accept }), ...(token && { Authorization: `Bearer ${token}` }) };
  const query = new URLSearchParams(Object.entries(fields).filter(([, value]) => (value ?? "") !== "")).toString();
  const response = await fetch(query ? `${path}?${query}` : path, { ...options, headers, cache: "no-store" });
  if (response.ok) return response;
  if (response.status === 401) askForToken(token);
  const body = await response.json().catch(() => null);
  const message = body?.error?.message ?? `The daemon answered ${response.status}.`;
  throw Object.assign(new Error(message), { status: response.status });
}

export const callJson = async (path, options) => (await call(path, options)).json();
export const modelPath = (name) => `models/${encodeURIComponent(name)}`;

// What a user has typed as a query string; and the part of that which says how to read a table.
export const typedFields = (id) => Object.fromEntries(new URLSearchParams($(id).value));
export const readingFields = (id) =>
  Object.fromEntries(Object.entries(typedFields(id)).filter(([name]) => READING_OPTIONS.includes(name)));

// The options of a call that sends a file as a table.
export function upload(file, headers = {}) {
  if (/\.(xls[xmb]?|ods|numbers)$/i.test(file.name)) throw new Error("Save the sheet as CSV, and drop that file.");
  const type = $("charset").value ? `text/csv; charset=${$("charset").value}` : "text/csv";
  const packing = /\.gz$/i.test(file.name) && { "Content-Encoding": "gzip" };
  return { method: "POST", body: file, headers: { "Content-Type": type, ...packing, ...headers } };
}
