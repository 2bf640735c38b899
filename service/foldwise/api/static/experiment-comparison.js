// Compares one of this experiment's models with those of another run on the same held-out rows.

import { address, experimentPath, read } from "./api.js";
import { card, close, disclosure, field, loading, note, option, select, table, tag } from "./controls.js";
import { h } from "./dom.js";
import { Listing } from "./listing.js";
import { remember } from "./screen.js";
import { watch } from "./watch.js";
import { experimentTitle, interval, prose, score, time } from "./words.js";

const MOST_NAMES = 5;
const MANY_PAIRS = "Verdicts allow for the number of pairs, and the 95% intervals do not.";

/** `against` is the id of the other experiment, if one is chosen. */
export function comparisonSection(against, signal) {
  let model, runs, compared;

  function choose(id) {
    against = id;
    remember({ against });
    close("choose-run");
  }

  function picker({ id }) {
    runs ??= new Listing(signal, "v1/overviews", { status: "succeeded", limit: 6 });
    const describe = (run) => note(run.leader && `${run.leader.model} leads · `, time(run.created_at));
    const item = (run) =>
      run.id !== id &&
      h("li.with-actions", { key: run.id, "data-id": run.id }, [
        h("div", h("b", experimentTitle(run)), describe(run)),
        h("button.slim", { onclick: () => choose(run.id) }, "Compare"),
      ]);
    return [
      note("It needs the same held-out rows and folds. A run has them if only its columns or models differ."),
      h("div.row.filters", runs.searchBox("Search by name, dataset or target")),
      runs.view(item, "There is no other finished run."),
    ];
  }

  function results({ id, spec }, standings) {
    const { dataset, split, leader } = standings;
    const chosen = model ?? leader;
    const path = address("v1/comparisons", {
      experiment: id,
      other_experiment: against,
      dataset,
      split,
      model: chosen,
    });
    if (compared?.path !== path) {
      const load = () => Promise.all([read(experimentPath(against), { signal }), read(path, { signal })]);
      compared = { path, answer: watch(signal, load) };
    }
    const { value, refusal } = compared.answer;
    if (refusal) return note("This run cannot be compared with the other one. ", prose(refusal.message));
    const [other, page] = value ?? [];
    const models = standings.entries.filter(({ rank }) => rank != null).map((entry) => option(entry.model));
    const control = select("compared", chosen, models, (name) => (model = name));
    return [
      h("div.fields", field("This run's model", control)),
      page ? pairs(page.items, chosen, other) : loading("Comparing…"),
      other && describeColumns(spec, other.spec),
    ];
  }

  return (experiment, standings) =>
    card("comparison", "Compare with another run", [
      against && results(experiment, standings),
      disclosure("choose-run", against ? "Choose another run" : "Choose a run", () => picker(experiment)),
    ]);
}

function pairs(items, model, other) {
  // The model against its own earlier self is what a change was made for.
  const sorted = items.toSorted((one, next) => (next.other === model) - (one.other === model));
  const rows = sorted.map((item) =>
    h("tr", { class: item.other === model && "leader" }, [
      h("th", { scope: "row" }, item.other),
      h("td.number.score", h("b", item.difference > 0 && "+", score(item.difference)), h("small", interval(item))),
      h("td", h("span.narrow.note", `${model} is `), tag(item.verdict), item.reason && h("small", item.reason)),
    ]),
  );
  const difference = h("th.number", `Difference in ${items[0]?.metric ?? "the metric"}`);
  const link = h("a", { href: address("./", { experiment: other.id }) }, experimentTitle(other.spec));
  return [
    table("Comparisons", ["The other run's model", difference, `This run's ${model} is`], rows),
    note("The other run is ", link, ", of ", time(other.created_at), ". ", MANY_PAIRS),
  ];
}

/** Say which columns only one of two runs used, since that is the commonest change. */
function describeColumns(spec, otherSpec) {
  const [own, others] = [spec, otherSpec].map(({ datasets: [{ features, exclude }] }) =>
    new Set(features).difference(new Set(exclude)),
  );
  const sentences = [
    ["this run", own.difference(others)],
    ["the other run", others.difference(own)],
  ]
    .filter(([, names]) => names.size > 0)
    .map(([run, names]) => {
      const more = names.size > MOST_NAMES ? ` and ${names.size - MOST_NAMES} more` : "";
      return `Only ${run} uses ${[...names].slice(0, MOST_NAMES).join(", ")}${more}. `;
    });
  return sentences.length > 0 && note(sentences);
}
