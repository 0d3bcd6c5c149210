// One function's data, as sheets of rows.
//
// A row has a `text`, maybe a `change`, and `spans`. A span is `[start, end, key]`, and a key names a value
// (`0%12`) or a block (`0b3`, `0entry`) after its generation.

async function unpack(packed) {
  const text = atob(packed);
  const bytes = new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).json();
}

const linesOf = (text) => text.split("\n").slice(0, -1);
const valueKey = (generation, index) => `${generation}%${index}`;

// Strings and function names are matched too, so that nothing is found inside them.
const IR_WORD = /"(?:[^"\\]|\\.)*"|@[^\s("]+|(%\d+|(?<![\w.])b\d+\b)/g;

function irSpans(text, generation) {
  const words = [...text.matchAll(IR_WORD)].filter((word) => word[1]);
  const spans = words.map((word) => [word.index, word.index + word[1].length, generation + word[1]]);
  // The entry has no label, so the keyword stands for it.
  return text.startsWith("func ") ? [[0, "func".length, `${generation}entry`], ...spans] : spans;
}

function codeSheet(title, code, generation) {
  const rows = linesOf(code.text).map((text) => ({ text, spans: [] }));
  for (const [line, start, end, value] of code.ties) rows[line].spans.push([start, end, valueKey(generation, value)]);
  return { kind: title.toLowerCase(), title, detail: code.language, rows: () => rows, spans: (row) => row.spans };
}

// The rows of a stage: the lines before it, with those that it removed and added.
function applyEdits(before, edits, isMarked) {
  const rows = [];
  let next = 0;
  const take = (end, change) => {
    while (next < end) rows.push({ text: before[next++], change });
  };
  for (const [start, count, added] of edits) {
    take(start);
    take(start + count, "removed");
    for (const text of linesOf(added)) rows.push({ text, change: isMarked ? "added" : undefined });
  }
  take(before.length);
  return rows;
}

const keptLines = (rows) => rows.filter((row) => row.change !== "removed").map((row) => row.text);

const translationNote = (step) =>
  `${step} makes a new function of the target's own operations, with new numbers. So the count changes, and no line ` +
  "is shown as added or removed. A marked value is followed to what holds it here.";

function stageSheet(stage, earlier) {
  const isContinued = earlier?.stage.generation === stage.generation;
  let rows;
  return {
    kind: "ir",
    stage,
    note: earlier && !isContinued ? translationNote(stage.step) : null,
    title: `After ${stage.step}`,
    detail: `${counted(stage.instructions, "instruction")}, ${counted(stage.blocks, "block")}`,
    growth: earlier ? stage.instructions - earlier.stage.instructions : 0,
    rows: () => (rows ??= applyEdits(isContinued ? keptLines(earlier.rows()) : [], stage.edits, isContinued)),
    spans: (row) => irSpans(row.text, stage.generation),
  };
}

// Each block's label and lines, in the order of its drawing. The entry has no label.
function blocksOf(sheet) {
  const blocks = [{ label: "entry", lines: [] }];
  for (const text of keptLines(sheet.rows())) {
    const label = /^b\d+/.exec(text);
    if (label) blocks.push({ label: label[0], lines: [] });
    blocks.at(-1).lines.push(text);
  }
  return blocks;
}

class Story {
  constructor([data, costs]) {
    this.costs = costs;
    this.drawings = data.drawings;
    this.stages = [];
    for (const stage of data.stages) this.stages.push(stageSheet(stage, this.stages.at(-1)));
    this.input = data.input && codeSheet("Input", data.input, 0);
    this.output = data.output && codeSheet("Output", data.output, data.origins.length);

    this.holders = new Map();
    this.origins = new Map();
    this.replacements = new Map();
    data.origins.forEach((pairs, generation) => {
      for (const [holder, origin] of pairs) {
        addTo(this.holders, valueKey(generation, origin), valueKey(generation + 1, holder));
        addTo(this.origins, valueKey(generation + 1, holder), valueKey(generation, origin));
      }
    });
    data.replacements.forEach((pairs, generation) => {
      for (const [old, fresh] of pairs) addTo(this.replacements, valueKey(generation, old), valueKey(generation, fresh));
    });
  }

  // The keys that are `key` in other generations, and those that have taken their place.
  relatives(key) {
    const closure = (start, ...relations) => {
      const found = new Set(start);
      for (const member of found) {
        for (const relation of relations) relation.get(member)?.forEach((other) => found.add(other));
      }
      return found;
    };
    const same = closure(closure([key], this.origins), this.holders);
    return { same, all: closure(same, this.replacements, this.holders) };
  }
}
