// What is on show, and the controls that change it. The address ends in `#FUNCTION/STAGE`, by number.

const MOST_FUNCTIONS_LISTED = 2000;

const index = JSON.parse(byId("index").textContent);
const packedStories = byId("stories").textContent.trim().split("\n");
const view = { entry: null, story: null, stage: 0, choice: null, drawn: null, zoom: 1, columns: new Map() };

const labelOf = (entry) => entry.name ?? `function ${entry.index}`;

function listFunctions() {
  const wanted = byId("filter").value.toLowerCase();
  const matches = index.functions.filter((entry) => labelOf(entry).toLowerCase().includes(wanted));
  const item = (entry) => {
    const made = button(() => showFunction(entry), element("span", "", labelOf(entry)), element("small", "", entry.instructions));
    made.title = `${labelOf(entry)}: ${counted(entry.instructions, "instruction")}`;
    made.dataset.index = entry.index;
    return made;
  };
  fill(byId("functions"), matches.slice(0, MOST_FUNCTIONS_LISTED).map(item));
  const rest = matches.length > MOST_FUNCTIONS_LISTED ? `; the first ${grouped(MOST_FUNCTIONS_LISTED)} are listed` : "";
  byId("more").textContent = counted(matches.length, "function") + rest;
  markCurrentFunction();
}

function markCurrentFunction() {
  byId("functions").querySelector(".current")?.classList.remove("current");
  const current = byId("functions").querySelector(`[data-index="${view.entry?.index}"]`);
  current?.classList.add("current");
  current?.scrollIntoView({ block: "nearest" });
}

function showCosts(table, costs) {
  const total = { step: "total" };
  for (const key of ["runs", "changes", "milliseconds", "instructions", "blocks"]) {
    total[key] = costs.reduce((sum, cost) => sum + cost[key], 0);
  }
  const saving = (count) => element("td", count > 0 ? "good" : count < 0 ? "bad" : "", grouped(count));
  const row = (cost) => {
    const texts = [cost.step, grouped(cost.runs), grouped(cost.changes), cost.milliseconds.toFixed(3)];
    return element("tr", "", ...texts.map((text) => element("td", "", text)), saving(cost.instructions), saving(cost.blocks));
  };
  const headings = ["Step", "Runs", "Changes", "Time, ms", "Instructions saved", "Blocks saved"];
  fill(table, [element("tr", "", ...headings.map((text) => element("th", "", text))), ...[...costs, total].map(row)]);
}

async function showFunction(entry, stage = 1) {
  view.entry = entry;
  const story = new Story(await unpack(packedStories[index.functions.indexOf(entry)]));
  if (view.entry !== entry) return;
  Object.assign(view, { story, choice: null, columns: new Map() });
  byId("name").textContent = labelOf(entry);
  markCurrentFunction();
  showCosts(byId("function-costs"), story.costs);
  const chip = (sheet, number) => {
    const growth = element("small", sheet.growth < 0 ? "good" : "bad", (sheet.growth > 0 ? "+" : "") + grouped(sheet.growth));
    return button(() => showStage(number), sheet.stage.step, sheet.growth ? growth : "");
  };
  fill(byId("stages"), story.stages.map(chip));
  showStage(stage);
}

function showStage(wanted) {
  const { story, columns } = view;
  view.stage = Math.max(0, Math.min(wanted, story.stages.length - 1));
  history.replaceState(null, "", `#${view.entry.index}/${view.stage}`);
  [...byId("stages").children].forEach((chip, number) => chip.classList.toggle("current", number === view.stage));
  const current = story.stages[view.stage];
  const sheets = [story.input, ...(byId("all").checked ? story.stages : [current]), story.output].filter(Boolean);
  const scrolls = new Map([...columns].map(([sheet, column]) => [sheet, column.lines.scrollTop]));
  view.columns = new Map(sheets.map((sheet) => [sheet, columns.get(sheet) ?? new Column(sheet)]));
  fill(byId("columns"), [...view.columns.values()].map((column) => column.element));
  for (const [sheet, column] of view.columns) {
    column.element.classList.toggle("current", sheet === current);
    if (sheet.stage) column.heading.firstChild.onclick = () => showStage(story.stages.indexOf(sheet));
    if (scrolls.has(sheet)) {
      column.lines.scrollTop = scrolls.get(sheet);
    } else {
      column.choose(view.choice);
      column.revealInterest();
    }
  }
  view.columns.get(current)?.element.scrollIntoView({ inline: "nearest" });
  showGraph(true);
}

function showGraph(recenters) {
  const sheet = view.story.stages[view.stage];
  const pane = byId("drawing");
  byId("graph").hidden = !sheet || !byId("show-graph").checked;
  if (byId("graph").hidden) return;
  byId("graph-title").textContent = `Control flow after ${sheet.stage.step}`;
  if (view.drawn !== sheet) pane.replaceChildren(drawGraph(sheet, withNames(view.story.drawings[sheet.stage.drawing])));
  view.drawn = sheet;
  const graph = pane.querySelector("svg");
  graph?.setAttribute("width", graph.viewBox.baseVal.width * view.zoom);
  markGraph(pane, sheet, view.choice);
  const focus = pane.querySelector(".found") ?? pane.querySelector(".node");
  if (!recenters || !focus) return;
  const [box, frame] = [focus.getBoundingClientRect(), pane.getBoundingClientRect()];
  pane.scrollBy(box.left + box.width / 2 - frame.left - frame.width / 2, box.top - frame.top - frame.height / 4);
}

// A click on what is chosen, or on nothing, ends the choice. The pane that was clicked stays where it is.
function choose(event) {
  const key = event.target.closest("[data-key]")?.dataset.key;
  if (event.target.closest("header") || (!key && (!view.choice || !getSelection().isCollapsed))) return;
  const isNew = key && key !== view.choice?.key;
  view.choice = isNew ? { key, isBlock: !key.includes("%"), ...view.story.relatives(key) } : null;
  const clicked = event.target.closest("section");
  for (const column of view.columns.values()) {
    column.choose(view.choice);
    if (isNew && column.element !== clicked) column.revealInterest();
  }
  showGraph(isNew && clicked !== byId("graph"));
}

function zoomBy(factor) {
  view.zoom *= factor;
  showGraph(true);
}

function followAddress() {
  const [wanted, stage] = location.hash.slice(1).split("/").map((part) => parseInt(part, 10));
  const entry = index.functions.find((other) => other.index === wanted) ?? index.functions[0];
  byId("name").textContent = entry ? labelOf(entry) : "The input has no function to compile.";
  if (entry) return showFunction(entry, stage >= 0 ? stage : 1);
}

document.title = `${index.title} · ungoto explain`;
byId("title").textContent = byId("title").title = index.title;
byId("filter").addEventListener("input", listFunctions);
byId("show-costs").addEventListener("change", (event) => (byId("costs").hidden = !event.target.checked));
if (index.functions.length) {
  byId("all").addEventListener("change", () => showStage(view.stage));
  byId("show-graph").addEventListener("change", () => showGraph(true));
  byId("zoom-in").addEventListener("click", () => zoomBy(1.4));
  byId("zoom-out").addEventListener("click", () => zoomBy(1 / 1.4));
  byId("panes").addEventListener("click", choose);
  addEventListener("hashchange", followAddress);
  addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step || event.altKey || event.target === byId("filter")) return;
    event.preventDefault();
    showStage(view.stage + step);
  });
}
listFunctions();
showCosts(byId("module-costs"), index.costs);
followAddress();
