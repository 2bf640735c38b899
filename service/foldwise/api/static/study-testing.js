// Which rows the models are tested on: the splits, the group, the time order and a test file.

import { columnPicker } from "./column-picker.js";
import { card, checkbox, field, note, option, select, settingField } from "./controls.js";
import { h } from "./dom.js";
import { nameSplits, setRole } from "./draft.js";
import { testFileControl } from "./study-test-file.js";
import { automatic, capitalised, counted, prose, span } from "./words.js";

// No column has this name, since an upload's names hold no NUL.
const COPIES = "\0";
const LAST_SETTINGS = ["repeats", "seed", "stratify"];
const SPLIT_NAMES = { kfold: "Cross-validation (kfold)", test_set: "The test file", auto: "By size (auto)" };

export function testingSection(study) {
  const testFile = testFileControl(study);
  return () =>
    card("testing", "How to test", [
      (study.draft.splits ?? study.resolved?.splits ?? [{}]).map((...split) => splitControl(study, ...split)),
      study.noticesAt("splits"),
      h("div.fields", groupField(study), orderField(study)),
      study.noticesAt("group"),
      study.noticesAt("order_by"),
      testFile(),
      study.noticesAt("test"),
    ]);
}

function groupField(study) {
  const group = study.findPlacing("group");
  const choose = (value) =>
    study.edit((draft, dataset) => {
      // Else Foldwise would choose its group again.
      if (!value && !dataset.group) nameSplits(draft, study.resolved);
      setRole(draft, "group", value, value && (value === COPIES ? { copies: true } : { column: value }));
    });
  const others = { "": "None", [COPIES]: `Rows with ${group?.text ? `the same “${group.text}”` : "equal features"}` };
  const control = columnPicker(study.dataset, "group", group?.copies ? COPIES : group?.column, others, choose);
  const hint = group?.before_last
    ? `By the part before the last “${group.before_last}”.`
    : "Rows of one patient, customer or site are never on both sides.";
  return field("Keep together (group)", control, hint);
}

function orderField(study) {
  const choose = (name) =>
    study.edit((draft, dataset) => {
      // The split follows the order. Without a named one, Foldwise would choose its order again.
      draft.splits = !name && !dataset.order_by ? [{ kind: "kfold" }] : undefined;
      setRole(draft, "order_by", name);
    });
  const control = columnPicker(study.dataset, "order_by", study.findPlacing("order_by"), { "": "None" }, choose);
  return field("Time order", control, "Models learn from the past and are tested on what follows.");
}

function splitControl(study, split, position, splits) {
  const { catalog, draft } = study;
  const entry = catalog.splits.find(({ kind }) => kind === split.kind);
  const edit = (change) =>
    study.edit((own) => {
      nameSplits(own, study.resolved);
      change((own.splits ??= []));
    });
  function choose(kind) {
    if (kind) edit((list) => (list[position] = kind === split.kind ? list[position] : { kind }));
    else if (splits.length > 1) edit((list) => list.splice(position, 1));
    else study.edit((own) => delete own.splits);
  }
  const label = (kind) => SPLIT_NAMES[kind] ?? capitalised(kind);
  const unnamed = splits.length > 1 ? "Remove this split" : automatic(!draft.splits && entry && label(entry.kind));
  const options = [option("", unnamed), catalog.splits.map(({ kind }) => option(kind, label(kind)))];
  const settings = Object.entries(entry?.defaults ?? {})
    .toSorted(([one], [other]) => LAST_SETTINGS.indexOf(one) - LAST_SETTINGS.indexOf(other))
    .map(([name, usual]) =>
      splitSetting(study, name, split[name] ?? usual ?? undefined, (value) =>
        edit((list) => (list[position][name] = value)),
      ),
    );
  return [
    h("div.split", field("Split", select("split", draft.splits ? split.kind : "", options, choose)), settings),
    entry && note(prose(entry.description), " ", describeFolds(study, position)),
  ];
}

function splitSetting(study, name, value, choose) {
  if (typeof value === "boolean") return checkbox(name, capitalised(name), value, choose);
  if (name === "column") return field("Column", columnPicker(study.dataset, name, value, { "": "Choose…" }, choose));
  return settingField(name, {}, value, choose, capitalised(name));
}

function describeFolds(study, position) {
  const sizes = !study.faults.length && study.plan?.folds[position];
  if (!sizes) return null;
  const { folds, n_train: train, n_test: test } = sizes;
  return `${counted(folds, "fold")}, with ${span(train)} rows to learn from and ${span(test)} to test on.`;
}
