// What the study will do, how many findings it has, and the button that runs it.

import { address, write } from "./api.js";
import { actionButton, field, tag } from "./controls.js";
import { h } from "./dom.js";
import { newDraft } from "./draft.js";
import { SEVERITIES } from "./findings.js";
import { toast } from "./popups.js";
import { go } from "./screen.js";
import { counted, grouped } from "./words.js";

const NOUNS = { refused: "problem", critical: "critical finding", warning: "warning", info: "note" };

export function planPanel(study) {
  const rename = ({ target }) => study.edit((draft) => (draft.name = target.value.trim() || undefined));
  const isBlocked = study.faults.length > 0 && !study.isChecking;
  return h("aside.card.stack", { id: "plan", tabindex: -1, "aria-label": "The plan" }, [
    h("h2", "The plan"),
    study.plan && !study.faults.length && summary(study),
    study.noticesAt("plan"),
    field("Name (optional)", h("input", { name: "name", maxlength: 200, value: study.draft.name, onchange: rename })),
    h("div.row", [
      h("button.slim", { id: "undo", disabled: !study.canUndo, onclick: () => study.undo() }, "Undo"),
      h("button.slim", { id: "reset", onclick: () => study.replace(newDraft(study.dataset.id)) }, "Start over"),
    ]),
    h("div.launch", [
      h("div.row", { id: "plan-status", role: "status" }, status(study)),
      actionButton("run", "Run", "Starting…", () => run(study), isBlocked ? "large" : "primary large"),
    ]),
  ]);
}

function summary({ plan: { spec, fits } }) {
  const [{ target, features, group, order_by: order }] = spec.datasets;
  const lines = {
    Predict: target,
    From: counted(features?.length ?? 0, "column"),
    Split: spec.splits.map(({ name }) => name).join(", "),
    Group: group && (group.column ?? "equal rows"),
    Order: order,
    Models: `${spec.models.length}${spec.baseline ? " and a baseline" : ""}`,
    Metric: spec.metric,
    Fits: grouped(fits),
  };
  return h(
    "dl",
    Object.entries(lines).map(([term, value]) => value && [h("dt", term), h("dd", value)]),
  );
}

function status(study) {
  if (study.isChecking) return h("span.note.loading", "Checking…");
  if (study.needsTarget) return h("button.quiet", { onclick: () => reveal("[name=target]") }, "Choose a target first");
  const counts = SEVERITIES.map((severity) => {
    const count = study.notices.filter((notice) => notice.severity === severity).length;
    const onclick = () => reveal(`.notice.${severity}`);
    return count > 0 && h("button.bare", { onclick }, tag(severity, counted(count, NOUNS[severity])));
  });
  const isCalm = study.notices.every(({ severity }) => severity === "info");
  return [isCalm && tag("succeeded", "Ready"), counts];
}

function reveal(selector) {
  const element = document.querySelector(selector);
  element?.focus({ preventScroll: true });
  element?.scrollIntoView({ block: "center" });
}

async function run(study) {
  if (study.typedSpec != null) {
    reveal("#spec");
    return toast("Apply or discard your edits to the spec first.");
  }
  if (study.faults.length && !study.isChecking) return reveal(study.needsTarget ? "[name=target]" : ".notice.refused");
  const headers = { "Idempotency-Key": study.idempotencyKey };
  const against = history.state.parent;
  const { id } = await write("POST", "v1/experiments", { body: JSON.stringify(study.draft), headers });
  if (!study.signal.aborted) go(address("./", { experiment: id, against }));
}
