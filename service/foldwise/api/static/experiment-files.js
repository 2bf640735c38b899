// What can be taken away from an experiment: its pictures, tables, final models, script and spec.

import { read } from "./api.js";
import { card, disclosure, field, loading, note, option, select } from "./controls.js";
import { h } from "./dom.js";
import { copyButton, writeSpec } from "./study-spec.js";
import { isActive, watch } from "./watch.js";
import { capitalised } from "./words.js";

export function filesSection(path, signal) {
  const tables = new Map();
  let [picture, loaded] = [0, null];

  /** Give the items of a result table, or undefined until they have come. A resume makes them stale. */
  function readTable(name, { finished_at: version }) {
    const key = `${name} ${version}`;
    if (!tables.has(key))
      tables.set(
        key,
        watch(signal, () => read(`${path}/${name}`, { signal })),
      );
    return tables.get(key).value?.items;
  }

  // The API's addresses are absolute, and behind a proxy they may name another host.
  const own = (folder, url) => `${path}/${folder}/${url.split("/").at(-1)}`;

  function pictures(experiment) {
    const plots = readTable("plots", experiment);
    if (!plots) return loading();
    if (!plots.length) return note("There are none, since no model has a score.");
    const { datasets, splits } = experiment.spec;
    const describe = ({ kind, dataset, split, model }) =>
      [capitalised(kind), model, datasets.length > 1 && dataset, splits.length > 1 && split]
        .filter(Boolean)
        .join(" · ");
    const sorted = plots.toSorted((one, other) => Boolean(one.model) - Boolean(other.model));
    const plot = sorted[picture] ?? sorted[0];
    const src = own("plots", plot.url);
    const options = sorted.map((each, position) => option(position, describe(each)));
    const onload = () => (loaded = src);
    return [
      h("div.row.filters", [
        field(
          "Picture",
          select("picture", picture, options, (position) => (picture = position)),
        ),
        ["svg", "png", "pdf"].map((format) => download(src.replace(/svg$/, format), format.toUpperCase())),
      ]),
      loaded !== src && loading("Drawing…"),
      h(
        "div.scroller",
        { tabindex: 0, hidden: loaded !== src },
        h("img.picture", { src, alt: describe(plot), onload, onerror: onload }),
      ),
    ];
  }

  function downloads(experiment) {
    const names = Object.keys(experiment.links).filter((name) => name !== "self");
    const models = readTable("models", experiment) ?? [];
    const formats = (name) => ["csv", "parquet"].map((format) => download(`${path}/${name}.${format}`, format));
    return [
      h("div.row", [
        names.filter((name) => name.includes(".")).map((name) => download(`${path}/${name}`, name)),
        models.map(({ url, model }) => download(own("models", url), `${model}.skops`)),
      ]),
      h(
        "ul.tables",
        names.filter((name) => !name.includes(".")).map((name) => h("li", h("span", capitalised(name)), formats(name))),
      ),
    ];
  }

  const spec = (experiment) => [
    h("textarea", {
      id: "spec-text",
      rows: 16,
      readonly: true,
      "aria-label": "The spec, as JSON",
      value: writeSpec(experiment.spec),
    }),
    h(
      "div.row",
      copyButton("spec-text"),
      note("It has every default filled in, so running it again gives the same numbers."),
    ),
  ];

  return (experiment) =>
    card("files", "Pictures and files", [
      h("div.folded", [
        !isActive(experiment) && disclosure("pictures", "Pictures", () => pictures(experiment)),
        disclosure("downloads", "Downloads: tables, predictions, script and models", () => downloads(experiment)),
        disclosure("spec-shown", "Spec", () => spec(experiment)),
      ]),
    ]);
}

const download = (href, label) => h("a.chip", { href, download: true }, label);
