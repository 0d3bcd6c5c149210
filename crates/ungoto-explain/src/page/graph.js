// Draws a control-flow graph that has already been laid out.

const BOX = { width: 58, height: 22 };
const ROW_HEIGHT = 48;
const MARGIN = 56;
const MOST_LINES_IN_TOOLTIP = 24;
const EXITS = ["plain", "then", "else", "success", "failure"];

const withNames = (drawing) => ({
  blocks: drawing.blocks.map(([x, row, depth, isHeader]) => ({ x, row, depth, isHeader })),
  lanes: drawing.lanes.map(([target, isBackward, sources, bends]) => {
    return { target, isBackward, bends, sources: sources.map(([source, exit]) => [source, EXITS[exit]]) };
  }),
});

const rowY = (row) => row * ROW_HEIGHT + 26;

function smoothPath(points) {
  const curve = ([x, y], index) => {
    const [lastX, lastY] = points[index];
    const middle = (lastY + y) / 2;
    return `C${lastX} ${middle} ${x} ${middle} ${x} ${y}`;
  };
  return `M${points[0].join(" ")}${points.slice(1).map(curve).join("")}`;
}

function forwardPath(source, target, bends) {
  const half = BOX.height / 2;
  const points = [[source.x, rowY(source.row) + half]];
  if (target.row - source.row - 1 <= bends.length) {
    for (let row = source.row + 1; row < target.row; row++) {
      const x = bends[target.row - row - 1];
      points.push([x, rowY(row) - half], [x, rowY(row) + half]);
    }
  }
  return smoothPath([...points, [target.x, rowY(target.row) - half - 5]]);
}

// From the bottom of the source, along the gap below its row, up its lane, and into the side of the target.
function backwardPath(source, target, bends, side) {
  const half = BOX.height / 2;
  const beside = (block) => block.x + side * (BOX.width / 2 + 14);
  const points = [[bends[source.row - target.row - 1] ?? beside(source), rowY(source.row) + half]];
  for (let row = source.row; row > target.row && bends.length; row--) {
    const x = bends[row - target.row - 1];
    points.push([x, rowY(row) + half], [x, rowY(row) - half]);
  }
  points.push([beside(target), rowY(target.row) + 5]);
  const [first, bottom] = points[0];
  const start = source.x + Math.sign(first - source.x) * 14;
  const [end, endY] = [target.x + side * (BOX.width / 2 + 6), rowY(target.row) - 3];
  const climb = smoothPath(points).slice(1);
  return `M${start} ${bottom}C${start} ${bottom + 14} ${first} ${bottom + 14} ${climb}Q${beside(target)} ${endY} ${end} ${endY}`;
}

function drawLane(lane, blocks) {
  const target = blocks[lane.target];
  const side = lane.bends[0] < target.x ? -1 : 1;
  const classes = (kind) => (lane.isBackward ? `backward ${kind === "failure" ? kind : ""}` : kind);
  const edges = lane.sources.map(([index, kind]) => {
    const source = blocks[index];
    const d = (lane.isBackward ? backwardPath : forwardPath)(source, target, lane.bends, side);
    const isDistant = !lane.bends.length && Math.abs(target.row - source.row) > 1;
    return shape("path", { d, class: `edge ${classes(kind)} ${isDistant ? "distant" : ""}` });
  });
  const tip = lane.isBackward
    ? `M${target.x + (side * BOX.width) / 2} ${rowY(target.row) - 3}l${side * 8} -4v8z`
    : `M${target.x} ${rowY(target.row) - BOX.height / 2}l-4 -7h8z`;
  const kinds = new Set(lane.sources.map((source) => source[1]));
  return [...edges, shape("path", { d: tip, class: `tip ${classes(kinds.size === 1 ? [...kinds][0] : "plain")}` })];
}

function drawBlock(placed, block, generation) {
  return shape(
    "g",
    {
      class: `node ${placed.isHeader ? "header" : ""}`,
      style: `--depth: ${Math.min(placed.depth, 4)}`,
      transform: `translate(${placed.x} ${rowY(placed.row)})`,
      tabindex: -1,
      "data-key": generation + block.label,
    },
    shape("title", {}, block.lines.slice(0, MOST_LINES_IN_TOOLTIP).join("\n")),
    shape("rect", { x: -BOX.width / 2, y: -BOX.height / 2, rx: 4, ...BOX }),
    shape("text", {}, block.label),
  );
}

function drawGraph(sheet, drawing) {
  if (!drawing.blocks.length) return element("p", "", `${counted(sheet.stage.blocks, "block")} are too many to draw.`);
  const places = [...drawing.blocks.map((block) => block.x), ...drawing.lanes.flatMap((lane) => lane.bends)];
  const width = Math.max(...places) + 2 * MARGIN;
  const height = rowY(Math.max(...drawing.blocks.map((block) => block.row)) + 1);
  const blocks = blocksOf(sheet);
  return fill(shape("svg", { viewBox: `${-MARGIN} 0 ${width} ${height}` }), [
    ...drawing.lanes.flatMap((lane) => drawLane(lane, drawing.blocks)),
    ...drawing.blocks.map((placed, index) => drawBlock(placed, blocks[index], sheet.stage.generation)),
  ]);
}

// Marks the blocks of a drawn graph that are chosen, or that name what is.
function markGraph(graph, sheet, choice) {
  const { generation } = sheet.stage;
  const mentions = (text) => irSpans(text, generation).some((span) => choice.same.has(span[2]));
  const isFound = (block) => (choice.isBlock ? choice.same.has(generation + block.label) : block.lines.some(mentions));
  const blocks = blocksOf(sheet);
  graph.querySelectorAll(".node").forEach((node, index) => node.classList.toggle("found", !!choice && isFound(blocks[index])));
}
