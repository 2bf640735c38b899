// The first rows of the dataset, how its file was read, and the controls to read it otherwise.

import { card, disclosure, firstFew, note, table } from "./controls.js";
import { h } from "./dom.js";
import { writeSetting } from "./json.js";
import { mayWrite } from "./screen.js";
import { heldUpload, readingForm } from "./upload.js";
import { grouped, prose } from "./words.js";

const COLUMNS_AT_ONCE = 40;

export function dataSection(study) {
  const { dataset, rows } = study;
  const held = heldUpload(dataset.id);
  const options = { ...held?.options };
  let first = 0;

  function preview() {
    const columns = dataset.columns.slice(first, first + COLUMNS_AT_ONCE);
    const classes = ({ name, type }) => `${type} ${name === study.chosen.target ? "target" : ""}`;
    const headings = columns.map((column) => h("th", { class: classes(column), title: column.name }, column.name));
    const cells = (row) =>
      columns.map((column) => h("td", { class: classes(column) }, writeValue(row[column.name], column)));
    const lines = rows.map((row) => h("tr", cells(row)));
    return h("div.preview", table("The first rows", headings, lines));
  }

  const notes = () => firstFew("more-notes", dataset.notes, 3, (text) => note(prose(text)));
  const reading = () => readingForm({ file: held?.file, options, earlier: { dataset, draft: study.draft } });
  return () =>
    card("data", "Data", [
      preview(),
      columnPager(first, COLUMNS_AT_ONCE, dataset.columns.length, (start) => (first = start)),
      dataset.notes.length > 0 && h("div.reading-notes", notes()),
      mayWrite && !dataset.builtin && disclosure("reading", "Read it another way, or replace the file", reading),
    ]);
}

function writeValue(value, { type }) {
  if (value == null) return h("span.gap", "gap");
  return type === "date" ? value.replace(/T00:00:00$/, "") : writeSetting(value);
}

/** Buttons to move through `total` columns, `size` at a time. */
export function columnPager(first, size, total, choose) {
  const last = Math.min(first + size, total);
  return (
    total > size &&
    h("div.row.end", [
      note(`Columns ${grouped(first + 1)} to ${grouped(last)} of ${grouped(total)}`),
      h("button.slim.previous", { disabled: first === 0, onclick: () => choose(first - size) }, "Previous"),
      h("button.slim.next", { disabled: last === total, onclick: () => choose(last) }, "Next"),
    ])
  );
}
