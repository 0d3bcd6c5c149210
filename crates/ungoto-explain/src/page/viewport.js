// The pane through which a graph is seen: dragging, zooming and fitting.

const ZOOM = { least: 0.002, most: 4, step: 1.4, perWheelPixel: 1.004 };

class Viewport {
  constructor(pane) {
    this.pane = pane;
    this.zoom = 1;
    onDrag(pane, (event, right, down) => pane.scrollBy(-right, -down));
    const onWheel = (event) => {
      if (!event.ctrlKey) return;
      event.preventDefault();
      this.zoomBy(ZOOM.perWheelPixel ** -event.deltaY, [event.clientX, event.clientY]);
    };
    pane.addEventListener("wheel", onWheel, { passive: false });
  }

  get graph() {
    return this.pane.querySelector("svg");
  }

  show(content) {
    this.pane.replaceChildren(content);
    this.scale(this.zoom);
  }

  scale(zoom) {
    this.zoom = Math.min(Math.max(zoom, ZOOM.least), ZOOM.most);
    this.graph?.setAttribute("width", this.graph.viewBox.baseVal.width * this.zoom);
  }

  middle() {
    const { left, top } = this.pane.getBoundingClientRect();
    return [left + this.pane.clientWidth / 2, top + this.pane.clientHeight / 2];
  }

  // What is at the point `[x, y]` of the window stays there.
  zoomBy(factor, [x, y] = this.middle()) {
    if (!this.graph) return;
    const before = this.graph.getBoundingClientRect();
    this.scale(this.zoom * factor);
    const after = this.graph.getBoundingClientRect();
    const growth = after.width / before.width;
    this.pane.scrollBy(after.left + (x - before.left) * growth - x, after.top + (y - before.top) * growth - y);
  }

  fit() {
    if (!this.graph) return;
    const { width, height } = this.graph.viewBox.baseVal;
    this.scale(Math.min((this.pane.offsetWidth - 1) / width, (this.pane.offsetHeight - 1) / height, 1));
  }

  reveal(node) {
    const box = node.getBoundingClientRect();
    const [x, y] = this.middle();
    this.pane.scrollBy(box.left + box.width / 2 - x, box.top - y + this.pane.clientHeight / 4);
  }
}
