// The sizes of the panes: splitters between them, and the list that folds away.

const LEAST_PANE_WIDTH = 120;
const KEY_STEP = 24;
const narrowWindow = matchMedia("(max-width: 1099px)");

// Widths are kept by the pane's kind, so that they outlast a change of function or pass.
function setWidth(pane, width) {
  const flex = width === null ? "" : `0 0 ${Math.max(width, LEAST_PANE_WIDTH)}px`;
  document.body.style.setProperty(`--${pane.dataset.kind}-flex`, flex);
}

// A handle on the edge of `pane`: on its right if `side` is 1, and on its left if that is -1.
function addSplitter(pane, side) {
  const handle = element("div", side > 0 ? "splitter right" : "splitter left");
  Object.assign(handle, { tabIndex: 0, role: "separator", ariaOrientation: "vertical", ariaLabel: "Width of the pane" });
  handle.title = "Drag to resize. A double click resets.";
  const moveBy = (distance) => {
    // A column on the left would otherwise give way, and the edge would not follow the pointer.
    const first = byId("columns").firstChild;
    if (pane.parentNode === byId("columns")) setWidth(first, first.offsetWidth);
    setWidth(pane, pane.offsetWidth + side * distance);
  };
  onDrag(handle, (event) => moveBy(event.clientX - pane.getBoundingClientRect()[side > 0 ? "right" : "left"]));
  handle.addEventListener("dblclick", () => setWidth(pane, null));
  onKeys(handle, { ArrowLeft: () => moveBy(-KEY_STEP), ArrowRight: () => moveBy(KEY_STEP) });
  pane.append(handle);
}

function showList(isShown) {
  byId("list").hidden = !isShown;
  byId("fold").ariaExpanded = isShown;
  if (isShown) markCurrentFunction()?.scrollIntoView({ block: "nearest" });
}

// In a narrow window the list lies over the columns.
function uncoverColumns() {
  if (!narrowWindow.matches || byId("list").hidden) return;
  showList(false);
  byId("fold").focus();
}

function setUpLayout() {
  addSplitter(byId("list"), 1);
  addSplitter(byId("graph"), -1);
  byId("fold").addEventListener("click", () => (byId("list").hidden ? openFilter() : showList(false)));
  narrowWindow.addEventListener("change", () => showList(!narrowWindow.matches));
  showList(!narrowWindow.matches);
}

function openFilter() {
  showList(true);
  byId("filter").focus();
  byId("filter").select();
}
