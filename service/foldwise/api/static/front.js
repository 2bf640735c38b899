// The front page's form is a client of the API like any other. Users' text goes in only as textContent.

const byId = (id) => document.getElementById(id);
const BUSY_MILLISECONDS = 500;
const IDLE_MILLISECONDS = 5000;

let dataset = null;
let latestChoice = 0;
let shownList = "";
let timer;

async function ask(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("Foldwise does not answer. Check that it is running, and try again.");
  });
  if (response.status === 401) location.reload();
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({ detail: `The server answered ${response.status}.` }));
  throw new Error(problem.errors?.map((fault) => fault.detail).join("\n") ?? problem.detail);
}

async function post(path, body) {
  return (await ask(path, { method: "POST", body })).json();
}

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function showProblem(message) {
  Object.assign(byId("problem"), { textContent: message, hidden: !message });
}

function showPlan(status, findings = []) {
  byId("status").textContent = status;
  byId("findings").replaceChildren(
    ...findings.map(({ severity, message }) => {
      const item = element("li", "");
      item.append(element("span", severity, `tag ${severity}`), element("span", message));
      return item;
    }),
  );
}

function spec() {
  return JSON.stringify({ datasets: [{ id: dataset.id, target: byId("target").value }] });
}

// An answer to an earlier choice is dropped, so that the plan shown is always the one that Run submits.
function onChoice(id, work) {
  byId(id).addEventListener("change", async ({ target }) => {
    const choice = ++latestChoice;
    const isLatest = () => choice === latestChoice;
    byId("run").disabled = true;
    showProblem("");
    showPlan("");
    try {
      await work(target, isLatest);
    } catch (error) {
      if (!isLatest()) return;
      showPlan("");
      showProblem(error.message);
    }
  });
}

async function open(request, isLatest) {
  byId("target").replaceChildren();
  byId("target").disabled = true;
  const described = await request;
  if (!described || !isLatest()) return;
  dataset = described;
  if (![...byId("dataset").options].some((option) => option.value === dataset.id)) {
    byId("dataset").add(new Option(dataset.name, dataset.id), 1);
  }
  byId("dataset").value = dataset.id;
  const columns = dataset.columns.map(
    ({ name, distinct }) => new Option(`${name} (${distinct.toLocaleString("en")} values)`, name),
  );
  byId("target").replaceChildren(new Option("Choose…", ""), ...columns);
  byId("target").value = dataset.target ?? "";
  byId("target").disabled = false;
  await plan(isLatest);
}

async function plan(isLatest) {
  const size = `${dataset.rows.toLocaleString("en")} rows and ${dataset.columns.length.toLocaleString("en")} columns.`;
  const notes = dataset.notes.map((message) => ({ severity: "info", message }));
  if (!byId("target").value) return showPlan(`${size} Choose the column to predict.`, notes);
  showPlan(`${size} Checking…`);
  const { spec: resolved, fits, findings } = await post("v1/plans", spec());
  if (!isLatest()) return;
  const work = `${resolved.models.length} models under ${resolved.splits[0].name}, ranked by ${resolved.metric}`;
  showPlan(`${size} Ready to run ${fits} fits: ${work}.`, [...findings, ...notes]);
  byId("run").disabled = false;
}

function upload() {
  const [file] = byId("file").files;
  byId("reading").hidden = !file;
  if (!file) return null;
  showPlan("Reading the file…");
  const form = new FormData();
  form.append("file", file);
  // A space starts the next option only before its name, since a sheet's name may hold spaces too.
  const pairs = byId("options").value.trim().split(/[\s&]+(?=\w+=)/).filter(Boolean);
  const query = new URLSearchParams(pairs.map((pair) => pair.match(/([^=]*)=?(.*)/).slice(1)));
  return post(`v1/datasets?${query}`, form);
}

async function act(path, body) {
  try {
    await post(path, body);
    await refresh();
  } catch (error) {
    showProblem(error.message);
  }
}

function scheduleRefresh() {
  clearTimeout(timer);
  timer = setTimeout(refresh, document.querySelector("[data-active]") ? BUSY_MILLISECONDS : IDLE_MILLISECONDS);
}

async function refresh() {
  try {
    if (document.hidden) return;
    const list = await (await ask(`experiments.html${location.search}`)).text();
    // The server has escaped it.
    if (list !== shownList) byId("experiments").innerHTML = shownList = list;
    byId("experiments").style.opacity = "";
  } catch {
    byId("experiments").style.opacity = 0.4;
  } finally {
    scheduleRefresh();
  }
}

if (byId("new")) {
  onChoice("file", (_, isLatest) => {
    byId("options").value = "";
    return open(upload(), isLatest);
  });
  onChoice("options", (_, isLatest) => open(upload(), isLatest));
  // Enter would press Run, on the file as it was read before.
  byId("options").addEventListener("keydown", (event) => event.key === "Enter" && event.target.blur());
  onChoice("dataset", ({ value }, isLatest) => {
    byId("file").value = "";
    byId("reading").hidden = true;
    return open(value && ask(`v1/datasets/${value}`).then((response) => response.json()), isLatest);
  });
  onChoice("target", (_, isLatest) => plan(isLatest));
  byId("new").addEventListener("submit", async (event) => {
    event.preventDefault();
    byId("run").disabled = true;
    const choice = latestChoice;
    await act("v1/experiments", spec());
    if (choice === latestChoice) byId("run").disabled = false;
  });
}
byId("experiments").addEventListener("click", ({ target }) => {
  if (target.dataset.cancel) act(`v1/experiments/${target.dataset.cancel}/cancel`);
});
document.addEventListener("visibilitychange", refresh);
scheduleRefresh();
