// The models to compare, their tuning and their settings. The kinds and their parameters come from the catalog.

import { card, checkbox, disclosure, field, note, settingField } from "./controls.js";
import { h } from "./dom.js";
import { addModel, isTuned, nameModels, setPreprocess, setTuned } from "./draft.js";
import { capitalised } from "./words.js";

const STEP_LABELS = {
  impute: "Fill gaps with",
  scale: "Scale numbers",
  encode: "Encode categories",
  resample: "Balance the classes",
  select: "Keep only the best columns",
  pca: "Principal components",
};

export function modelsSection(study) {
  const edit = (change) => study.edit((draft) => change(nameModels(draft, study.resolved, study.kinds), draft));
  let opened = null; // The position of the model whose settings are shown.

  function modelRow(model, position, models) {
    const entry = study.kinds.get(model.kind);
    const name = model.name ?? model.kind;
    const tune = (shouldTune) => edit((list) => setTuned(list[position], entry, shouldTune));
    const toggle = () => (opened = opened === position ? null : position);
    const remove = (event) => {
      // The second click of a double click would land on the next model.
      if (event.detail > 1) return;
      opened = null;
      edit((list) => list.splice(position, 1));
    };
    const settingsButton = {
      onclick: toggle,
      "aria-expanded": String(opened === position),
      "aria-label": `Settings of ${name}`,
    };
    const removeButton = { onclick: remove, disabled: models.length === 1, "aria-label": `Remove ${name}` };
    return h("li.stack", { key: `${position}:${model.kind}`, "data-model": name }, [
      h("div.model", [
        h(
          "p",
          h("b", entry?.title ?? model.kind),
          " ",
          h("span.note", name, Object.keys(model.sweep ?? {}).length > 0 && ", a sweep"),
        ),
        entry?.tunable && checkbox("tune", ["Tune", h("span.unseen", ` ${name}`)], isTuned(model), tune),
        h("button.quiet.settings", settingsButton, "Settings"),
        h("button.quiet.remove", removeButton, "×"),
      ]),
      opened === position && modelSettings(study, model, position, (change) => edit((list) => change(list[position]))),
      study.noticesAt(`model-${position}`),
    ]);
  }

  function tuneAll(models) {
    const { kinds } = study;
    const tunable = (list) => list.filter(({ kind }) => kinds.get(kind)?.tunable);
    const choose = (shouldTune) =>
      edit((list) => tunable(list).forEach((model) => setTuned(model, kinds.get(model.kind), shouldTune)));
    const hint = "Searches for good settings inside each training part. It takes longer.";
    return (
      tunable(models).length > 0 && checkbox("tune-all", "Tune them all", tunable(models).every(isTuned), choose, hint)
    );
  }

  function adders() {
    // A kind with no estimator needs answers from elsewhere, which only the spec can name.
    const entries = study.catalog.models.filter((entry) => entry.estimator && study.suits(entry));
    const add = (kind) => edit((_, draft) => addModel(draft, kind, study.catalog.preprocess));
    const chips = entries.map(({ kind, title }) =>
      h("button.chip", { "data-kind": kind, onclick: () => add(kind) }, `+ ${title}`),
    );
    return h("div.row", chips);
  }

  return () => {
    const models = study.draft.models ?? study.resolved?.models ?? [];
    return card("models", "Models", [
      models.length
        ? h("ul.items.models", models.map(modelRow))
        : note("Foldwise chooses them once it can plan the experiment."),
      tuneAll(models),
      study.noticesAt("models"),
      h("div.folded", [
        disclosure("add-model", "Add a model", adders),
        disclosure("preprocess", "Preprocessing", () => preprocessing(study)),
      ]),
    ]);
  };
}

function modelSettings(study, model, position, edit) {
  const planned = study.resolved?.models[position]?.kind === model.kind ? study.resolved.models[position] : {};
  const varied = { ...planned.tune, ...planned.sweep };
  const fields = Object.entries(study.kinds.get(model.kind)?.params ?? {}).map(([name, entry]) => {
    const tried = h("input", { disabled: true, value: JSON.stringify(varied[name]) });
    if (name in varied) return field(name, tried, "These values are tried.");
    const value = { [name]: entry.default, ...planned.params, ...model.params }[name];
    return settingField(name, entry, value, (chosen) =>
      edit((own) => (own.params = { ...own.params, [name]: chosen })),
    );
  });
  const rename = ({ target }) => edit((own) => (own.name = target.value.trim() || undefined));
  return h(
    "div.fields.inset",
    field("Name", h("input", { name: "model-name", value: model.name ?? model.kind, onchange: rename })),
    fields,
  );
}

function preprocessing(study) {
  const fields = Object.entries(study.catalog.preprocess)
    .filter(([, entry]) => study.suits(entry))
    .map(([name, entry]) => {
      const value = { [name]: entry.default, ...study.resolved?.preprocess, ...study.draft.preprocess }[name];
      const choose = (chosen) => study.edit((draft) => setPreprocess(draft, name, chosen));
      return settingField(name, entry, value, choose, STEP_LABELS[name] ?? capitalised(name));
    });
  return [
    note("Each step is fitted on the training rows of a fold, and never on its test rows."),
    h("div.fields", fields),
  ];
}
