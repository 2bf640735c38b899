// A separate file to test on: a new upload, or an earlier one.

import { Refusal, datasetPath, read, upload } from "./api.js";
import { close, disclosure, loading } from "./controls.js";
import { listUploads, uploadItem } from "./datasets.js";
import { h } from "./dom.js";
import { notice } from "./findings.js";
import { fileButton } from "./upload.js";
import { watch } from "./watch.js";
import { counted } from "./words.js";

export function testFileControl(study) {
  const { signal } = study;
  let uploads, described, problem, isSending;

  function choose(id) {
    close("test-file");
    study.edit((draft, dataset) => {
      dataset.test = id && { id };
      delete draft.splits;
    });
  }

  async function send(file) {
    [isSending, problem] = [true, null];
    try {
      choose((await upload(file, {}, { signal })).id);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      problem = `${error.message} To read it another way, upload it under Datasets first.`;
    } finally {
      isSending = false;
    }
  }

  function picker() {
    uploads ??= listUploads(signal, { limit: 5 });
    const item = (dataset) =>
      dataset.id !== study.dataset.id &&
      uploadItem(dataset, h("b", dataset.name), h("button.slim", { onclick: () => choose(dataset.id) }, "Test on it"));
    return [
      h(
        "div.row.filters",
        fileButton("test-upload", "Upload a test file", send),
        uploads.searchBox("or find an earlier upload"),
      ),
      isSending && loading("Reading the file…"),
      problem && notice({ severity: "refused", message: problem }),
      uploads.view(item, "There is no other upload."),
    ];
  }

  return () => {
    const id = study.draft.datasets[0].test?.id;
    if (!id) return disclosure("test-file", "Test on a separate file", picker);
    if (described?.id !== id) described = { id, dataset: watch(signal, () => read(datasetPath(id), { signal })) };
    const { value } = described.dataset;
    return h("p.row", { id: "test-chosen" }, [
      h("span", "Test file: ", h("b", value?.name ?? id), value && ` (${counted(value.rows, "row")})`),
      h("button.slim", { onclick: () => choose(undefined) }, "Remove"),
    ]);
  };
}
