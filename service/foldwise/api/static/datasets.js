// The uploads: find one, tell it from its namesakes, and delete it.

import { address, datasetPath, read, write } from "./api.js";
import { actionButton, card, note } from "./controls.js";
import { h } from "./dom.js";
import { Listing } from "./listing.js";
import { confirmDeletion, toast } from "./popups.js";
import { mayWrite, remember } from "./screen.js";
import { fileButton, startUpload } from "./upload.js";
import { counted, time } from "./words.js";

export function listUploads(signal, query, options) {
  return new Listing(signal, "v1/datasets", { brief: true, builtin: false, limit: 20, ...query }, options);
}

/** One upload in a list, under `title` and beside `actions`. */
export function uploadItem(dataset, title, ...actions) {
  const { id, rows, column_count: columns, first_columns: names } = dataset;
  return h("li.with-actions", { key: id, "data-id": id }, [
    h("div", [
      title,
      note(
        `${counted(rows, "row")} × ${counted(columns, "column")} · `,
        time(dataset.created_at),
        " · contents ",
        h("code", dataset.sha256.slice(0, 7)),
      ),
      h("p.note.clipped", names.join(", "), columns > names.length && ", …"),
    ]),
    h("div.row.end", actions),
  ]);
}

export function openDatasets(query, signal) {
  const listing = listUploads(
    signal,
    { search: query.get("search"), cursor: query.get("cursor") },
    { onChange: remember },
  );

  async function remove({ id, name }) {
    const { items: users } = await read(address("v1/overviews", { dataset: id, limit: 1 }), { signal });
    if (users.length) return toast(`“${name}” is in use. Delete what is under “Its experiments” first.`);
    if (!(await confirmDeletion(name, "Foldwise's copy of the table is deleted for good. Your own file stays.")))
      return;
    await write("DELETE", datasetPath(id));
    toast(`Deleted “${name}”.`);
    await listing.page.refresh();
  }

  const item = (dataset) =>
    uploadItem(
      dataset,
      h("a.title", { href: address("./", { dataset: dataset.id }) }, dataset.name),
      h("a.button.slim", { href: address("./", { using: dataset.id }) }, "Its experiments"),
      mayWrite && actionButton(`delete-${dataset.id}`, "Delete", "Delete", () => remove(dataset), "slim"),
    );

  return () =>
    h("div.stack.wide", [
      h("div.heading", h("h1", "Datasets"), mayWrite && fileButton("file", "Upload a file", startUpload, "primary")),
      card(
        "uploads",
        "Uploads",
        h("div.row.filters", listing.searchBox("Search by name")),
        listing.view(item, "Files that you upload will be listed here."),
      ),
    ]);
}
