// Requests to the public API, and the notice that it does not answer.

import { parseExactly } from "./json.js";

const RETRY_MILLISECONDS = 1000;
const PATIENCE_MILLISECONDS = 60_000;
const UNAVAILABLE = [502, 503, 504];
const NO_ANSWER = "Foldwise does not answer. Check that it is running.";

/** The API's answer to a request that cannot be served. Each of `faults` has a `pointer` and a `detail`. */
export class Refusal extends Error {
  constructor(status, { detail = `The server answered ${status}.`, errors = [{ pointer: "", detail }] }) {
    super(detail);
    Object.assign(this, { status, faults: errors });
  }
}

/** The page says so by itself, so nobody need report this error. */
export class Outage extends Error {}

/** Give an address with those of the parameters that have a value. */
export function address(path, parameters = {}) {
  const given = Object.entries(parameters).filter(([, value]) => value != null && value !== "");
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

export const experimentPath = (id) => `v1/experiments/${encodeURIComponent(id)}`;
export const datasetPath = (id) => `v1/datasets/${encodeURIComponent(id)}`;

/** Make a request that changes nothing, again and again through an outage. `exactly` is for answers with specs. */
export async function read(path, { signal, exactly = false, ...options } = {}) {
  for (;;) {
    // A plan may take long; anything else that does is stuck.
    const limits = [signal, !options.body && AbortSignal.timeout(PATIENCE_MILLISECONDS)].filter(Boolean);
    try {
      const text = await request(path, { ...options, signal: AbortSignal.any(limits) });
      return exactly ? parseExactly(text) : JSON.parse(text);
    } catch (error) {
      if (!(error instanceof Outage)) throw error;
      await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
    }
  }
}

export const plan = (body, signal) => read("v1/plans", { method: "POST", body, signal, exactly: true });

/** Make a request that changes something, once. */
export const write = (method, path, options) => watchForReturn(request(path, { method, ...options }));

/** Upload a file, and call `onProgress` with the share that has been sent, which `fetch` cannot tell. */
export async function upload(file, options, { signal, onProgress } = {}) {
  // The browser would report this as a fault of the network.
  await file
    .slice(0, 1)
    .arrayBuffer()
    .catch(() => {
      throw new Refusal(400, { detail: "The file has changed or moved since it was chosen. Choose it again." });
    });
  const sending = new XMLHttpRequest();
  const ended = new Promise((resolve) => (sending.onloadend = resolve));
  sending.upload.onprogress = ({ loaded, total }) => onProgress?.(loaded / total);
  signal?.addEventListener("abort", () => sending.abort());
  sending.open("POST", address("v1/datasets", { ...options, name: file.name.slice(0, 200) }));
  sending.setRequestHeader("Content-Type", "application/octet-stream");
  sending.send(file);
  await ended;
  signal?.throwIfAborted();
  return watchForReturn(checkAnswer(sending.status, sending.responseText));
}

async function watchForReturn(answer) {
  try {
    return JSON.parse((await answer) || "null");
  } catch (error) {
    if (error instanceof Outage) read("v1/overviews?limit=1");
    throw error;
  }
}

async function request(path, options) {
  let status, text;
  try {
    const response = await fetch(path, options);
    [status, text] = [response.status, await response.text()];
  } catch (error) {
    if (error.name === "AbortError") throw error;
  }
  return checkAnswer(status, text);
}

async function checkAnswer(status, text) {
  // A proxy's own errors are not JSON.
  const problem = status >= 400 && text.startsWith("{") ? JSON.parse(text) : {};
  const outage = !status || UNAVAILABLE.includes(status) ? (problem.detail ?? NO_ANSWER) : "";
  showOutage(outage && `${outage} This notice goes when it is back; then repeat anything that you pressed meanwhile.`);
  if (outage) throw new Outage(outage);
  // The same address then gives the form for signing in.
  if (status === 401) location.reload();
  if (status >= 400) throw new Refusal(status, problem);
  return text;
}

function showOutage(message) {
  const notice = document.getElementById("outage");
  if (notice.textContent !== message) notice.textContent = message;
}
