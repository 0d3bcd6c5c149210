// A sheet on the screen. Rows are made in chunks as they come into view, so that any length is quick.

const CHUNK = 120;
const LINE_HEIGHT = 18;

// The nested spans of one row. Of those with the same extent, the first is the one that a click chooses.
function markUp(text, spans, choice) {
  const open = [{ made: element("div", "line"), start: 0, end: text.length }];
  let done = 0;
  const advance = (to) => {
    if (to > done) open.at(-1).made.append(text.slice(done, to));
    done = Math.max(done, to);
  };
  const closeBefore = (place) => {
    for (; open.length > 1 && open.at(-1).end <= place; open.pop()) advance(open.at(-1).end);
  };
  for (const [start, end, key] of spans.toSorted((one, other) => one[0] - other[0] || other[1] - one[1])) {
    closeBefore(start);
    if (open.length === 1 || open.at(-1).start !== start || open.at(-1).end !== end) {
      advance(start);
      const made = element("span", key.includes("%") ? "value" : "block");
      made.dataset.key = key;
      open.at(-1).made.append(made);
      open.push({ made, start, end });
    }
    if (choice?.all.has(key)) open.at(-1).made.classList.add(choice.same.has(key) ? "chosen" : "successor");
  }
  closeBefore(Infinity);
  advance(text.length);
  return open[0].made;
}

class Column {
  constructor(sheet) {
    this.sheet = sheet;
    this.rows = sheet.rows();
    this.found = [];
    this.chunks = [];
    for (let first = 0; first < this.rows.length; first += CHUNK) {
      const chunk = element("div", "chunk");
      chunk.style.height = `${Math.min(CHUNK, this.rows.length - first) * LINE_HEIGHT}px`;
      this.chunks.push(chunk);
    }
    this.lines = fill(element("div", sheet.stage ? "lines ir" : "lines"), this.chunks);
    this.lines.addEventListener("scroll", () => this.paint());
    this.next = button(() => this.visit(this.visited + 1));
    this.next.title = "Go to the next";
    this.heading = element("header", "", element("h3", "", sheet.title), element("small", "", sheet.detail), this.next);
    this.element = element("section", "", this.heading, this.lines);
  }

  paint() {
    const [top, height] = [this.lines.scrollTop, CHUNK * LINE_HEIGHT];
    const last = Math.min(this.chunks.length - 1, Math.floor((top + window.screen.height) / height) + 1);
    for (let index = Math.floor(top / height); index <= last; index++) {
      if (this.chunks[index].hasChildNodes()) continue;
      fill(this.chunks[index], this.rows.slice(index * CHUNK, (index + 1) * CHUNK).map((row) => this.line(row)));
    }
  }

  line(row) {
    const line = markUp(row.text, this.sheet.spans(row), this.choice);
    if (row.change) line.classList.add(row.change);
    if (line.querySelector(".chosen, .successor")) line.classList.add("found");
    return line;
  }

  // Marks the keys of `choice`, which may be null. Where the value is gone, its successors count as finds.
  choose(choice) {
    this.choice = choice;
    const rowsWith = (keys) => {
      const has = (row) => this.sheet.spans(row).some((span) => keys.has(span[2]));
      return [...this.rows.keys()].filter((index) => has(this.rows[index]));
    };
    this.found = choice ? rowsWith(choice.same) : [];
    if (choice && !this.found.length) this.found = rowsWith(choice.all);
    this.visited = -1;
    this.next.hidden = !choice;
    this.next.disabled = !this.found.length;
    this.next.textContent = `${counted(this.found.length, "line")} ↓`;
    this.chunks.forEach((chunk) => chunk.replaceChildren());
    this.paint();
  }

  visit(number) {
    this.visited = number % this.found.length;
    this.reveal(this.found[this.visited]);
  }

  // Goes to the definition of what is chosen, or else to the first change.
  revealInterest() {
    const definition = this.found.findIndex((index) => /^b\d/.test(this.rows[index].text));
    if (this.found.length) this.visit(this.choice.isBlock ? Math.max(definition, 0) : 0);
    else if (!this.choice) this.reveal(this.rows.findIndex((row) => row.change));
  }

  reveal(index) {
    const offset = index * LINE_HEIGHT - this.lines.scrollTop;
    if (index >= 0 && (offset < 0 || offset > this.lines.clientHeight - 4 * LINE_HEIGHT)) {
      this.lines.scrollTop += offset - this.lines.clientHeight / 4;
    }
    this.paint();
  }
}
