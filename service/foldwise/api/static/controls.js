// The controls and frames that screens are made of. A control calls `choose` with its new value.

import { h } from "./dom.js";
import { areEqual, readSetting, writeSetting } from "./json.js";
import { prose } from "./words.js";

const pressed = new Set(); // The ids of the buttons whose action is under way.
const opened = new Set(); // The ids of the disclosures that are open.
addEventListener("popstate", () => opened.clear());

export const tag = (kind, text = kind) => h("span.tag", { class: kind }, text);
export const note = (...text) => h("p.note", text);
export const loading = (text = "Loading…") => h("p.note.loading", { role: "status" }, text);
export const option = (value, label = value) => h("option", { value }, label);

export function card(id, title, ...content) {
  const heading = h("h2", { id: `${id}-title` }, title);
  return h("section.card.stack", { id, tabindex: -1, "aria-labelledby": `${id}-title` }, heading, content);
}

/** A table that scrolls sideways by itself, also by keyboard. */
export function table(label, headings, rows) {
  const head = h(
    "thead",
    h(
      "tr",
      headings.map((heading) => (heading.tag === "th" ? heading : h("th", heading))),
    ),
  );
  return h("div.scroller", { role: "region", "aria-label": label, tabindex: 0 }, h("table", head, h("tbody", rows)));
}

export function field(label, control, hint) {
  return h("label.field", h("span", label), control, hint && h("small", hint));
}

export function select(name, value, options, choose) {
  return h("select", { name, value, onchange: ({ target }) => choose(target.value) }, options);
}

export function checkbox(name, label, checked, choose, hint) {
  const box = h("input", { type: "checkbox", name, checked, onchange: ({ target }) => choose(target.checked) });
  return h("label.check", box, h("span", label, hint && h("small", hint)));
}

export function searchBox(label, value, choose) {
  const oninput = ({ target }) => choose(target.value);
  return h("input", { type: "search", placeholder: label, "aria-label": label, maxlength: 200, value, oninput });
}

/** A field for one setting, as the catalog describes it: a list if it has `choices`, and else a line to type in. */
export function settingField(name, { allowed, choices, default: usual }, value, choose, label = name) {
  if (!choices) {
    const onchange = ({ target }) => choose(readSetting(target.value));
    const text = value === null && usual === null ? "" : writeSetting(value);
    const placeholder = usual === null && "none";
    return field(label, h("input", { name, value: text, placeholder, spellcheck: "false", onchange }), allowed);
  }
  const options = choices.map((choice, position) => option(position, choice === null ? "none" : writeSetting(choice)));
  const chosen = choices.findIndex((choice) => areEqual(choice, value));
  return field(
    label,
    select(name, chosen, options, (position) => choose(choices[position])),
  );
}

/** A button that is pressed once: until `act` has ended, it says `busyLabel` and ignores presses. */
export function actionButton(id, label, busyLabel, act, kind) {
  const isBusy = pressed.has(id);
  async function onclick() {
    if (pressed.has(id)) return;
    pressed.add(id);
    try {
      await act();
    } finally {
      pressed.delete(id);
    }
  }
  // Unlike `disabled`, this leaves it the keyboard's focus.
  return h("button", { id, key: id, class: kind, "aria-disabled": isBusy, onclick }, isBusy ? busyLabel : label);
}

/** A part that stays out of the way until it is opened. `content` is called only then. */
export function disclosure(id, summary, content) {
  const isOpen = opened.has(id);
  const onclick = (event) => {
    event.preventDefault();
    if (!opened.delete(id)) opened.add(id);
  };
  return h(
    "details",
    { id, key: id, open: isOpen },
    h("summary", { onclick }, summary),
    isOpen && h("div.stack", content()),
  );
}

export const close = (id) => opened.delete(id);

/** Show the first few items of a list, and the others on request. */
export function firstFew(id, items, count, view) {
  const shown = items.length > count + 1 ? count : items.length;
  const rest = () => items.slice(shown).map(view);
  return [
    items.slice(0, shown).map(view),
    shown < items.length && disclosure(id, `${items.length - shown} more`, rest),
  ];
}

/** Show a screen's view of a watched answer, or why there is none. */
export function whenLoaded({ value, refusal }, what, view) {
  if (value) return view(value);
  if (!refusal) return loading();
  const isGone = refusal.status === 404;
  return h("div.card.small.stack", { id: "refused" }, [
    h("h1", isGone ? `There is no such ${what}` : `The ${what} cannot be shown`),
    h("p", isGone ? "It may have been deleted, or the address may be mistyped." : prose(refusal.message)),
    h("a.button", { href: "./" }, "Go to the experiments"),
  ]);
}
