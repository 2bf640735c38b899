// The screen on which a study of one dataset is designed and started.

import { address, datasetPath, read } from "./api.js";
import { note, whenLoaded } from "./controls.js";
import { h } from "./dom.js";
import { newDraft } from "./draft.js";
import { parseExactly } from "./json.js";
import { go, mayWrite } from "./screen.js";
import { columnsSection } from "./study-columns.js";
import { dataSection } from "./study-data.js";
import { modelsSection } from "./study-models.js";
import { planPanel } from "./study-plan.js";
import { scoringSection } from "./study-scoring.js";
import { specSection } from "./study-spec.js";
import { Study } from "./study-state.js";
import { targetSection } from "./study-target.js";
import { testingSection } from "./study-testing.js";
import { watch } from "./watch.js";
import { counted } from "./words.js";

const FIRST_ROWS = 5;
// Each takes the study, and gives its view. The choices of the design wait for a target, on which they depend.
const DATA = mayWrite ? [dataSection, targetSection, columnsSection] : [dataSection, columnsSection];
const DESIGN = mayWrite ? [testingSection, modelsSection, scoringSection, specSection] : [];

/** Go on from a spec. `parent` is the id of the experiment that it came from, which the new one is compared with. */
export function designFrom(spec, parent) {
  go(address("./", { dataset: spec.datasets[0].id }), { state: { draft: JSON.stringify(spec), parent } });
}

export function openStudy(query, signal) {
  const loaded = watch(signal, async () => {
    const path = datasetPath(query.get("dataset"));
    const [dataset, { items: rows }, catalog] = await Promise.all([
      read(path, { signal }),
      read(`${path}/rows?limit=${FIRST_ROWS}`, { signal, exactly: true }),
      read("v1/catalog", { signal, exactly: true }),
    ]);
    const draft = history.state?.draft ? parseExactly(history.state.draft) : newDraft(dataset.id);
    const study = new Study({ dataset, rows, catalog, signal }, draft);
    return { study, data: DATA.map((open) => open(study)), design: DESIGN.map((open) => open(study)) };
  });
  return () => whenLoaded(loaded, "dataset", view);
}

function view({ study, data, design }) {
  const hasTarget = study.chosen.target || (study.faults.length > 0 && !study.needsTarget);
  const sections = (hasTarget ? [...data, ...design] : data).map((viewSection) => viewSection());
  const { name, rows, columns } = study.dataset;
  const others = study.draft.datasets.length - 1;
  return h("div.stack.wide", [
    h("div", [
      h("h1", name),
      note(`${counted(rows, "row")} × ${counted(columns.length, "column")}`),
      others > 0 && note(`The spec has ${counted(others, "more dataset")}. Change those under “Spec”.`),
    ]),
    h(
      "div.study",
      { class: study.isChecking && "checking" },
      h("div.stack.wide", sections),
      mayWrite && planPanel(study),
    ),
  ]);
}
