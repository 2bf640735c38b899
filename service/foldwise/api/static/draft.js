// A draft is the spec that a user is writing. It names only what was chosen, and the plan fills in the rest; after a
// fix, or when it comes from an experiment, it is a resolved spec. These functions change a draft in place, and take
// away what the change outdates. `resolved` is the spec of the latest plan, if there is one.

import { areEqual, copy } from "./json.js";

const without = (names, unwanted) => {
  const dropped = new Set(unwanted);
  return (names ?? []).filter((name) => !dropped.has(name));
};

const union = (names, more) => [...without(names, more), ...more];

export const newDraft = (id) => ({ datasets: [{ id }] });

/** Write out the shorthands of a spec that was typed, such as "svm" for {"kind": "svm"}. */
export function expandShorthands(spec) {
  const expand = (value, key) => (typeof value === "string" ? { [key]: value } : value);
  spec.datasets = spec.datasets.map((dataset) => expand(dataset, "id"));
  for (const dataset of spec.datasets) {
    dataset.group &&= expand(dataset.group, "column");
    dataset.test &&= expand(dataset.test, "id");
  }
  for (const list of ["models", "splits"]) spec[list] &&= spec[list].map((member) => expand(member, "kind"));
  return spec;
}

/** Whether every column of `earlier` is in `dataset` too, with the same type. */
export function hasColumnsOf(dataset, earlier) {
  const types = new Map(dataset.columns.map(({ name, type }) => [name, type]));
  return earlier.columns.every(({ name, type }) => types.get(name) === type);
}

/** Give the draft for a file that replaces `earlier.dataset`. With other columns, only `target` and `exclude` stay. */
export function carryOver(earlier, dataset) {
  const names = new Set(dataset.columns.map(({ name }) => name));
  const { target, exclude } = earlier.draft.datasets[0];
  const draft = hasColumnsOf(dataset, earlier.dataset) ? copy(earlier.draft) : newDraft();
  const own = Object.assign(draft.datasets[0], { id: dataset.id, name: undefined });
  own.target = names.has(target) ? target : undefined;
  own.exclude = exclude?.filter((name) => names.has(name));
  // Resolving lists the gap codes of the earlier reading, which this one may keep as values.
  for (const { name, notes } of earlier.dataset.columns) {
    if (notes.some((note) => note.gap_code != null)) delete own.missing_values?.[name];
  }
  return draft;
}

/** A new target or task may need other models, splits and metrics, so those go back to Foldwise's choice. */
export function setTarget(draft, columns, target, task) {
  const [dataset] = draft.datasets;
  if (target !== dataset.target) {
    const freed = columns.map(({ name }) => name).filter((name) => name === dataset.target);
    dataset.features &&= union(without(dataset.features, [target]), freed);
    for (const list of ["exclude", "categorical", "text"]) dataset[list] &&= without(dataset[list], [target]);
  }
  Object.assign(dataset, { target, task });
  for (const name of ["positive_label", "labels", "costs"]) delete dataset[name];
  for (const name of ["splits", "models", "preprocess", "metric", "metrics", "require", "diagnostics"])
    delete draft[name];
}

/** Set `group`, `order_by` or another role. Its column stops being a feature, as it does by default. */
export function setRole(draft, role, column, value = column) {
  const [dataset] = draft.datasets;
  dataset[role] = value || undefined;
  dataset.features &&= without(dataset.features, [column]);
}

/** Name the splits. Foldwise chooses a group or an order only along with the split, so those are named too. */
export function nameSplits(draft, resolved) {
  if (draft.splits || !resolved) return;
  draft.splits = copy(resolved.splits);
  for (const [position, dataset] of draft.datasets.entries()) {
    for (const role of ["group", "order_by"]) dataset[role] ??= resolved.datasets[position]?.[role] ?? undefined;
  }
}

export function leaveOut(draft, columns) {
  const [dataset] = draft.datasets;
  const names = columns.map(({ name }) => name);
  dataset.exclude = union(dataset.exclude, names);
}

/** Make columns features. One that Foldwise left out by itself has to be listed, along with the present `features`. */
export function use(draft, columns, features) {
  const [dataset] = draft.datasets;
  const names = columns.map(({ name }) => name);
  if (dataset.features || without(names, dataset.exclude).length) dataset.features = union(features, names);
  dataset.exclude = without(dataset.exclude, names);
  const texts = columns.filter((column) => column.is_prose).map(({ name }) => name);
  dataset.text &&= union(dataset.text, texts);
}

/** Put a name in a list of the spec or of its dataset, or take it out. */
export function setListed(owner, list, name, isListed) {
  owner[list] = (isListed ? union : without)(owner[list], [name]);
}

/** Name the models that Foldwise chose, so that they can be changed, and give them. */
export function nameModels(draft, resolved, kinds) {
  draft.models ??= (resolved?.models ?? []).map(({ kind, threshold, params }) =>
    dropDefaults({ kind, threshold: threshold ?? undefined, params }, kinds.get(kind)),
  );
  return draft.models;
}

/** Take away the parameters that are at their defaults, or that automatic tuning chooses. */
function dropDefaults(model, { params, auto }) {
  const isOwn = ([name, value]) => !(name in auto) && !areEqual(value, params[name]?.default);
  const own = Object.entries(model.params ?? {}).filter(isOwn);
  return Object.assign(model, { params: own.length ? Object.fromEntries(own) : undefined });
}

/** Add a model under a name that is free. `steps` is the catalog's `preprocess`. */
export function addModel(draft, kind, steps) {
  const { models, preprocess = {} } = draft;
  // A default that resolving wrote out would override the kind's own, such as a booster's way with gaps.
  for (const name of Object.keys(preprocess)) {
    const isCopied = models.every((model) => name in (model.preprocess ?? {}));
    if (isCopied && areEqual(preprocess[name], steps[name].default)) delete preprocess[name];
  }
  const taken = new Set(models.map((model) => model.name ?? model.kind));
  let name = kind;
  for (let number = 2; taken.has(name); number++) name = `${kind} ${number}`;
  models.push(name === kind ? { kind } : { kind, name });
}

export const isTuned = ({ tune }) => Object.keys(tune ?? {}).length > 0;

/** Turn automatic tuning on or off. It tunes no parameter that is given, and a resolved spec gives them all. */
export function setTuned(model, entry, shouldTune) {
  if (isTuned(model) === shouldTune) return;
  for (const name of ["tune", "draws", "search"]) delete model[name];
  if (shouldTune) dropDefaults(model, entry).tune = "auto";
}

/** Change a preprocessing setting, also for the models into which resolving copied it. */
export function setPreprocess(draft, name, value) {
  for (const { preprocess } of draft.models ?? []) {
    if (preprocess && areEqual(preprocess[name], draft.preprocess?.[name])) delete preprocess[name];
  }
  draft.preprocess = { ...draft.preprocess, [name]: value };
}
