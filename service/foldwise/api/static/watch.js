// An answer of the API that is kept up to date.

import { Refusal } from "./api.js";
import { handle } from "./screen.js";

export const BUSY_MILLISECONDS = 700;
export const IDLE_MILLISECONDS = 5000;
export const isActive = ({ status }) => status === "queued" || status === "running";

/**
 * Give `{ value, refusal, refresh }`, filled by `load(signal)`.
 * `pause(value)` gives the milliseconds until it is loaded again; without it, only `refresh` does that.
 */
export function watch(signal, load, pause) {
  let latest, timer;
  const watched = { value: null, refusal: null, refresh: () => handle(refresh) };

  async function refresh() {
    clearTimeout(timer);
    latest?.abort();
    latest = new AbortController();
    const own = AbortSignal.any([signal, latest.signal]);
    try {
      const value = await load(own);
      own.throwIfAborted();
      Object.assign(watched, { value, refusal: null });
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      own.throwIfAborted();
      Object.assign(watched, { value: null, refusal: error });
      if (error.status === 404) return;
    }
    if (pause) timer = setTimeout(refreshIfSeen, watched.value ? pause(watched.value) : IDLE_MILLISECONDS);
  }

  const refreshIfSeen = () => document.hidden || signal.aborted || watched.refresh();
  if (pause) document.addEventListener("visibilitychange", refreshIfSeen, { signal });
  watched.refresh();
  return watched;
}
