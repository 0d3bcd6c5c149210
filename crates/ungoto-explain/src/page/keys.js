// The keys of the page. Those of a column and of a splitter are with them.

// Moves the focus among `items`, of which Tab stops at one at most.
function moveFocus(items, step) {
  const place = [...items].indexOf(document.activeElement);
  items[place < 0 ? 0 : place + step]?.focus();
}

function setUpKeys() {
  onKeys(byId("filter"), { Enter: openMatch, ArrowDown: () => moveFocus(byId("functions").children, 1) });
  onKeys(byId("functions"), {
    ArrowUp: () => moveFocus(byId("functions").children, -1),
    ArrowDown: () => moveFocus(byId("functions").children, 1),
  });

  const nodes = () => byId("drawing").querySelectorAll(".node");
  onKeys(byId("drawing"), {
    ArrowUp: () => moveFocus(nodes(), -1),
    ArrowDown: () => moveFocus(nodes(), 1),
    Enter: (event) => toggleMark(event.target.dataset.key, byId("graph")),
  });

  addEventListener("keydown", (event) => {
    // Some keyboards type brackets with AltGr, which reports Control too.
    const isShortcut = event.metaKey || (event.ctrlKey && !event.altKey) || (event.altKey && event.key.length > 1);
    if (event.defaultPrevented || isShortcut || !view.story) return;
    const action = pageKeys(event.target)[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  });
}

function pageKeys(focused) {
  const escape = () => {
    uncoverColumns();
    toggleMark(null);
  };
  // Escape empties a filter that has text.
  if (focused.matches("#filter, select")) return focused.matches("#filter") && focused.value ? {} : { Escape: escape };

  const [back, forth] = [-1, 1].map((step) => () => openStage(view.stage + step));
  const change = (step) => () => view.columns.get(view.story.stages[view.stage])?.visitChange(step);
  const keys = { "[": back, "]": forth, n: change(1), p: change(-1), "/": openFilter, Escape: escape };
  // Where there is something to scroll, the arrows do that.
  return focused.closest(".lines, #drawing, #costs") ? keys : { ...keys, ArrowLeft: back, ArrowRight: forth };
}
