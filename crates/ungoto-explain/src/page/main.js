// What is on show. `show` and `mark` change the screen; `open` and `toggle` also change the address.

// Stage 0 is the function as lifted.
const FIRST_PASS = 1;

const index = JSON.parse(byId("index").textContent);
const entries = new Map(index.functions.map((entry) => [entry.index, entry]));
const packedStories = byId("stories").textContent.trim().split("\n");
const view = { wanted: null, entry: null, story: null, stage: 0, choice: null, drawn: null, columns: new Map() };
const viewport = new Viewport(byId("drawing"));
const functionCosts = new CostTable(byId("function-costs"));

// Says whether `entry` is still wanted, since unpacking takes time.
async function loadFunction(entry) {
  view.wanted = entry;
  if (view.entry === entry) return true;
  const story = new Story(await unpack(packedStories[index.functions.indexOf(entry)]));
  if (view.wanted !== entry) return false;

  if (entry.fate) story.output = null;
  Object.assign(view, { entry, story, choice: null, columns: new Map() });
  viewport.scale(1);
  byId("name").textContent = labelOf(entry);
  markCurrentFunction()?.scrollIntoView({ block: "nearest" });
  fill(byId("notes"), notesOn(entry));
  functionCosts.show([...story.costs, ...(entry.savings ?? [])], [entry]);
  const chip = (sheet, number) => {
    const growth = element("small", sheet.growth < 0 ? "good" : "bad", signed(sheet.growth));
    return button(() => openStage(number), sheet.stage.step, sheet.growth ? growth : "");
  };
  fill(byId("stages"), story.stages.map(chip));
  return true;
}

async function openFunction(entry) {
  if (!(await loadFunction(entry))) return;
  uncoverColumns();
  openStage(FIRST_PASS);
}

function openStage(number) {
  showStage(number);
  recordAddress();
}

function showStage(wanted) {
  const { story } = view;
  view.stage = Math.max(0, Math.min(wanted, story.stages.length - 1));
  const chip = byId("stages").children[view.stage];
  makeCurrent(byId("stages"), chip);
  if (byId("stages").contains(document.activeElement)) chip.focus();

  const current = story.stages[view.stage];
  showColumns([story.input, ...(byId("all").checked ? story.stages : [current]), story.output].filter(Boolean), current);
  showGraph(true);
}

function makeColumn(sheet) {
  const column = new Column(sheet, (key) => toggleMark(key, column.element));
  if (sheet.stage) column.heading.firstChild.onclick = () => openStage(view.story.stages.indexOf(sheet));
  if (sheet.kind !== "output") addSplitter(column.element, 1);
  return column;
}

// A column that stays is left in place, so that it keeps its scrolling and the focus.
function showColumns(sheets, current) {
  const [parent, old] = [byId("columns"), view.columns];
  const hadFocus = parent.contains(document.activeElement);
  view.columns = new Map(sheets.map((sheet) => [sheet, old.get(sheet) ?? makeColumn(sheet)]));
  const elements = [...view.columns.values()].map((column) => column.element);
  for (const child of [...parent.children]) if (!elements.includes(child)) child.remove();
  elements.forEach((made, place) => made.isConnected || parent.insertBefore(made, parent.children[place] ?? null));
  parent.classList.toggle("many", byId("all").checked);

  for (const [sheet, column] of view.columns) {
    column.element.classList.toggle("current", sheet === current);
    if (old.has(sheet)) continue;
    column.choose(view.choice);
    column.revealInterest();
  }
  view.columns.get(current)?.element.scrollIntoView({ inline: "nearest" });
  if (hadFocus && !parent.contains(document.activeElement)) view.columns.get(current)?.lines.focus();
}

function showGraph(recenters) {
  const sheet = view.story.stages[view.stage];
  const pane = byId("drawing");
  byId("graph").hidden = !sheet || !byId("show-graph").checked;
  if (byId("graph").hidden) return;
  byId("graph-title").textContent = byId("graph-title").title = `Graph after ${sheet.stage.step}`;
  if (view.drawn !== sheet) {
    const hadFocus = pane.contains(document.activeElement);
    viewport.show(drawGraph(sheet, withNames(view.story.drawings[sheet.stage.drawing])));
    if (hadFocus) pane.focus();
  }
  view.drawn = sheet;
  markGraph(pane, sheet, view.choice);
  const node = pane.querySelector(".found") ?? pane.querySelector(".node");
  if (recenters && node) viewport.reveal(node);
}

// Marks `key`, or nothing. The pane `source` stays where it is.
function mark(key, source) {
  if ((key ?? null) === (view.choice?.key ?? null)) return;
  view.choice = key ? { key, isBlock: !key.includes("%"), ...view.story.relatives(key) } : null;
  for (const column of view.columns.values()) {
    column.choose(view.choice);
    if (key && column.element !== source) column.revealInterest();
  }
  showGraph(key && source !== byId("graph"));
}

function toggleMark(key, source) {
  mark(key === view.choice?.key ? null : key, source);
  recordAddress();
}

// A click on what is marked, or on nothing, ends the mark, unless it has selected text.
function onClickInPanes(event) {
  const key = event.target.closest("[data-key]")?.dataset.key;
  if (event.target.closest(".lines, #drawing") && (key || getSelection().isCollapsed)) {
    toggleMark(key, event.target.closest("section"));
  }
}

function setUpControls() {
  const onChange = (id, update) => {
    byId(id).addEventListener("change", () => {
      update();
      recordAddress();
    });
  };
  onChange("all", () => showStage(view.stage));
  onChange("show-graph", () => showGraph(true));
  onChange("show-costs", () => (byId("costs").hidden = !byId("show-costs").checked));
  byId("filter").addEventListener("input", listFunctions);
  byId("order").addEventListener("change", () => {
    listFunctions();
    byId("functions").scrollTop = 0;
  });
  byId("zoom-in").addEventListener("click", () => viewport.zoomBy(ZOOM.step));
  byId("zoom-out").addEventListener("click", () => viewport.zoomBy(1 / ZOOM.step));
  byId("fit").addEventListener("click", () => viewport.fit());
  byId("panes").addEventListener("click", onClickInPanes);
  addEventListener("popstate", followAddress);
}

document.title = `${index.title} · ungoto explain`;
byId("title").textContent = byId("title").title = index.title;
new CostTable(byId("module-costs")).show(index.costs, index.functions);
listFunctions();
setUpLayout();
if (index.functions.length) {
  setUpControls();
  setUpKeys();
  followAddress();
} else {
  byId("name").textContent = "The input has no function to compile.";
}
