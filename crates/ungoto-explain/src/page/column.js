// A sheet on the screen. Rows are made in chunks as they come into view, so that any length is quick.

const CHUNK = 120;
const LINE_HEIGHT = 18;
// Text that starts within this many pixels of the right edge is as good as unseen.
const LEAST_TEXT_SEEN = 120;
const GUTTER = 16;

const outerFirst = (one, other) => one[0] - other[0] || other[1] - one[1];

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
  for (const [start, end, key] of spans.toSorted(outerFirst)) {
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

const indentOf = (row) => Math.max(row.text.search(/\S/), 0);

// The first row of each run of changed ones.
const changesOf = (rows) => [...rows.keys()].filter((index) => rows[index].change && !rows[index - 1]?.change);

class Column {
  // `onMark` gets the key that is picked by keyboard, or nothing.
  constructor(sheet, onMark) {
    this.sheet = sheet;
    this.rows = sheet.rows();
    this.changes = changesOf(this.rows);
    this.found = [];
    this.cursor = -1;
    this.top = 0;
    this.makeLines();

    this.nextFound = button(() => this.visit(this.found, 1));
    this.nextFound.className = "next-mark";
    this.nextChange = button(() => this.visitChange(1), `${counted(this.changes.length, "change")} ↓`);
    Object.assign(this.nextChange, { className: "next-change", title: "Next change (n)", hidden: !this.changes.length });
    const detail = element("small", "", sheet.detail);
    detail.title = sheet.detail;
    this.heading = element("header", "", element("h3", "", sheet.title), detail, this.nextChange, this.nextFound);
    this.element = element("section", "", this.heading, sheet.note ? element("p", "note", sheet.note) : "", this.lines);
    this.element.dataset.kind = sheet.kind;

    const page = () => Math.floor(this.lines.clientHeight / LINE_HEIGHT) - 1;
    onKeys(this.lines, {
      ArrowUp: () => this.moveCursor(-1),
      ArrowDown: () => this.moveCursor(1),
      PageUp: () => this.moveCursor(-page()),
      PageDown: () => this.moveCursor(page()),
      Home: () => this.moveCursor(-Infinity),
      End: () => this.moveCursor(Infinity),
      Enter: () => onMark(this.nextKeyAtCursor()),
    });
  }

  makeLines() {
    this.chunks = [];
    for (let first = 0; first < this.rows.length; first += CHUNK) {
      const chunk = element("div", "chunk");
      chunk.style.height = `${Math.min(CHUNK, this.rows.length - first) * LINE_HEIGHT}px`;
      this.chunks.push(chunk);
    }
    this.lines = fill(element("div", this.sheet.stage ? "lines ir" : "lines"), this.chunks);
    Object.assign(this.lines, { tabIndex: 0, role: "group", ariaLabel: this.sheet.title });
    // Otherwise how far it can scroll sideways would depend on the chunks that have been made.
    this.lines.style.setProperty("--longest", this.rows.reduce((most, row) => Math.max(most, row.text.length), 0));

    this.lines.addEventListener("scroll", () => {
      this.paint();
      if (this.lines.scrollTop !== this.top) this.followIndentation();
      this.top = this.lines.scrollTop;
    });
    this.lines.addEventListener("focus", () => this.cursor < 0 && this.setCursor(this.rowsInView()[0]));
    this.lines.addEventListener("pointerdown", (event) => {
      const line = event.target.closest(".line");
      if (line) this.setCursor(Number(line.dataset.row));
    });
  }

  paint() {
    const [top, height] = [this.lines.scrollTop, CHUNK * LINE_HEIGHT];
    const last = Math.min(this.chunks.length - 1, Math.floor((top + window.screen.height) / height) + 1);
    for (let index = Math.floor(top / height); index <= last; index++) {
      if (this.chunks[index].hasChildNodes()) continue;
      const rows = this.rows.slice(index * CHUNK, (index + 1) * CHUNK);
      fill(this.chunks[index], rows.map((row, offset) => this.line(row, index * CHUNK + offset)));
    }
  }

  line(row, index) {
    const line = markUp(row.text, this.sheet.spans(row), this.choice);
    line.dataset.row = index;
    if (row.change) line.classList.add(row.change);
    if (index === this.cursor) line.classList.add("cursor");
    if (line.querySelector(".chosen, .successor")) line.classList.add("found");
    return line;
  }

  lineAt(index) {
    return this.chunks[Math.floor(index / CHUNK)]?.children[index % CHUNK];
  }

  // The first row that is wholly in view, and the one after the last.
  rowsInView() {
    const { scrollTop, clientHeight } = this.lines;
    return [Math.ceil(scrollTop / LINE_HEIGHT), Math.floor((scrollTop + clientHeight) / LINE_HEIGHT)];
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

    // Only the IR has blocks.
    this.nextFound.hidden = !choice || (choice.isBlock && !this.sheet.stage);
    this.nextFound.disabled = !this.found.length;
    this.nextFound.textContent = this.found.length ? `${counted(this.found.length, "line")} ↓` : "not here";
    this.nextFound.title = this.found.length ? "Next marked line" : "It is made later, or it has been removed or folded into its user";
    this.chunks.forEach((chunk) => chunk.replaceChildren());
    this.paint();
  }

  setCursor(index) {
    this.lineAt(this.cursor)?.classList.remove("cursor");
    this.cursor = index;
    this.lineAt(index)?.classList.add("cursor");
  }

  moveCursor(step) {
    const [first, end] = this.rowsInView();
    const from = this.cursor >= first - 1 && this.cursor <= end ? this.cursor : first;
    this.setCursor(Math.max(0, Math.min(from + step, this.rows.length - 1)));
    const top = this.cursor * LINE_HEIGHT;
    this.lines.scrollTop = Math.min(top, Math.max(this.lines.scrollTop, top + LINE_HEIGHT - this.lines.clientHeight));
    this.paint();
    this.revealSideways(this.cursor);
  }

  // The first key of the cursor's line, or the one after that which is marked.
  nextKeyAtCursor() {
    const spans = this.sheet.spans(this.rows[this.cursor]).toSorted(outerFirst);
    const keys = [...new Set(spans.map((span) => span[2]))];
    return keys[keys.indexOf(this.choice?.key) + 1];
  }

  // Goes to the nearest of the rows `indices` after the cursor, or before it, and round at the ends.
  visit(indices, step) {
    const ahead = step > 0 ? indices.find((index) => index > this.cursor) : indices.findLast((index) => index < this.cursor);
    this.reveal(ahead ?? indices.at(step > 0 ? 0 : -1));
  }

  visitChange(step) {
    this.visit(this.changes, step);
  }

  // Goes to the definition of what is chosen, or else to the first change.
  revealInterest() {
    const label = this.choice?.isBlock ? this.found.find((index) => /^b\d/.test(this.rows[index].text)) : undefined;
    this.reveal(this.choice ? (label ?? this.found[0]) : this.changes[0]);
  }

  reveal(index) {
    if (index === undefined) return;
    this.setCursor(index);
    const offset = index * LINE_HEIGHT - this.lines.scrollTop;
    if (offset < 0 || offset > this.lines.clientHeight - 4 * LINE_HEIGHT) {
      this.lines.scrollTop += offset - this.lines.clientHeight / 4;
    }
    this.paint();
    this.revealSideways(index);
  }

  // The style sheet makes that padding `1ch`.
  characterWidth() {
    return parseFloat(getComputedStyle(this.lines).scrollPaddingLeft);
  }

  // Brings the start of a row's text into view, and then the start of its mark.
  revealSideways(index) {
    const { lines } = this;
    const margin = indentOf(this.rows[index]) * this.characterWidth();
    if (margin < lines.scrollLeft || margin > lines.scrollLeft + lines.clientWidth - LEAST_TEXT_SEEN) {
      lines.scrollLeft = margin - lines.clientWidth / 8;
    }
    const box = this.lineAt(index)?.querySelector(".chosen, .successor")?.getBoundingClientRect();
    if (box) {
      const end = Math.min(box.right, box.left + LEAST_TEXT_SEEN) + GUTTER;
      lines.scrollLeft += Math.max(0, end - lines.getBoundingClientRect().left - lines.clientWidth);
    }
    this.top = lines.scrollTop;
  }

  // Deeply nested code would otherwise scroll by as blank lines.
  followIndentation() {
    const { scrollLeft, clientWidth } = this.lines;
    const rows = this.rows.slice(...this.rowsInView());
    const width = this.characterWidth();
    const isSeen = (row) => indentOf(row) * width < scrollLeft + clientWidth - LEAST_TEXT_SEEN && row.text.length * width > scrollLeft;
    if (rows.filter(isSeen).length >= rows.length / 2) return;
    const indents = rows.map(indentOf).sort((one, other) => one - other);
    this.lines.scrollLeft = indents[indents.length >> 1] * width - clientWidth / 8;
  }
}
