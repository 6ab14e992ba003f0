// The scatter plot, with a point for each pattern. Patterns that are filtered out remain in gray.

const MUTED_COLOR = "#616e7c";
const GRID_COLOR = "#eceff2";
const FILTERED_OUT_COLOR = "#dde2e7";
const SELECTED_COLOR = "#0b7bd5";
const BRUSH_COLOR = "#2f6fad33";
const MARGIN_PIXELS = { left: 66, right: 74, top: 10, bottom: 44 };
const MAX_PICK_PIXELS = 12;
const MIN_DRAG_PIXELS = 6;
const RING_RADIUS_PIXELS = 7;
const MAX_LINEAR_RATIO = 12; // of the largest value to the smallest; above it, a scale is logarithmic

// From light to dark, interpolated between these RGB colors.
const GRADIENT_STOPS = [[254, 196, 136], [249, 121, 93], [205, 64, 113], [130, 37, 129], [29, 17, 71]];
const PALETTE_SIZE = 64;
const PALETTE = Array.from({ length: PALETTE_SIZE }, (_, index) => {
  const position = (index / PALETTE_SIZE) * (GRADIENT_STOPS.length - 1);
  const stop = Math.floor(position);
  const nextColor = GRADIENT_STOPS[stop + 1];
  const channels = GRADIENT_STOPS[stop].map((value, channel) => Math.round(value + (nextColor[channel] - value) * (position - stop)));
  return `rgb(${channels})`;
});

// Maps the finite values of a measure to positions from `start` to `end`, linearly or logarithmically.
class Scale {
  constructor({ min, max, isInteger }, start, end) {
    Object.assign(this, { min, max, isInteger, start, end });
    this.isLogarithmic = min > 0 && max > MAX_LINEAR_RATIO * min;
    this.domainStart = this.#transformValue(min);
    this.domainLength = this.#transformValue(max) - this.domainStart;
  }

  #transformValue(value) {
    return this.isLogarithmic ? Math.log(value) : value;
  }

  // The result is not finite if `value` is not. A constant measure is centered.
  toPosition(value) {
    let fraction = (this.#transformValue(value) - this.domainStart) / this.domainLength;
    if (!this.domainLength) fraction = Number.isFinite(value) ? 0.5 : NaN;
    return this.start + (this.end - this.start) * fraction;
  }

  toValue(position) {
    const transformed = this.domainStart + (this.domainLength * (position - this.start)) / (this.end - this.start);
    return this.isLogarithmic ? Math.exp(transformed) : transformed;
  }

  // Returns about six round values within the range.
  computeTicks() {
    if (this.domainLength === 0) return [this.min];
    if (!(this.domainLength > 0)) return [];
    const ticks = this.isLogarithmic ? this.#computeLogTicks() : this.#computeLinearTicks();
    return ticks.filter((tick) => tick >= this.min && tick <= this.max);
  }

  #computeLogTicks() {
    const decadeCount = Math.log10(this.max / this.min);
    const decadeStep = Math.ceil(decadeCount / 6);
    const multiples = decadeCount > 2.6 ? [1] : [1, 2, 5];
    const ticks = [];
    for (let exponent = Math.floor(Math.log10(this.min)); 10 ** exponent <= this.max; exponent += decadeStep) {
      ticks.push(...multiples.map((multiple) => Number(`${multiple}e${exponent}`)));
    }
    return ticks;
  }

  #computeLinearTicks() {
    const unit = 10 ** Math.floor(Math.log10(this.domainLength / 5));
    const multiple = [1, 2, 5, 10].find((candidate) => this.domainLength / (unit * candidate) <= 6);
    const step = Math.max(unit * multiple, this.isInteger ? 1 : 0);
    const firstIndex = Math.ceil(this.min / step);
    return Array.from({ length: 8 }, (_, index) => Number(((firstIndex + index) * step).toPrecision(12)));
  }
}

function formatTick(value) {
  if (value !== 0 && Math.abs(value) < 1e-4) return value.toExponential();
  return value.toLocaleString("en", { maximumSignificantDigits: 4, notation: Math.abs(value) >= 1e5 ? "compact" : "standard" });
}

// Resizes a canvas for the display's pixel density, which clears it. Returns its context and its size in CSS pixels.
function resetCanvas(id) {
  const canvas = getElement(id);
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  return { context, width, height };
}

function traceCircle(context, x, y, radius) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
}

const getPointerPosition = (event) => ({ x: event.offsetX, y: event.offsetY });

// The points are on one canvas, and the selection, the hover and the brush are on another above it.
class ScatterPlot {
  #query;
  #callbacks;
  #measureSelects = {}; // the select elements for x, y and color
  #scales = {};
  #mask; // of the patterns that pass the filters
  #visiblePoints = []; // of { pattern, x, y }: the best passing pattern in each cell of 2 by 2 pixels
  #undrawableCount = 0;
  #dragStart = null;

  // `callbacks` has getSelected(), onSelect(pattern) and onBrush([{ measure, min, max }, ...]).
  constructor(query, callbacks) {
    this.#query = query;
    this.#callbacks = callbacks;
    this.#createMeasureSelects();
    const overlay = getElement("overlay");
    overlay.onpointerdown = (event) => {
      this.#dragStart = getPointerPosition(event);
      overlay.setPointerCapture(event.pointerId);
    };
    overlay.onpointermove = (event) => this.#handlePointerMove(getPointerPosition(event));
    overlay.onpointerup = (event) => this.#handlePointerUp(getPointerPosition(event));
    overlay.onpointerleave = () => this.#cancelDrag();
    overlay.onpointercancel = () => this.#cancelDrag();
    new ResizeObserver(() => this.#mask && this.drawPoints()).observe(getElement("plot-area"));
  }

  drawPoints(mask = this.#mask) {
    this.#mask = mask;
    const { context, width, height } = resetCanvas("plot");
    const colorMeasure = this.#getMeasure("color");
    const darkest = PALETTE_SIZE - 1;
    this.#scales = {
      x: new Scale(this.#getMeasure("x"), MARGIN_PIXELS.left, width - MARGIN_PIXELS.right),
      y: new Scale(this.#getMeasure("y"), height - MARGIN_PIXELS.bottom, MARGIN_PIXELS.top),
      color: colorMeasure.descending ? new Scale(colorMeasure, 0, darkest) : new Scale(colorMeasure, darkest, 0),
    };
    this.#drawAxes(context, width, height);

    const [filteredOutPoints, passingPoints] = this.#selectVisiblePoints(width, height);
    this.#visiblePoints = passingPoints;
    this.#drawLayer(context, filteredOutPoints, 1, () => FILTERED_OUT_COLOR);
    this.#drawLayer(context, passingPoints, 0, (pattern) => {
      const value = Math.max(colorMeasure.min, Math.min(colorMeasure.max, colorMeasure.values[pattern]));
      return PALETTE[Math.round(this.#scales.color.toPosition(value))] ?? MUTED_COLOR;
    });
    this.drawOverlay();
  }

  // Circles the selected pattern and `hoveredPattern`, and shades the box of a drag that has reached `dragEnd`.
  drawOverlay(hoveredPattern = null, dragEnd = null) {
    const { context } = resetCanvas("overlay");
    context.lineWidth = 2;
    for (const [pattern, color] of [[hoveredPattern, MUTED_COLOR], [this.#callbacks.getSelected(), SELECTED_COLOR]]) {
      if (pattern === null) continue;
      const [x, y] = ["x", "y"].map((axis) => this.#scales[axis].toPosition(this.#getMeasure(axis).values[pattern]));
      context.strokeStyle = color;
      traceCircle(context, x, y, RING_RADIUS_PIXELS);
      context.stroke();
    }
    if (dragEnd) {
      const { x, y } = this.#dragStart;
      context.fillStyle = BRUSH_COLOR;
      context.fillRect(x, y, dragEnd.x - x, dragEnd.y - y);
    }
    const warning = this.#undrawableCount ? `${formatNumber(this.#undrawableCount)} infinite or undefined, not drawn. ` : "";
    const instructions = `${warning}Click a point to see it. Drag a box to filter.`;
    getElement("hint").textContent = hoveredPattern === null ? instructions : formatPattern(hoveredPattern);
  }

  #createMeasureSelects() {
    const captions = { x: "Across", y: "Up", color: "Colour" };
    for (const [index, [axis, caption]] of Object.entries(captions).entries()) {
      const options = measures.map(({ name }) => createElement("option", {}, name));
      const select = createElement("select", { id: `${axis}-measure`, onchange: () => this.drawPoints() }, ...options);
      const initialMeasure = findMeasure(data.plotMeasures[index]) ?? measures[index % measures.length];
      select.selectedIndex = measures.indexOf(initialMeasure);
      getElement("axes").append(createElement("label", {}, `${caption} `, select));
      this.#measureSelects[axis] = select;
    }
  }

  #getMeasure(axis) {
    return measures[this.#measureSelects[axis].selectedIndex];
  }

  #isDragging(position) {
    return this.#dragStart !== null && Math.hypot(position.x - this.#dragStart.x, position.y - this.#dragStart.y) > MIN_DRAG_PIXELS;
  }

  #handlePointerMove(position) {
    if (this.#isDragging(position)) this.drawOverlay(null, position);
    else this.drawOverlay(this.#findNearestPattern(position));
  }

  #handlePointerUp(position) {
    const dragStart = this.#dragStart;
    const wasDragging = this.#isDragging(position);
    this.#dragStart = null;
    if (wasDragging) {
      this.#callbacks.onBrush(["x", "y"].map((axis) => {
        const values = [dragStart, position].map((corner) => this.#scales[axis].toValue(corner[axis]));
        return { measure: this.#getMeasure(axis), min: Math.min(...values), max: Math.max(...values) };
      }));
      return;
    }
    const pattern = this.#findNearestPattern(position);
    if (pattern !== null) this.#callbacks.onSelect(pattern);
  }

  #cancelDrag() {
    this.#dragStart = null;
    this.drawOverlay();
  }

  // Returns the visible pattern nearest to `position`, or null if none is within MAX_PICK_PIXELS.
  #findNearestPattern(position) {
    let nearestPattern = null;
    let minDistance = MAX_PICK_PIXELS;
    for (const { pattern, x, y } of this.#visiblePoints) {
      const distance = Math.hypot(x - position.x, y - position.y);
      if (distance < minDistance) {
        nearestPattern = pattern;
        minDistance = distance;
      }
    }
    return nearestPattern;
  }

  // Returns the points that are filtered out and those that pass, best first. Each layer has at most one in a cell.
  #selectVisiblePoints(width, height) {
    const xValues = this.#getMeasure("x").values;
    const yValues = this.#getMeasure("y").values;
    const colorMeasure = this.#getMeasure("color");
    const { x: xScale, y: yScale } = this.#scales;
    const occupiedLayers = new Uint8Array(width * height); // a bit for each layer
    const layers = [[], []];
    this.#undrawableCount = 0;
    for (const pattern of this.#query.getOrder(colorMeasure, colorMeasure.descending)) {
      const x = xScale.toPosition(xValues[pattern]);
      const y = yScale.toPosition(yValues[pattern]);
      const layer = this.#mask[pattern];
      if (!Number.isFinite(x + y)) {
        if (layer) this.#undrawableCount++;
        continue;
      }
      const cell = (y >> 1) * width + (x >> 1);
      if (occupiedLayers[cell] & (1 << layer)) continue;
      occupiedLayers[cell] |= 1 << layer;
      layers[layer].push({ pattern, x, y });
    }
    return layers;
  }

  // Draws `points` in reverse, so that the best is on top. The more there are, the smaller they are.
  #drawLayer(context, points, radiusReduction, getColor) {
    const radius = Math.max(1.7, Math.min(4.5, 60 / Math.sqrt(points.length)) - radiusReduction);
    for (const { pattern, x, y } of points.toReversed()) {
      context.fillStyle = getColor(pattern);
      traceCircle(context, x, y, radius);
      context.fill();
    }
  }

  // Draws the grid, the ticks, the color bar and the names of the measures.
  #drawAxes(context, width, height) {
    const { x: xScale, y: yScale, color: colorScale } = this.#scales;
    const { start: left, end: right } = xScale;
    const { start: bottom, end: top } = yScale;
    function fillRectangle(color, ...rectangle) {
      context.fillStyle = color;
      context.fillRect(...rectangle);
    }
    function drawText(text, alignment, x, y, maxWidth) {
      context.fillStyle = MUTED_COLOR;
      context.textAlign = alignment;
      context.fillText(text, x, y, maxWidth);
    }
    context.font = "11px system-ui, sans-serif";
    context.textBaseline = "middle";

    for (const tick of xScale.computeTicks()) {
      fillRectangle(GRID_COLOR, xScale.toPosition(tick), top - 6, 1, bottom - top + 12);
      drawText(formatTick(tick), "center", xScale.toPosition(tick), bottom + 16);
    }
    for (const tick of yScale.computeTicks()) {
      fillRectangle(GRID_COLOR, left - 6, yScale.toPosition(tick), right - left + 12, 1);
      drawText(formatTick(tick), "right", left - 10, yScale.toPosition(tick));
    }
    const swatchHeight = (bottom - top) / PALETTE_SIZE;
    PALETTE.forEach((color, index) => fillRectangle(color, width - 58, bottom - (index + 1) * swatchHeight, 8, swatchHeight + 1));
    for (const tick of colorScale.computeTicks()) {
      drawText(formatTick(tick), "left", width - 46, bottom - (colorScale.toPosition(tick) + 0.5) * swatchHeight);
    }

    drawText(this.#getMeasure("x").name, "center", (left + right) / 2, height - 8);
    drawText(this.#getMeasure("color").name, "center", width - 36, height - 8, 70);
    context.save();
    context.rotate(-Math.PI / 2);
    drawText(this.#getMeasure("y").name, "center", -(bottom + top) / 2, 7);
    context.restore();
  }
}
