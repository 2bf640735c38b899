// How numbers, times and the API's messages are written.

import { h } from "./dom.js";

const WHOLE = new Intl.NumberFormat("en");
const DECIMALS = new Intl.NumberFormat("en", { minimumFractionDigits: 3, maximumFractionDigits: 3 });
const SIGNIFICANT = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const LARGE = new Intl.NumberFormat("en", {
  minimumSignificantDigits: 4,
  maximumFractionDigits: 0,
  maximumSignificantDigits: 4,
  roundingPriority: "morePrecision",
});
const TIME = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export const grouped = WHOLE.format;
export const counted = (count, noun, plural = `${noun}s`) => `${grouped(count)} ${count === 1 ? noun : plural}`;
export const spaced = (name) => name.replaceAll("_", " ");
export const capitalised = (name) => name[0].toUpperCase() + spaced(name.slice(1));
export const time = (text) => h("time", { datetime: text }, TIME.format(new Date(text)));
export const automatic = (choice) => (choice ? `Automatic: ${choice}` : "Automatic");
export const span = ({ min, max }) => (min === max ? grouped(min) : `${grouped(min)} to ${grouped(max)}`);

/** Write a score with three decimals, unless it is in units that make it very large or very small. */
export function score(value) {
  if (value == null) return "–";
  const size = Math.abs(value);
  const format = size >= 10 ? LARGE : size > 0 && size < 0.001 ? SIGNIFICANT : DECIMALS;
  return format.format(value).replace("-", "−");
}

export const interval = ({ low, high }) => low != null && `${score(low)} to ${score(high)}`;

export function duration(seconds) {
  if (seconds < 1) return `${Math.max(1, Math.round(seconds * 1000))} ms`;
  return seconds < 120 ? `${SIGNIFICANT.format(seconds)} s` : `${grouped(Math.round(seconds / 60))} min`;
}

/** Set a message's `names` as code. Quoted text is the user's, and stays as it is. */
export function prose(message) {
  const parts = message.split(/("(?:\\.|[^"\\])*"|`[\w.]+`)/);
  return parts.map((part, position) => (position % 2 && part.startsWith("`") ? h("code", part.slice(1, -1)) : part));
}

/** A finding's first sentence says what is wrong. A full stop in quoted text ends none. */
export const firstSentence = (message) => message.match(/^(?:"(?:\\.|[^"\\])*"|[^"])*?\.(?= )/)?.[0] ?? message;

/** Name an experiment, from its overview or its spec. */
export function experimentTitle({ name, datasets }) {
  if (name) return name;
  return datasets.length === 1
    ? `Predicting ${datasets[0].target} in ${datasets[0].name}`
    : counted(datasets.length, "dataset");
}
