// The list of functions, with its filter and its orders.

const MOST_FUNCTIONS_LISTED = 2000;

const labelOf = (entry) => entry.name ?? `function ${entry.index}`;
const growthOf = (entry) => entry.after - entry.before;

const ORDERS = {
  index: (one, other) => one.index - other.index,
  name: (one, other) => labelOf(one).localeCompare(labelOf(other), "en", { numeric: true }),
  size: (one, other) => other.before - one.before,
  // One that is gone has mostly moved, and not shrunk.
  shrinkage: (one, other) => !!one.fate - !!other.fate || growthOf(one) - growthOf(other),
  growth: (one, other) => growthOf(other) - growthOf(one),
};

function matchingFunctions() {
  const wanted = byId("filter").value.toLowerCase();
  return index.functions.filter((entry) => labelOf(entry).toLowerCase().includes(wanted)).sort(ORDERS[byId("order").value]);
}

function functionItem(entry) {
  const showsGrowth = ["shrinkage", "growth"].includes(byId("order").value);
  const figure = showsGrowth ? signed(growthOf(entry)) : grouped(entry.before);
  const made = button(() => openFunction(entry), element("span", "", labelOf(entry)), element("small", "", figure));
  const end = entry.fate ? `then gone by ${entry.fate.step}` : `${grouped(entry.after)} at the end`;
  made.title = `${labelOf(entry)}: ${counted(entry.before, "instruction")} at the start, ${end}`;
  made.classList.toggle("gone", !!entry.fate);
  made.dataset.index = entry.index;
  made.tabIndex = -1;
  return made;
}

function listFunctions() {
  const matches = matchingFunctions();
  fill(byId("functions"), matches.slice(0, MOST_FUNCTIONS_LISTED).map(functionItem));
  const rest = matches.length > MOST_FUNCTIONS_LISTED ? `; the first ${grouped(MOST_FUNCTIONS_LISTED)} are listed` : "";
  byId("more").textContent = counted(matches.length, "function") + rest;
  markCurrentFunction();
}

function markCurrentFunction() {
  const current = byId("functions").querySelector(`[data-index="${view.entry?.index}"]`);
  makeCurrent(byId("functions"), current);
  return current;
}

// A whole name wins over the names that only contain it.
function openMatch() {
  const matches = matchingFunctions();
  const entry = matches.find((match) => labelOf(match) === byId("filter").value) ?? matches[0];
  if (entry) openFunction(entry);
}
