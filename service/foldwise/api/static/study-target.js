// The column to predict, and what it holds.

import { columnPicker } from "./column-picker.js";
import { card, field, note, option, select } from "./controls.js";
import { h } from "./dom.js";
import { setTarget } from "./draft.js";
import { toast } from "./popups.js";
import { counted } from "./words.js";

const TASKS = { classification: "Classes (classification)", regression: "A number (regression)" };
const MOST_CLASSES = 6;

export function targetSection(study) {
  return () => {
    const { target, task, positive_label: positive } = study.chosen;
    const classes = Object.entries(study.plan?.folds[0].classes ?? {});
    const tasks = Object.entries(TASKS).map((each) => option(...each));
    const chooseTarget = (name) => changeTarget(study, name || undefined);
    const chooseTask = (name) => changeTarget(study, target, name);
    const choosePositive = (label) => study.edit((_, dataset) => (dataset.positive_label = label));
    const labels = classes.length === 2 && classes.map(([label]) => option(label));
    return card("target", "What to predict", [
      h("div.fields", [
        field("Target", columnPicker(study.dataset, "target", target, { "": "Choose…" }, chooseTarget)),
        target && field("It holds", select("task", task, tasks, chooseTask)),
        labels && field("The class to find", select("positive_label", positive, labels, choosePositive)),
      ]),
      classes.length > 0 && classSizes(classes),
      study.noticesAt("target"),
    ]);
  };
}

function classSizes(classes) {
  const sorted = classes.toSorted(([, one], [, other]) => other.rows - one.rows);
  const [[, largest]] = sorted;
  const bars = sorted
    .slice(0, MOST_CLASSES)
    .map(([label, { rows }]) => [
      h("span.clipped", label),
      h("span.bar", h("i", { style: `width: ${(100 * rows) / largest.rows}%` })),
      h("span.note", counted(rows, "row")),
    ]);
  const [more, [, smallest]] = [sorted.length - MOST_CLASSES, sorted.at(-1)];
  const rest = `And ${counted(more, "more class", "more classes")}; the smallest has ${counted(smallest.rows, "row")}.`;
  return [h("div.classes", bars), more > 0 && note(rest)];
}

function changeTarget(study, target, task) {
  const { models, splits, metric } = study.draft;
  if (models || splits || metric) toast("The models, split and metric are Foldwise's choice again. Undo goes back.");
  // A run on another target cannot be compared with the one that this study came from.
  history.replaceState({ ...history.state, parent: undefined }, "");
  study.edit((draft) => setTarget(draft, study.dataset.columns, target, task));
}
