// A study being designed: its draft, the plan of that draft, and what the plan has to say.

import { Refusal, plan } from "./api.js";
import { notices } from "./findings.js";
import { copy } from "./json.js";
import { applyPatch, describePatch } from "./patch.js";
import { placeFinding, placePointer } from "./places.js";
import { toast } from "./popups.js";
import { handle, mayWrite } from "./screen.js";

export class Study {
  plan = null; // The latest that was not refused. It fills the controls while the next one is made.
  faults = [];
  isChecking = false;
  typedSpec = null; // Edits in the text of the spec that are not applied yet.
  #earlier = [];

  constructor({ dataset, rows, catalog, signal }, draft) {
    Object.assign(this, { dataset, rows, catalog, signal });
    this.#adopt(draft);
  }

  get resolved() {
    return this.plan?.spec;
  }

  /** The dataset's part of the spec: what the draft says, and else what Foldwise chose. */
  get chosen() {
    return { ...this.resolved?.datasets[0], ...this.draft.datasets[0] };
  }

  /** Give the `group` or the `order_by`. Foldwise chooses one only while it chooses the split. */
  findPlacing(role) {
    return this.draft.datasets[0][role] ?? (this.draft.splits ? null : this.resolved?.datasets[0][role]);
  }

  /** Whether the plan is that of the draft as it is now. */
  get isPlanned() {
    return Boolean(this.plan) && !this.isChecking && !this.faults.length;
  }

  /** The catalog's entry of each kind of model, for this task. */
  get kinds() {
    const { task } = this.chosen;
    return new Map(this.catalog.models.map((entry) => [entry.kind, { ...entry, ...entry.by_task[task] }]));
  }

  get needsTarget() {
    return !this.draft.datasets[0].target && this.faults.some(({ pointer }) => pointer === "/datasets/0/target");
  }

  /** Whether an entry of the catalog can be used for this target. */
  suits({ tasks }) {
    return !this.chosen.task || tasks.includes(this.chosen.task);
  }

  /** Call `change(draft, dataset)` on a copy of the draft and its first dataset, and plan the result. */
  edit(change) {
    const draft = copy(this.draft);
    change(draft, draft.datasets[0]);
    this.replace(draft);
  }

  replace(draft) {
    this.#earlier.push(this.draft);
    this.#adopt(draft);
  }

  get canUndo() {
    return this.#earlier.length > 0;
  }

  undo() {
    this.#adopt(this.#earlier.pop());
  }

  /** The findings and refusals, each with its `place`. */
  get notices() {
    if (this.faults.length) {
      const severity = this.needsTarget ? "info" : "refused";
      return this.faults.map(({ pointer, detail, suggestion }) => ({
        severity,
        message: detail,
        place: placePointer(pointer),
        fix: suggestion && [{ op: "add", path: pointer, value: suggestion }],
      }));
    }
    return (this.plan?.findings ?? []).map((finding) => ({ ...finding, place: placeFinding(finding, this.resolved) }));
  }

  /** The spec that a fix is written on: a refusal points into the draft, and a finding into the plan. */
  get #fixable() {
    return this.faults.length ? this.draft : this.resolved;
  }

  noticesAt(place) {
    const fixing = { spec: this.#fixable, label: "Fix:", apply: (fix) => this.#applyFix(fix) };
    return notices(
      place,
      this.notices.filter((notice) => notice.place === place),
      fixing,
    );
  }

  #applyFix(fix) {
    // The patch belongs to the plan that is shown, so it would undo the change that is being checked.
    if (this.isChecking) return toast("Foldwise is still checking your last change. Try again in a moment.");
    toast(`Fixed: ${describePatch(this.#fixable, fix)}.`);
    this.replace(applyPatch(this.#fixable, fix));
  }

  #adopt(draft) {
    // What Foldwise chose for one target says nothing of another.
    const [now, before, planned] = [draft, this.draft, this.resolved].map((spec) => spec?.datasets[0] ?? {});
    if (["target", "task"].some((name) => now[name] !== before[name] && now[name] !== planned[name])) {
      this.plan = null;
      this.faults = [];
    }
    this.draft = copy(draft);
    // Run sends it, so that pressing Run again after an outage cannot start the same draft twice.
    this.idempotencyKey = crypto.getRandomValues(new Uint32Array(4)).join("-");
    history.replaceState({ ...history.state, draft: JSON.stringify(draft) }, "");
    if (mayWrite && !this.isChecking) handle(() => this.#check());
  }

  /** Plan the draft, one request at a time, until the answer is about the draft as it is now. */
  async #check() {
    this.isChecking = true;
    let asked, answer;
    while (asked !== this.draft) {
      asked = this.draft;
      answer = await plan(JSON.stringify(asked), this.signal).catch((error) => {
        if (error instanceof Refusal) return error;
        throw error;
      });
    }
    this.isChecking = false;
    this.faults = answer.faults ?? [];
    if (!answer.faults) this.plan = answer;
  }
}
