// The first screen: start with a file or a sample, or find an experiment.

import { address, experimentPath, read, write } from "./api.js";
import { actionButton, card, note, option, select, tag } from "./controls.js";
import { h } from "./dom.js";
import { Listing } from "./listing.js";
import { mayWrite, remember } from "./screen.js";
import { dropZone } from "./upload.js";
import { BUSY_MILLISECONDS, IDLE_MILLISECONDS, isActive, watch } from "./watch.js";
import { capitalised, counted, experimentTitle, firstSentence, grouped, prose, score, spaced, time } from "./words.js";

const PROMISE =
  "Foldwise tests models on rows they have not seen, says how sure you can be, and warns you when a score flatters.";
const STATUSES = ["queued", "running", "succeeded", "failed", "cancelled"];

export function openHome(query, signal) {
  const samples = watch(signal, () => read("v1/datasets?brief=true&builtin=true", { signal }));
  const filters = Object.fromEntries(["search", "status", "cursor"].map((name) => [name, query.get(name)]));
  const pause = ({ items }) => (items.some(isActive) ? BUSY_MILLISECONDS : IDLE_MILLISECONDS);
  const listing = new Listing(
    signal,
    "v1/overviews",
    { ...filters, dataset: query.get("using") },
    { pause, onChange: remember },
  );
  return () => h("div.stack.wide", start(samples.value?.items ?? []), experiments(listing));
}

function start(samples) {
  const links = samples.map(({ id }) => h("a.chip", { href: address("./", { dataset: id }) }, spaced(id)));
  return h("section.hero", [
    h("div.stack", [
      h("h1", "Which model is best on your data?"),
      h("p", PROMISE),
      mayWrite && h("p.row", h("span.note", "No file at hand? Try"), links),
    ]),
    mayWrite ? dropZone() : note("Your key is read-only: you can read every result, but not start or delete anything."),
  ]);
}

function experiments(listing) {
  const { status, dataset } = listing.query;
  const statuses = [option("", "Any status"), STATUSES.map((name) => option(name, capitalised(name)))];
  return card("experiments", "Experiments", [
    h("div.row.filters", [
      listing.searchBox("Search by name, dataset or target"),
      h(
        "label",
        h("span.unseen", "Status"),
        select("status", status, statuses, (chosen) => listing.change({ status: chosen })),
      ),
    ]),
    dataset && note("Only those that use one dataset. ", h("a", { href: "./" }, "Show all")),
    listing.view(
      (overview) => item(overview, listing),
      status || dataset ? "There are none." : "Experiments that you run will be listed here.",
    ),
  ]);
}

function item(overview, listing) {
  const { id, name, datasets, gravest_finding: finding } = overview;
  const cancel = async () => {
    await write("POST", `${experimentPath(id)}/cancel`);
    await listing.page.refresh();
  };
  return h("li.experiment", { key: id, "data-id": id, tabindex: -1 }, [
    h("div", [
      h("a.title", { href: address("./", { experiment: id }) }, experimentTitle(overview)),
      note((name || datasets.length > 1) && [describeTargets(datasets), " · "], time(overview.created_at)),
    ]),
    h("div.outcome", outcome(overview)),
    h("div.row.end", [
      overview.passed === false && tag("failed", "not passed"),
      tag(overview.status),
      mayWrite && isActive(overview) && actionButton(`cancel-${id}`, "Cancel", "Cancelling…", cancel, "slim"),
    ]),
    overview.error && h("p.alarm", prose(overview.error)),
    finding && h("p.alarm", tag(finding.severity), " ", prose(firstSentence(finding.message))),
  ]);
}

function describeTargets(datasets) {
  const shown = datasets.slice(0, 2).map(({ name, target }) => `${target} in ${name}`);
  return [...shown, ...(datasets.length > 2 ? [`${datasets.length - 2} more`] : [])].join(", ");
}

function outcome(overview) {
  const { leader, metric, progress } = overview;
  if (leader)
    return [
      h("b", leader.model),
      note(leader.value == null ? "has the best mean rank" : `${metric} ${score(leader.value)}`),
    ];
  if (!isActive(overview)) return null;
  const bar = h("progress", { max: progress.total, value: progress.done, "aria-label": "Fits done" });
  return [bar, note(`${grouped(progress.done)} of ${counted(progress.total, "fit")}`)];
}
