// Each column's type, gaps and role, and which of them the models learn from.

import { columnPicker } from "./column-picker.js";
import { card, checkbox, disclosure, field, note, option, searchBox, table, tag } from "./controls.js";
import { h } from "./dom.js";
import { leaveOut, setListed, setRole, use } from "./draft.js";
import { mayWrite } from "./screen.js";
import { columnPager } from "./study-data.js";
import { counted, grouped } from "./words.js";

const PAGE = 12;
const HEADINGS = [
  "Column",
  "Type",
  h("th.number", "Gaps"),
  h("th.number", "Distinct"),
  "Values",
  ...(mayWrite ? ["Role"] : []),
];
// What else a column of each type can be taken for, and the dataset's list that says so.
const OTHER_TYPES = { number: { other: "category", list: "categorical" }, category: { other: "text", list: "text" } };
const VALUE = new Intl.NumberFormat("en", { maximumSignificantDigits: 6, useGrouping: false });

export function columnsSection(study) {
  const { columns } = study.dataset;
  let [search, first] = ["", 0];

  return () => {
    const roles = findRoles(study);
    const having = (role, among) => among.filter(({ name }) => roles.get(name) === role);
    const features = having("feature", columns).map(({ name }) => name);
    const matches = columns.filter(({ name }) => name.toLowerCase().includes(search.trim().toLowerCase()));
    const setUsed = (some, isUsed) =>
      study.edit((draft) => (isUsed ? use(draft, some, features) : leaveOut(draft, some)));
    const setAll = (id, verb, isUsed) => {
      const onclick = () => setUsed(having(isUsed ? "left out" : "feature", matches), isUsed);
      return mayWrite && h("button.slim", { id, onclick }, `${verb} ${search ? "these" : "all"}`);
    };
    const finder = searchBox("Find a column", search, (text) => ([search, first] = [text, 0]));
    const count = `The models learn from ${grouped(features.length)} of ${counted(columns.length, "column")}.`;
    const rows = matches
      .slice(first, first + PAGE)
      .map((each) => columnRow(study, each, roles.get(each.name), setUsed));
    return card("columns", mayWrite ? "What to learn from" : "Columns", [
      mayWrite && note(count, " Untick any that would not be known when you need the prediction."),
      columns.length > PAGE &&
        h("div.row.filters", finder, setAll("use-all", "Tick", true), setAll("use-none", "Untick", false)),
      rows.length ? table("Columns", HEADINGS, rows) : h("p.empty", "No column matches."),
      columnPager(first, PAGE, matches.length, (start) => (first = start)),
      // Below the table, so that no box moves under the pointer when a finding comes or goes.
      study.noticesAt("columns"),
      mayWrite && disclosure("more-roles", "Weights, identifiers and gaps", () => otherRoles(study)),
    ]);
  };
}

/** Give each column's role by its name. The draft's own words come first, since the plan may be an older one's. */
function findRoles(study) {
  const own = study.draft.datasets[0];
  const special = new Map()
    .set(own.id_column, "identifier")
    .set(own.weight, "weight")
    .set(study.findPlacing("order_by"), "time order")
    .set(study.findPlacing("group")?.column, "group")
    .set(study.chosen.target, "target");
  const [excluded, listed] = [new Set(own.exclude), new Set(own.features ?? study.resolved?.datasets[0].features)];
  const isListKnown = own.features || study.isPlanned;
  const isUsual = ({ name, type, identifier, is_prose: isProse }) =>
    isListKnown ? listed.has(name) : isProse || (!identifier && type !== "date");
  const findRole = (column) =>
    special.get(column.name) ?? (!excluded.has(column.name) && isUsual(column) ? "feature" : "left out");
  return new Map(study.dataset.columns.map((column) => [column.name, findRole(column)]));
}

function columnRow(study, column, role, setUsed) {
  const { name, missing, distinct, notes } = column;
  const isFree = role === "feature" || role === "left out";
  const onchange = ({ target }) => setUsed([column], target.checked);
  const box = h("input", { type: "checkbox", checked: role === "feature", disabled: !isFree, onchange });
  const share = (100 * missing) / study.dataset.rows;
  const gaps = missing ? `${grouped(missing)} (${share < 1 ? "<1" : Math.round(share)}%)` : "none";
  const doubts = notes.filter((each) => each.is_doubt).map(({ text }) => text);
  return h("tr", { key: name, "data-column": name, class: mayWrite && role === "left out" && "unused" }, [
    h("th", { scope: "row" }, mayWrite ? h("label.check", box, h("span", name)) : name),
    h(
      "td.type",
      typeControl(study, column, role),
      doubts.length > 0 && h("span", { title: doubts.join(" ") }, " ", tag("warning", "in doubt")),
    ),
    h("td.number.gaps", { class: !missing && "none" }, gaps),
    h("td.number.distinct", grouped(distinct)),
    h("td.values.clipped", describeValues(column)),
    mayWrite && h("td.role", tag(isFree ? "plain" : "special", role)),
  ]);
}

function typeControl(study, { name, type }, role) {
  if (!mayWrite || !(type in OTHER_TYPES) || role !== "feature") return type;
  const { other, list } = OTHER_TYPES[type];
  const listed = study.chosen[list];
  const onchange = ({ target }) =>
    study.edit((_, dataset) => {
      dataset[list] = listed;
      setListed(dataset, list, name, target.value === other);
    });
  const props = { value: listed?.includes(name) ? other : type, onchange, "aria-label": `Type of ${name}` };
  return h("select.slim", props, option(type), option(other));
}

function describeValues({ min, max, commonest }) {
  const write = (value) => (typeof value === "number" ? VALUE.format(value) : value);
  return commonest ? commonest.map(({ value }) => value).join(", ") : `${write(min)} to ${write(max)}`;
}

function otherRoles(study) {
  const picker = (role) =>
    columnPicker(study.dataset, role, study.draft.datasets[0][role], { "": "None" }, (name) =>
      study.edit((draft) => setRole(draft, role, name)),
    );
  const setDropping = (drops) => study.edit((_, dataset) => (dataset.missing = drops ? "drop_rows" : undefined));
  return [
    h("div.fields", [
      field("Row weights", picker("weight"), "How much each row counts, in fitting and in scoring."),
      field("Row identifier", picker("id_column"), "Comes back with each prediction."),
    ]),
    checkbox(
      "drop_rows",
      "Drop the rows that have gaps",
      study.draft.datasets[0].missing === "drop_rows",
      setDropping,
      "Otherwise gaps are filled in, from the training rows alone.",
    ),
  ];
}
