// The screen that is shown. Its address says which one, and it is drawn again after every event and answer.
//
// A screen is a function that takes the query and a signal, which aborts when the user leaves, and gives its view.

import { Outage, Refusal } from "./api.js";
import { render } from "./dom.js";
import { toast } from "./popups.js";

const main = document.querySelector("main");
export const mayWrite = !("readOnly" in main.dataset);

let view = () => null;
let leaving = new AbortController();
let isDue = false;

export function show(open) {
  leaving.abort();
  leaving = new AbortController();
  render(main, [], handle);
  view = open(new URLSearchParams(location.search), leaving.signal);
  redraw();
}

/** Go to another screen. `state` stays with the entry in the history, through Back and a reload. */
export function go(address, { state = null, replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](state, "", address);
  dispatchEvent(new PopStateEvent("popstate"));
  scrollTo(0, 0);
  main.focus({ preventScroll: true });
}

/** Put parameters in the address, so that Back and a reload find the screen as it is now. */
export function remember(parameters) {
  const url = new URL(location);
  for (const [name, value] of Object.entries(parameters)) {
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  history.replaceState(history.state, "", url);
}

export function redraw() {
  if (!isDue) queueMicrotask(draw);
  isDue = true;
}

function draw() {
  isDue = false;
  const regions = [...main.querySelectorAll("[tabindex='-1']:focus-within")].reverse();
  render(main, [view()], handle);
  document.title = [main.querySelector("h1")?.textContent, "Foldwise"].filter(Boolean).join(" · ");
  // If the focused control is gone, the keyboard goes on from the region that held it.
  if (document.activeElement === document.body)
    regions.find((region) => region.isConnected)?.focus({ preventScroll: true });
}

/** Run an event's listener, draw what it changed at once and again when it ends, and say if it was refused. */
export async function handle(listener, event) {
  try {
    const work = listener(event);
    redraw();
    await work;
  } catch (error) {
    if (error instanceof Refusal) toast(error.message, { isProblem: true });
    else if (!(error instanceof Outage) && error.name !== "AbortError") throw error;
  } finally {
    redraw();
  }
}
