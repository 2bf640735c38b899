// JavaScript has one kind of number, but to scikit-learn `max_features` 1 is one feature and 1.0 is all of them.
// So a spec is parsed with such numbers kept as they were written, and JSON.stringify writes them back.

export function parseExactly(text) {
  return JSON.parse(text, (_, value, { source }) =>
    Number.isInteger(value) && source !== String(value) ? JSON.rawJSON(source) : value,
  );
}

export const copy = (value) => parseExactly(JSON.stringify(value));
export const areEqual = (one, other) => JSON.stringify(one) === JSON.stringify(other);

/** Write a setting as someone would type it: text without its quotes, and all else as JSON. */
export const writeSetting = (value) => (typeof value === "string" ? value : (JSON.stringify(value) ?? ""));

/** Read what `writeSetting` wrote. An empty field gives undefined, which leaves the setting out. */
export function readSetting(text) {
  try {
    return parseExactly(text.trim().replace(/^\./, "0."));
  } catch {
    return text.trim() || undefined;
  }
}
