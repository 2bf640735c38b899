// The first rows of the dataset, how its file was read, and the controls to read it otherwise.

import { datasetPath, read } from "./api.js";
import { card, disclosure, firstFew, loading, note, table } from "./controls.js";
import { h } from "./dom.js";
import { writeSetting } from "./json.js";
import { mayWrite } from "./screen.js";
import { heldUpload, readingForm } from "./upload.js";
import { watch } from "./watch.js";
import { grouped, prose } from "./words.js";

const ROWS = 5;
const COLUMNS_AT_ONCE = 40;

export function dataSection(study) {
  const { dataset, signal } = study;
  const rows = watch(signal, () => read(`${datasetPath(dataset.id)}/rows?limit=${ROWS}`, { signal, exactly: true }));
  const held = heldUpload(dataset.id);
  const options = { ...held?.options };
  let first = 0;

  function preview({ items }) {
    const columns = dataset.columns.slice(first, first + COLUMNS_AT_ONCE);
    const classes = ({ name, type }) => `${type} ${name === study.chosen.target ? "target" : ""}`;
    const headings = columns.map((column) => h("th", { class: classes(column), title: column.name }, column.name));
    const cell = (value) => (value == null ? h("span.gap", "gap") : writeSetting(value).replace(/T00:00:00$/, ""));
    const lines = items.map((row) =>
      h(
        "tr",
        columns.map((column) => h("td", { class: classes(column) }, cell(row[column.name]))),
      ),
    );
    return [
      table("The first rows", headings, lines),
      columnPager(first, COLUMNS_AT_ONCE, dataset.columns.length, (start) => (first = start)),
    ];
  }

  const reading = () => readingForm(held?.file, options, { dataset, draft: study.draft });
  return () =>
    card("data", "Data", [
      h("div.preview.stack", rows.value ? preview(rows.value) : rows.refusal ? note(rows.refusal.message) : loading()),
      dataset.notes.length > 0 &&
        h(
          "div.reading-notes",
          firstFew("more-notes", dataset.notes, 3, (text) => note(prose(text))),
        ),
      mayWrite && !dataset.builtin && disclosure("reading", "Read it another way, or replace the file", reading),
    ]);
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
