// The metric that ranks the models, and the diagnostics. Both come from the catalog.

import { card, checkbox, disclosure, field, option, select } from "./controls.js";
import { h } from "./dom.js";
import { setListed } from "./draft.js";
import { automatic, capitalised } from "./words.js";

export function scoringSection(study) {
  function diagnostics() {
    const boxes = study.catalog.diagnostics
      .filter((entry) => study.suits(entry))
      .map(({ name, description }) => {
        const choose = (isWanted) => study.edit((draft) => setListed(draft, "diagnostics", name, isWanted));
        return checkbox(name, capitalised(name), study.draft.diagnostics?.includes(name), choose, description);
      });
    return h("div.fields", boxes);
  }

  return () => {
    const { draft, resolved, catalog, plan } = study;
    const metric = draft.metric ?? resolved?.metric;
    const hasManyClasses = Object.keys(plan?.folds[0].classes ?? {}).length > 2;
    const metrics = catalog.metrics.filter(
      (entry) => entry.name === metric || (study.suits(entry) && !(entry.two_classes_only && hasManyClasses)),
    );
    const options = [option("", automatic(!draft.metric && metric)), metrics.map(({ name }) => option(name))];
    const direction = catalog.metrics.find(({ name }) => name === metric)?.direction;
    const choose = (name) => study.edit((own) => (own.metric = name || undefined));
    const hint = direction && `${capitalised(direction)} is better. The other metrics are in the results too.`;
    const chosen = draft.diagnostics?.length ? ` (${draft.diagnostics.length})` : "";
    return card("scoring", "Scoring", [
      h("div.fields", field("Rank the models by", select("metric", draft.metric, options, choose), hint)),
      study.noticesAt("scoring"),
      disclosure("diagnostics", `Diagnostics${chosen}: importance of columns, the final model and more`, diagnostics),
    ]);
  };
}
