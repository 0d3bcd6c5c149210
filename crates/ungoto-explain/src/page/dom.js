// Making elements, and listening to them. Strings only ever become text nodes, so nothing from the input is read as markup.

const byId = (id) => document.getElementById(id);

function element(tag, className = "", ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// Unlike a spread, this takes any number of children.
function fill(parent, children) {
  parent.replaceChildren();
  for (const child of children) parent.append(child);
  return parent;
}

function button(onClick, ...children) {
  const made = element("button", "", ...children);
  made.addEventListener("click", onClick);
  return made;
}

// Tab stops at one child of `parent`: the current one, or else the first.
function makeCurrent(parent, current) {
  for (const child of parent.children) {
    child.classList.toggle("current", child === current);
    child.tabIndex = child === (current ?? parent.firstChild) ? 0 : -1;
  }
}

function onKeys(target, actions) {
  target.addEventListener("keydown", (event) => {
    if (!actions[event.key] || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    actions[event.key](event);
  });
}

// A pointer that moves less than this, in pixels, has clicked.
const LEAST_DRAG = 4;

// Calls `move` with each event of a drag, and how far right and down it has gone since the last. A drag is no click.
function onDrag(target, move) {
  let isDragging = false;
  target.addEventListener("pointerdown", (start) => {
    isDragging = false;
    const isOnScrollbar = start.target === target && (start.offsetX >= target.clientWidth || start.offsetY >= target.clientHeight);
    if (start.button !== 0 || isOnScrollbar) return;

    let last = start;
    const follow = (event) => {
      const [right, down] = [event.clientX - last.clientX, event.clientY - last.clientY];
      isDragging ||= Math.hypot(right, down) >= LEAST_DRAG;
      if (!isDragging) return;
      last = event;
      move(event, right, down);
    };
    const ending = new AbortController();
    addEventListener("pointermove", follow, { signal: ending.signal });
    for (const type of ["pointerup", "pointercancel"]) addEventListener(type, () => ending.abort(), { signal: ending.signal });
  });
  target.addEventListener("click", (event) => isDragging && event.stopPropagation());
}

const grouped = (number) => number.toLocaleString("en").replace("-", "−");
const signed = (number) => (number > 0 ? "+" : "") + grouped(number);
const counted = (number, noun) => `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;

function addTo(lists, key, item) {
  if (!lists.has(key)) lists.set(key, []);
  lists.get(key).push(item);
}
