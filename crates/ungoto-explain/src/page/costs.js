// The tables of what each step cost and saved. A click on a heading sorts by it.

const FIGURES = { runs: "Runs", changes: "Changes", milliseconds: "Time, ms", instructions: "Instructions saved", blocks: "Blocks saved" };

function sumOf(step, costs) {
  const sum = { step };
  for (const key of Object.keys(FIGURES)) sum[key] = costs.reduce((total, cost) => total + cost[key], 0);
  return sum;
}

function costRow(cost) {
  const saving = (count) => element("td", count > 0 ? "good" : count < 0 ? "bad" : "", grouped(count));
  const texts = [cost.step, grouped(cost.runs), grouped(cost.changes), cost.milliseconds.toFixed(3)];
  return element("tr", "", ...texts.map((text) => element("td", "", text)), saving(cost.instructions), saving(cost.blocks));
}

function summaryOf(functions) {
  const total = (figure) => functions.reduce((sum, entry) => sum + figure(entry), 0);
  const instructions = `From ${counted(total((entry) => entry.before), "instruction")} to ${grouped(total((entry) => entry.after))}`;
  const [before, after] = [0, 1].map((end) => total((entry) => entry.bytes[end]));
  if (!before) return instructions;
  const percent = signed(Math.round((1000 * (after - before)) / before) / 10 || 0);
  return `${instructions}, and from ${counted(before, "byte")} of code to ${grouped(after)} (${percent}%)`;
}

class CostTable {
  constructor(table) {
    this.table = table;
    this.headings = new Map();
    for (const [key, title] of Object.entries({ step: "Step", ...FIGURES })) {
      this.headings.set(key, element("th", "", button(() => this.sortBy(key), title)));
    }
    table.createTHead().append(element("tr", "", ...this.headings.values()));
    this.body = table.createTBody();
  }

  // `functions` are those that the costs are of.
  show(costs, functions) {
    const byStep = new Map();
    for (const cost of costs) addTo(byStep, cost.step, cost);
    this.costs = [...byStep].map(([step, parts]) => sumOf(step, parts));
    this.table.createCaption().textContent = summaryOf(functions);
    this.paint();
  }

  // The first click sorts one way, the second the other way, and the third brings back the order of running.
  sortBy(key) {
    const directions = key === "step" ? ["ascending", "descending"] : ["descending", "ascending"];
    const direction = directions[directions.indexOf(this.headings.get(key).ariaSort) + 1] ?? null;
    for (const [other, heading] of this.headings) heading.ariaSort = other === key ? direction : null;
    this.key = direction && key;
    this.paint();
  }

  paint() {
    const { key } = this;
    const costs = [...this.costs];
    if (key) {
      const sign = this.headings.get(key).ariaSort === "ascending" ? 1 : -1;
      costs.sort((one, other) => sign * (key === "step" ? one.step.localeCompare(other.step) : one[key] - other[key]));
    }
    fill(this.body, [...costs, sumOf("total", costs)].map(costRow));
  }
}
