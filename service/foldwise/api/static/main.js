// The workbench: a client of the public API. This module chooses the screen for an address.

import { openDatasets } from "./datasets.js";
import { openExperiment } from "./experiment.js";
import { openHome } from "./home.js";
import { closeToast } from "./popups.js";
import { go, show } from "./screen.js";
import { openStudy } from "./study.js";
import { openUpload } from "./upload.js";

// By the parameter that asks for each, as in `?experiment=ID`.
const SCREENS = { experiment: openExperiment, dataset: openStudy, upload: openUpload, datasets: openDatasets };

function showScreen() {
  const query = new URLSearchParams(location.search);
  const name = Object.keys(SCREENS).find((parameter) => query.has(parameter));
  const [experiments, datasets] = document.querySelectorAll("nav a");
  experiments.ariaCurrent = name ? null : "page";
  datasets.ariaCurrent = name === "datasets" ? "page" : null;
  closeToast();
  show(SCREENS[name] ?? openHome);
}

function followLink(event) {
  const link = event.target.closest("a[href]");
  const isPlain = !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey);
  if (!isPlain || link?.pathname !== location.pathname) return;
  event.preventDefault();
  go(link.href);
}

if (JSON.rawJSON) {
  addEventListener("popstate", showScreen);
  document.addEventListener("click", followLink);
  // A page that the browser kept for Back may be out of date, or its user may have signed out.
  addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
  // A file that misses the drop zone would replace the page.
  for (const type of ["dragover", "drop"]) {
    addEventListener(type, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
  }
  showScreen();
} else {
  document.getElementById("outage").textContent = "This browser is too old for the workbench. Update it.";
}
