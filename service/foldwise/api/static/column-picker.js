// Choosing one column: from a list, or by typing where there are too many to scroll through or to draw quickly.

import { option, select } from "./controls.js";
import { h } from "./dom.js";

const MOST_LISTED = 300;
const MOST_SUGGESTED = 50;
let typed = "";

/** `others` has the labels of the choices that are no column, by their values. The first is "", for none. */
export function columnPicker({ columns }, name, value, others, choose) {
  const choices = [...Object.entries(others), ...columns.map((column) => [column.name, column.name])];
  if (columns.length <= MOST_LISTED) {
    const options = choices.map((choice) => option(...choice));
    return select(name, value, options, choose);
  }
  const labels = choices.slice(1).map(([, label]) => label);
  const matches = labels.filter((label) => label.toLowerCase().includes(typed)).slice(0, MOST_SUGGESTED);
  const input = h("input", {
    name,
    list: `${name}-suggestions`,
    value: value ? (choices.find(([each]) => each === value)?.[1] ?? value) : "",
    placeholder: "Type a column's name",
    autocomplete: "off",
    onfocus: () => (typed = ""),
    oninput: ({ target }) => (typed = target.value.toLowerCase()),
    // A name that is no column goes into the spec too, whose refusal suggests the nearest one.
    onchange: ({ target }) => choose(choices.findLast(([, label]) => label === target.value)?.[0] ?? target.value),
  });
  const suggestions = matches.map((label) => option(label));
  return [input, h("datalist", { id: `${name}-suggestions` }, suggestions)];
}
