// Compares one of this experiment's models with those of another run on the same held-out rows.

import { address, experimentPath, read } from "./api.js";
import { card, close, disclosure, field, loading, note, option, select, table, tag } from "./controls.js";
import { h } from "./dom.js";
import { notice } from "./findings.js";
import { Listing } from "./listing.js";
import { remember } from "./screen.js";
import { watch } from "./watch.js";
import { experimentTitle, interval, score, time } from "./words.js";

/** `against` is the id of the other experiment, if one is chosen. */
export function comparisonSection(against, signal) {
  let model, runs, compared;

  function choose(id) {
    against = id;
    remember({ against });
    close("choose-run");
  }

  function picker({ id, spec }) {
    runs ??= new Listing(signal, "v1/overviews", { status: "succeeded", limit: 6 });
    const item = (run) =>
      run.id !== id &&
      h("li.upload", { key: run.id, "data-id": run.id }, [
        h(
          "div",
          h("b", experimentTitle(run)),
          note(run.leader && `${run.leader.model} leads · `, time(run.created_at)),
        ),
        h("button.slim", { onclick: () => choose(run.id) }, "Compare"),
      ]);
    return [
      note(
        `It must have the same held-out rows and folds, as a run does in which only the columns or the models differ. Differences are in ${spec.metric}.`,
      ),
      h("div.row.filters", runs.searchBox("Search by name, dataset or target")),
      runs.view(item, "There is no other finished run."),
    ];
  }

  function results({ id }, standings) {
    const chosen = model ?? standings.leader;
    const path = address("v1/comparisons", { experiment: id, other_experiment: against, model: chosen, limit: 10000 });
    if (compared?.path !== path) {
      const load = () => Promise.all([read(experimentPath(against), { signal }), read(path, { signal })]);
      compared = { path, answer: watch(signal, load) };
    }
    const { value, refusal } = compared.answer;
    const [other, page] = value ?? [];
    const models = standings.entries.filter(({ rank }) => rank != null).map((entry) => option(entry.model));
    if (refusal) return notice({ severity: "info", message: `The two runs cannot be compared. ${refusal.message}` });
    return [
      h(
        "div.fields",
        field(
          "This run's model",
          select("compared", chosen, models, (name) => (model = name)),
        ),
      ),
      other
        ? [
            note(
              "Against ",
              h("a", { href: address("./", { experiment: against }) }, experimentTitle(other.spec)),
              " of ",
              time(other.created_at),
              ".",
            ),
            pairs(page.items, standings, chosen),
          ]
        : loading("Comparing…"),
    ];
  }

  return (experiment, standings) =>
    card("comparison", "Compare with another run", [
      against && results(experiment, standings),
      disclosure("choose-run", against ? "Choose another run" : "Choose a run", () => picker(experiment)),
    ]);
}

function pairs(items, { dataset, split, metric }, model) {
  const shown = items.filter((item) => item.dataset === dataset && item.split === split);
  const rows = shown.map((item) =>
    h("tr", [
      h("th", { scope: "row" }, item.other),
      h("td.number.score", h("b", item.difference > 0 && "+", score(item.difference)), h("small", interval(item))),
      h("td", tag(item.verdict), item.reason && h("small", item.reason)),
    ]),
  );
  return table(
    "Comparisons",
    ["The other run's model", h("th.number", `Difference in ${metric}`), `This run's ${model} is`],
    rows,
  );
}
