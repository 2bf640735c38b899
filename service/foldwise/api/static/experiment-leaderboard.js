// The leaderboard, with each score drawn inside its interval.

import { card, field, note, option, select, tag } from "./controls.js";
import { h } from "./dom.js";
import { isTuned } from "./draft.js";
import { isActive } from "./watch.js";
import { capitalised, counted, duration, grouped, interval, prose, score } from "./words.js";

// By the leader's verdict against a model: what that says of the model.
const VERDICTS = {
  better: "behind the leader",
  worse: "ahead of the leader",
  equivalent: "as good as the leader",
  unclear: "no clear difference",
};

const HOW_TO_READ =
  "Scores are on held-out rows, with 95% intervals. A verdict comes from a paired test, not from their overlap.";

export function leaderboard(experiment, standings, board, choose) {
  const { metric, direction, entries } = standings;
  const axis = makeAxis(entries);
  const picker = (name, members) => {
    const options = members.map((member) => option(member.name));
    return (
      members.length > 1 &&
      field(
        capitalised(name),
        select(name, board[name] ?? standings[name], options, (value) => choose({ [name]: value })),
      )
    );
  };
  const pickers = [picker("dataset", experiment.spec.datasets), picker("split", experiment.spec.splits)];
  const ends = axis && h("div.axis", h("span", score(axis.low)), h("span", score(axis.high)));
  const headings = [
    h("th", h("span.unseen", "Rank")),
    h("th", "Model"),
    h("th.number", metric),
    h("th.plot", ends),
    h("th", "Verdict"),
    h("th.number", "One fit"),
  ];
  // Until then, a rank would count only the models that happen to be done.
  const isComplete = entries.every(({ status }) => status === "succeeded" || status === "failed");
  const tuned = new Set(experiment.spec.models.filter(isTuned).map(({ name }) => name));
  const rows = entries.map((entry) => row(entry, standings.leader, axis, isComplete, tuned.has(entry.model)));
  return card("leaderboard", "Leaderboard", [
    pickers.some(Boolean) && h("div.fields", pickers),
    h("table.standings", h("thead", h("tr", headings)), h("tbody", rows)),
    note(`${capitalised(direction)} ${metric} is better. `, HOW_TO_READ),
  ]);
}

/** Give the range that is drawn. A baseline that is far off would squeeze several models together, so it sets no end. */
function makeAxis(entries) {
  const models = entries.length > 2 ? entries.filter((entry) => !entry.is_baseline) : entries;
  const values = models
    .flatMap(({ low, high, value, mean_so_far: mean }) => [low, high, value ?? mean])
    .filter((value) => value != null);
  const [low, high] = [Math.min(...values), Math.max(...values)];
  return low < high && { low, high, place: (value) => 100 * Math.min(1, Math.max(0, (value - low) / (high - low))) };
}

function row(entry, leader, axis, isComplete, wasTuned) {
  const { model, rank, value, mean_so_far: mean, fit_seconds: seconds } = entry;
  const kind = entry.is_baseline ? "baseline" : model === leader ? "leader" : value == null && "pending";
  return h("tr", { key: model, "data-model": model, class: kind }, [
    h("td.rank", isComplete && rank),
    h("th", { scope: "row" }, model, entry.is_baseline && h("small", "ignores the columns"), wasTuned && h("small", "tuned")),
    h(
      "td.number.score",
      h("b", score(value ?? mean)),
      h("small", value == null ? mean != null && "mean so far" : interval(entry)),
    ),
    h("td.plot", { "aria-hidden": true }, axis && plot(entry, axis)),
    h("td.verdict", verdict(entry, leader, isComplete)),
    h("td.number.note.time", seconds != null && duration(seconds)),
  ]);
}

function plot({ value, mean_so_far: mean, low, high }, axis) {
  const shown = value ?? mean;
  if (shown == null) return null;
  const beyond = shown < axis.low ? "below" : shown > axis.high && "above";
  return h("div.track", [
    low != null && h("i.range", { style: `left: ${axis.place(low)}%; right: ${100 - axis.place(high)}%` }),
    h("i.dot", { class: beyond, style: `left: ${axis.place(shown)}%` }),
  ]);
}

function verdict(entry, leader, isComplete) {
  const { model, status, error, folds, folds_done: done, leader_is: outcome } = entry;
  if (status === "failed") return [tag("failed"), h("small", prose(error ?? ""))];
  if (status !== "succeeded") {
    const bar = isActive(entry)
      ? h("progress", { max: folds, value: done, "aria-label": `Folds of ${model}` })
      : tag(status);
    return [bar, h("small", `${grouped(done)} of ${counted(folds, "fold")}`)];
  }
  if (model === leader) return tag("special", isComplete ? "leader" : "best of those done");
  return outcome && tag(outcome === "better" ? "plain" : outcome, VERDICTS[outcome]);
}
