// The address says what is on show: `#FUNCTION/STAGE`, by number, and then `?all=1&graph=0&costs=1&mark=KEY`.

const CHECKBOXES = { all: "all", graph: "show-graph", costs: "show-costs" };

const placeOf = (hash) => hash.split("?")[0];

function currentAddress() {
  const settings = new URLSearchParams();
  for (const [name, id] of Object.entries(CHECKBOXES)) {
    if (byId(id).checked !== byId(id).defaultChecked) settings.set(name, Number(byId(id).checked));
  }
  if (view.choice) settings.set("mark", view.choice.key);
  return `#${view.entry.index}/${view.stage}${settings.size ? `?${settings}` : ""}`;
}

// Only another function or pass is a step for Back.
function recordAddress() {
  const address = currentAddress();
  if (placeOf(address) === placeOf(location.hash)) history.replaceState(null, "", address);
  else history.pushState(null, "", address);
}

async function followAddress() {
  const [wanted, stage] = placeOf(location.hash).slice(1).split("/").map((part) => parseInt(part, 10));
  const settings = new URLSearchParams(location.hash.split("?")[1]);
  for (const [name, id] of Object.entries(CHECKBOXES)) {
    byId(id).checked = settings.has(name) ? settings.get(name) === "1" : byId(id).defaultChecked;
  }
  byId("costs").hidden = !byId("show-costs").checked;

  const entry = entries.get(wanted) ?? index.functions.find((other) => !other.fate) ?? index.functions[0];
  if (!(await loadFunction(entry))) return;
  showStage(stage >= 0 ? stage : FIRST_PASS);
  mark(settings.get("mark"));
  history.replaceState(null, "", currentAddress());
}
