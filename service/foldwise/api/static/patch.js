// A finding's `fix`: a JSON Patch (RFC 6902) on the resolved spec, with the operations that Foldwise writes.

import { copy, writeSetting } from "./json.js";
import { spaced } from "./words.js";

const LONGEST_VALUE = 60;
const MOST_CHANGES = 3;

export function splitPointer(pointer) {
  return pointer
    .split("/")
    .slice(1)
    .map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
}

const find = (spec, keys) => keys.reduce((part, key) => part?.[key], spec);

export function applyPatch(spec, patch) {
  const patched = copy(spec);
  for (const { op, path, value } of copy(patch)) {
    const keys = splitPointer(path);
    const [last, parent] = [keys.pop(), find(patched, keys)];
    const added = op === "remove" ? [] : [value];
    if (Array.isArray(parent)) parent.splice(last === "-" ? parent.length : last, op === "add" ? 0 : 1, ...added);
    else if (op === "remove") delete parent[last];
    // A column may be named __proto__, which an assignment would not store.
    else Object.defineProperty(parent, last, { value, enumerable: true, writable: true, configurable: true });
  }
  return patched;
}

/** Say what a patch changes, such as "add price to exclude". */
export function describePatch(spec, patch) {
  // All else in a change of task follows from it.
  const told = patch[0]?.path.endsWith("/task") ? patch.slice(0, 1) : patch;
  const changes = [...new Set(told.map((operation) => describeOperation(spec, operation)))];
  const more = changes.length > MOST_CHANGES ? `; and ${changes.length - MOST_CHANGES} more` : "";
  return changes.slice(0, MOST_CHANGES).join("; ") + more;
}

function describeOperation(spec, { op, path, value }) {
  const keys = splitPointer(path);
  const isInList = Array.isArray(find(spec, keys.slice(0, -1)));
  const name = spaced(keys.at(isInList ? -2 : -1));
  if (op === "remove") return isInList ? `take ${describeValue(find(spec, keys))} out of ${name}` : `clear ${name}`;
  if (isInList && op === "add")
    return name === "exclude" ? `leave out ${describeValue(value)}` : `add ${describeValue(value)} to ${name}`;
  return `set ${name} to ${describeValue(value)}`;
}

function describeValue(value) {
  if (value?.before_last) return `the start of ${value.column}`;
  const text = value?.copies
    ? `rows with ${value.text ? "an equal text" : "equal features"}`
    : writeSetting(value?.name ?? value?.kind ?? value?.column ?? value);
  return text.length > LONGEST_VALUE ? `${text.slice(0, LONGEST_VALUE)}…` : text;
}
