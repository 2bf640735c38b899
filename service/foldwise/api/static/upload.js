// Choosing a file, sending it, and reading it in another way.

import { Outage, Refusal, address, datasetPath, upload, write } from "./api.js";
import { card, checkbox, field, note, option, select } from "./controls.js";
import { h } from "./dom.js";
import { carryOver, hasColumnsOf } from "./draft.js";
import { notice } from "./findings.js";
import { toast } from "./popups.js";
import { go, handle, redraw } from "./screen.js";

// The upload's options: each has a label, and its choices or an example.
const READING = {
  header: { label: "The first row", choices: { true: "names the columns", false: "is data" } },
  delimiter: {
    label: "Columns are divided by",
    choices: { comma: "commas", semicolon: "semicolons", tab: "tabs", bar: "bars", space: "spaces" },
  },
  decimal: { label: "Decimal mark", choices: { ".": "point, as in 1.5", ",": "comma, as in 1,5" } },
  day_first: { label: "01/02/2024 is", choices: { true: "1 February", false: "January 2" } },
  skip_rows: { label: "Rows above the table", example: "2" },
  encoding: { label: "Encoding", example: "cp1252" },
  sheet: { label: "Sheet of a workbook", example: "2, or its name" },
  member: { label: "File in a zip", example: "train.csv" },
};

// The latest file, with its options and the id that it got. The service keeps only the table that it read.
let held = null;

/** Send a file. `earlier` is the study that it takes over: its `dataset` and its `draft`. */
export function startUpload(file, { options = {}, earlier } = {}) {
  const replaces = file === held?.file ? (held.id ?? held.replaces) : null;
  held = { file, options: { ...options }, earlier, replaces, isDue: true };
  go("?upload", { replace: Boolean(replaces) || location.search === "?upload" });
}

export const heldUpload = (id) => (held?.id === id ? held : null);

export function fileButton(id, label, choose, kind) {
  const onchange = ({ target }) => {
    const [file] = target.files;
    // Else choosing the same file again, after editing it, would be no change.
    target.value = "";
    return file && choose(file);
  };
  return h("label.button", { class: kind }, label, h("input.unseen", { id, type: "file", onchange }));
}

export function dropZone() {
  const ondragover = ({ currentTarget }) => (currentTarget.dataset.over = "");
  const ondragleave = ({ currentTarget }) => delete currentTarget.dataset.over;
  const ondrop = (event) => {
    ondragleave(event);
    if (event.dataTransfer.files.length) startUpload(event.dataTransfer.files[0]);
  };
  return h("div.drop", { ondragover, ondragleave, ondrop }, [
    fileButton("file", "Choose a file", startUpload, "primary large"),
    h("p", "or drop it here"),
    note("CSV, Excel, ARFF, Parquet, JSON, SPSS, Stata and more"),
  ]);
}

function readingField(name, options, problem) {
  const { label, choices, example } = READING[name];
  const choose = (value) => (options[name] = value);
  const oninput = ({ target }) => choose(target.value);
  const known = Object.entries(choices ?? {}).map(([value, text]) => option(value, text));
  const control = choices
    ? select(name, options[name], [option("", "Detect"), known], choose)
    : h("input", { name, value: options[name], placeholder: `such as ${example}`, oninput });
  // A refusal names the option that would settle it, as in "sheet=2".
  const isAsked = problem.includes(`${name}=`);
  return h("div", { class: isAsked && "asked" }, field(label, control, isAsked && `This is the option ${name}.`));
}

/** The controls for the options, which they change in place, and the button that reads `file` with them. */
export function readingForm({ file, options, earlier }, problem = "") {
  const fields = Object.keys(READING).map((name) => readingField(name, options, problem));
  const send = (chosen) => startUpload(chosen, { options, earlier });
  const hint = "No repairs of gap codes such as -999, of units or of letter case.";
  return [
    h("div.fields", fields),
    checkbox(
      "as_written",
      "Keep values as they are written",
      options.as_written,
      (is) => (options.as_written = is),
      hint,
    ),
    h("div.row", [
      file && h("button.primary", { id: "read-again", onclick: () => send(file) }, "Read it again"),
      fileButton("file-again", file ? "Choose another file" : "Choose the file and read it", send, !file && "primary"),
      !file && note("Foldwise keeps the table and not the file, so it needs the file once more."),
    ]),
  ];
}

export function openUpload(_, signal) {
  const own = held;
  if (!own?.isDue) return () => h("div.small.stack", h("h1", "Upload a file"), dropZone());
  own.isDue = false;
  let [sent, problem] = [0, null];

  handle(async () => {
    const onProgress = (share) => redraw((sent = share));
    try {
      await finish(own, await upload(own.file, own.options, { signal, onProgress }));
    } catch (error) {
      if (!(error instanceof Refusal || error instanceof Outage)) throw error;
      problem = error instanceof Refusal ? error.message : "The file was not sent.";
    }
  });

  const progress = () =>
    card("sending", sent < 1 ? "Sending the file…" : "Reading the file…", [
      h("progress", { value: sent < 1 ? sent : null, "aria-labelledby": "sending-title" }),
      h("div.row", h("a.button", { href: "./" }, "Cancel")),
    ]);
  const failure = () =>
    card(
      "unread",
      "The file was not read",
      notice({ severity: "refused", message: problem }),
      readingForm(own, problem),
    );
  return () => h("div.stack.wide", h("h1", own.file.name), problem ? failure() : progress());
}

async function finish(own, dataset) {
  own.id = dataset.id;
  const state = own.earlier && { draft: JSON.stringify(carryOver(own.earlier, dataset)) };
  go(address("./", { dataset: dataset.id }), { state, replace: true });
  if (own.earlier?.draft.datasets[0].target && !hasColumnsOf(dataset, own.earlier.dataset)) {
    const kept = carryOver(own.earlier, dataset).datasets[0].target ? "your target and " : "";
    toast(`The columns have changed, so only ${kept}the columns that you left out were kept.`);
  }
  if (!own.replaces) return;
  // The misread table is of no more use, unless an experiment has it.
  await write("DELETE", datasetPath(own.replaces)).catch((error) => {
    if (!(error instanceof Refusal)) throw error;
  });
}
