// The study as the JSON that the API takes: to see, to edit and to copy.

import { Refusal, plan } from "./api.js";
import { actionButton, card, checkbox, disclosure, note } from "./controls.js";
import { h } from "./dom.js";
import { expandShorthands } from "./draft.js";
import { notices } from "./findings.js";
import { parseExactly } from "./json.js";
import { toast } from "./popups.js";
import { designFrom } from "./study.js";

export const writeSpec = (spec) => JSON.stringify(spec, null, 2);

/** A button that copies a text area. The clipboard's own interface is missing over plain HTTP. */
export function copyButton(id) {
  const onclick = () => {
    document.getElementById(id).select();
    toast(document.execCommand("copy") ? "Copied." : "Selected. Copy it with the keyboard.");
  };
  return h("button", { onclick }, "Copy");
}

export function specSection(study) {
  let [showsDefaults, faults] = [false, []];

  function discard() {
    [study.typedSpec, faults] = [null, []];
  }

  // Only a spec that can be planned is taken, so the controls never meet one of a wrong shape.
  async function apply() {
    const text = study.typedSpec;
    try {
      await plan(text, study.signal);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      faults = error.faults.map(({ pointer, detail }) => ({ severity: "refused", where: pointer, message: detail }));
      return;
    }
    discard();
    const spec = expandShorthands(parseExactly(text));
    if (spec.datasets[0].id === study.dataset.id) study.replace(spec);
    else designFrom(spec);
  }

  function editor() {
    const isEdited = study.typedSpec != null;
    const value =
      study.typedSpec ?? writeSpec((showsDefaults && !study.faults.length && study.resolved) || study.draft);
    const oninput = ({ target }) => (study.typedSpec = target.value);
    return [
      h("textarea", {
        id: "spec-text",
        rows: 16,
        spellcheck: "false",
        "aria-label": "The spec, as JSON",
        value,
        oninput,
      }),
      notices("spec", faults),
      h("div.row", [
        isEdited && [
          actionButton("apply-spec", "Apply", "Checking…", apply, "primary"),
          h("button", { onclick: discard }, "Discard"),
        ],
        copyButton("spec-text"),
        !isEdited && checkbox("defaults", "Show every default", showsDefaults, (shows) => (showsDefaults = shows)),
      ]),
    ];
  }

  return () =>
    card("spec", "Spec", [
      note(
        "All of the above as JSON, for the API and ",
        h("code", "foldwise run"),
        ". It can say more than the controls: costs, sweeps, requirements, several datasets.",
      ),
      disclosure("spec-editor", "See, edit or copy it", editor),
    ]);
}
