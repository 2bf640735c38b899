// One experiment: its progress, its conclusion, its findings and its leaderboard, and what can be done with it.

import { address, experimentPath, read, write } from "./api.js";
import { actionButton, card, note, tag, whenLoaded } from "./controls.js";
import { h } from "./dom.js";
import { comparisonSection } from "./experiment-comparison.js";
import { filesSection } from "./experiment-files.js";
import { leaderboard } from "./experiment-leaderboard.js";
import { notice, notices } from "./findings.js";
import { applyPatch, describePatch } from "./patch.js";
import { confirmDeletion, toast } from "./popups.js";
import { go, mayWrite, remember } from "./screen.js";
import { designFrom } from "./study.js";
import { BUSY_MILLISECONDS, IDLE_MILLISECONDS, isActive, watch } from "./watch.js";
import { counted, duration, experimentTitle, grouped, prose, time } from "./words.js";

export function openExperiment(query, signal) {
  const path = experimentPath(query.get("experiment"));
  const board = { dataset: query.get("on"), split: query.get("split") };
  let latest = null;

  async function load(own) {
    const experiment = await read(path, { signal: own, exactly: true });
    // The results of one that has ended change only if it is resumed.
    const version = JSON.stringify([experiment.finished_at, board]);
    if (!isActive(experiment) && version === latest?.version) return latest;
    const [standings, findings] = await Promise.all([
      read(address(`${path}/standings`, board), { signal: own }),
      read(`${path}/findings?limit=10000`, { signal: own, exactly: true }),
    ]);
    return (latest = { experiment, standings, findings: findings.items, version });
  }

  const watched = watch(signal, load, ({ experiment }) =>
    isActive(experiment) ? BUSY_MILLISECONDS : IDLE_MILLISECONDS,
  );
  const comparison = comparisonSection(query.get("against"), signal);
  const files = filesSection(path, signal);

  function chooseBoard(place) {
    Object.assign(board, place);
    remember({ on: board.dataset, split: board.split });
    return watched.refresh();
  }

  const view = ({ experiment, standings, findings }) =>
    h("div.stack.wide", [
      h("div.heading", { tabindex: -1 }, title(experiment), actions(experiment, standings, watched)),
      outcome(experiment),
      findingsCard("alarms", "Before you trust the scores", experiment, findings.filter(isCritical)),
      leaderboard(experiment, standings, board, chooseBoard),
      findingsCard("findings", "Findings", experiment, findings.filter(isLesser)),
      experiment.status === "succeeded" && comparison(experiment, standings),
      files(experiment),
    ]);
  return () => whenLoaded(watched, "experiment", view);
}

const isCritical = ({ severity }) => severity === "critical";
const isLesser = (finding) => !isCritical(finding);

function title({ spec, status, passed, created_at: created, started_at: started, finished_at: finished }) {
  const [{ id, name, target }] = spec.datasets;
  const took = started && finished && ` · took ${duration((new Date(finished) - new Date(started)) / 1000)}`;
  const dataset = h("a", { href: address("./", { dataset: id }) }, name);
  return h("div", [
    h("h1", experimentTitle(spec)),
    note([
      h("span", { id: "status", role: "status" }, tag(status)),
      " ",
      passed != null && [passed ? tag("succeeded", "passed") : tag("failed", "not passed"), " "],
      spec.datasets.length === 1 && [spec.name && `${target} in `, dataset, " · "],
      time(created),
      took,
    ]),
  ]);
}

function actions(experiment, standings, watched) {
  const { id, spec, status } = experiment;
  const path = experimentPath(id);
  const post = (action) => async () => {
    await write("POST", `${path}/${action}`);
    await watched.refresh();
  };
  async function remove() {
    if (!(await confirmDeletion(experimentTitle(spec), "Its results are deleted for good. The dataset stays."))) return;
    await write("DELETE", path);
    go("./", { replace: true });
    toast("The experiment was deleted.");
  }
  const isOver = !isActive(experiment);
  const isPartial = status !== "succeeded" || standings.entries.some((entry) => entry.status !== "succeeded");
  return h("div.row", [
    isOver && h("a.button.primary", { id: "report", href: `${path}/report.html` }, "Open the report"),
    mayWrite && [
      !isOver && actionButton("cancel", "Cancel", "Cancelling…", post("cancel")),
      isOver && isPartial && actionButton("resume", "Resume", "Resuming…", post("resume")),
      h("button", { id: "again", onclick: () => designFrom(spec, id) }, "Change and run again"),
      actionButton("delete", "Delete", "Delete", remove),
    ],
  ]);
}

function outcome(experiment) {
  const { status, conclusion, error, progress } = experiment;
  const count = `${grouped(progress.done)} of ${counted(progress.total, "fit")}`;
  const working = progress.done < progress.total ? `${count} are done.` : "Comparing the models…";
  const waiting = status === "queued" ? "Waiting for a worker…" : working;
  return [
    isActive(experiment) &&
      h("div.card.stack", { id: "progress" }, [
        h("progress", { max: progress.total, value: progress.done, "aria-label": "Fits done" }),
        note(waiting, " You can leave this page; the work goes on."),
      ]),
    status === "cancelled" && h("p.card", `It was cancelled after ${count}. Resuming runs only what is missing, and then compares the models.`),
    error && notice({ severity: isActive(experiment) ? "warning" : "failed", message: error }),
    conclusion && card("conclusion", "Conclusion", h("p", prose(conclusion))),
  ];
}

function findingsCard(id, heading, { id: parent, spec }, findings) {
  const apply = (fix) => {
    designFrom(applyPatch(spec, fix), parent);
    toast(`Fixed: ${describePatch(spec, fix)}. Press Run when you are ready.`);
  };
  const locate = ({ dataset, split }) =>
    [spec.datasets.length > 1 && dataset, spec.splits.length > 1 && split].filter(Boolean).join(", ");
  const located = findings.map((finding) => ({ ...finding, where: locate(finding) }));
  return (
    findings.length > 0 &&
    card(id, heading, notices(id, located, mayWrite && { spec, label: "Fix in a new run:", apply }))
  );
}
