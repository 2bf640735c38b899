// Beside which control of a study a refusal or a finding is shown.

import { splitPointer } from "./patch.js";

// The place on the screen for each field of the spec. What has none is shown beside the button that runs it.
const PLACES = {
  target: ["target", "task", "positive_label", "labels", "costs"],
  columns: [
    "features",
    "exclude",
    "categorical",
    "text",
    "missing",
    "missing_values",
    "id_column",
    "weight",
    "segments",
    "sample",
  ],
  group: ["group"],
  order_by: ["order_by"],
  test: ["test"],
  splits: ["splits", "seed"],
  models: ["models", "preprocess", "baseline"],
  scoring: ["metric", "metrics", "diagnostics"],
};

// For findings that name no model and may have no fix.
const PLACES_BY_CODE = {
  dependent_rows: "group",
  duplicate_rows: "group",
  possible_groups: "group",
  test_file_differs: "test",
  rows_dropped: "columns",
  many_dimensions: "columns",
  unequal_tuning: "models",
  slow_model: "models",
  accuracy_misleads: "scoring",
};

export function placePointer(pointer) {
  const [part, position, field] = splitPointer(pointer);
  if (part === "models" && position && position !== "-") return `model-${position}`;
  const name = part === "datasets" ? position === "0" && field : part;
  return Object.keys(PLACES).find((place) => PLACES[place].includes(name)) ?? "plan";
}

/** Place a finding by its model, else by its code, else by what its fix changes or what it is about. */
export function placeFinding({ dataset, split, model, code, fix, evidence }, spec) {
  if (dataset !== spec.datasets[0].name) return "plan";
  if (model) {
    const position = spec.models.findIndex(({ name }) => name === model);
    return position < 0 ? "models" : `model-${position}`;
  }
  if (code in PLACES_BY_CODE) return PLACES_BY_CODE[code];
  if (fix) return placePointer(fix[0].path);
  if (evidence.column || evidence.columns) return "columns";
  return split ? "splits" : "target";
}
