// What stands over a screen: a passing message, and a question before something is deleted.

import { h, render } from "./dom.js";

const TOAST_MILLISECONDS = 8000;
const call = (listener, event) => listener(event);
let timer;

/** Show a message for a while. A problem stays until it is closed. */
export function toast(message, { isProblem = false } = {}) {
  clearTimeout(timer);
  if (!isProblem) timer = setTimeout(closeToast, TOAST_MILLISECONDS);
  const close = h("button.quiet", { onclick: closeToast, "aria-label": "Close the message" }, "×");
  render(
    document.getElementById("toast"),
    [h("div", { class: isProblem && "problem" }, h("span", message), close)],
    call,
  );
}

export function closeToast() {
  render(document.getElementById("toast"), [], call);
}

export async function confirmDeletion(name, consequence) {
  const holder = document.getElementById("dialog");
  const buttons = h("form.row.end", { method: "dialog" }, [
    h("button", { autofocus: true }, "Keep it"),
    h("button.danger", { value: "delete" }, "Delete"),
  ]);
  const question = h("h2", { id: "question" }, `Delete “${name}”?`);
  render(
    holder,
    [h("dialog.card", { "aria-labelledby": "question" }, h("div.stack", question, h("p", consequence), buttons))],
    call,
  );
  const dialog = holder.firstChild;
  dialog.showModal();
  await new Promise((resolve) => (dialog.onclose = resolve));
  render(holder, [], call);
  return dialog.returnValue === "delete";
}
