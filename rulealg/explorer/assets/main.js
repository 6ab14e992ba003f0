// The controls and the table, and the state that they share with the plot.

const ROWS_PER_PAGE = 50;
const MAX_CELL_ITEMS = 20;
const MAX_SINGLE_COLUMN_PIXELS = 900; // as in page.css

const query = new Query();
const hasSeveralTargets = data.targets?.length > 1;
const boundInputs = new Map(); // from each measure to its { minInput, maxInput }
const headerCells = new Map(); // from each measure to its header in the table
let listedPatterns; // those that pass the filters, in sort order
let pageIndex = 0;
let selectedPattern = null;

const plot = new ScatterPlot(query, { getSelected: () => selectedPattern, onSelect: selectPattern, onBrush: applyBrush });

// Evaluates the query, and redraws everything.
function applyQuery() {
  const mask = query.evaluateMask();
  listedPatterns = query.getOrder().filter((pattern) => mask[pattern]);
  pageIndex = 0;
  if (selectedPattern !== null && !mask[selectedPattern]) selectedPattern = null;
  const listedText = listedPatterns.length < patternCount ? `${formatNumber(listedPatterns.length)} of ` : "";
  getElement("status").textContent = listedText + pluralize(patternCount, data.noun);
  getElement("expression").textContent = query.toPython();
  getElement("chips").replaceChildren(...query.itemFilters.map(createFilterChip));
  plot.drawPoints(mask);
  renderPage();
}

// Redraws what depends on the page and on the selection.
function renderPage() {
  const start = pageIndex * ROWS_PER_PAGE;
  const stop = Math.min(start + ROWS_PER_PAGE, listedPatterns.length);
  getElement("table").tBodies[0].replaceChildren(...Array.from(listedPatterns.subarray(start, stop), createTableRow));
  const direction = query.descending ? "descending" : "ascending";
  for (const [measure, cell] of headerCells) cell.ariaSort = measure === query.sortMeasure ? direction : null;
  getElement("page-range").textContent = stop ? `${formatNumber(start + 1)} to ${formatNumber(stop)}` : "";
  getElement("previous").disabled = pageIndex === 0;
  getElement("next").disabled = stop === listedPatterns.length;
  getElement("detail").replaceChildren(...renderDetail(selectedPattern, addItemFilter));
  plot.drawOverlay();
}

function createTableRow(pattern) {
  const row = createElement("tr", {
    ariaSelected: pattern === selectedPattern,
    onclick: () => selectPattern(pattern),
    onmouseenter: () => plot.drawOverlay(pattern),
  });
  for (const side of data.sides) row.append(createElement("td", {}, ...createItemTags(getItems(side, pattern), side, MAX_CELL_ITEMS)));
  if (hasSeveralTargets) row.append(createElement("td", {}, createTargetTag(pattern)));
  for (const { values, decimals } of measures) row.append(createElement("td", { className: "number" }, formatNumber(values[pattern], decimals)));
  return row;
}

function selectPattern(pattern) {
  selectedPattern = pattern;
  pageIndex = Math.floor(listedPatterns.indexOf(pattern) / ROWS_PER_PAGE);
  renderPage();
  const isDetailBesideTable = innerWidth > MAX_SINGLE_COLUMN_PIXELS;
  const scrollTarget = isDetailBesideTable ? document.querySelector("tr[aria-selected=true]") : getElement("detail");
  scrollTarget.scrollIntoView({ block: "nearest" });
}

function addItemFilter(side, item) {
  const isDuplicate = query.itemFilters.some((filter) => filter.side === side && filter.item === item);
  if (!isDuplicate) query.itemFilters.push({ side, item, isNegated: false });
  applyQuery();
}

// Returns the element that shows an item filter, with buttons to negate it and to remove it.
function createFilterChip(filter) {
  function negateFilter() {
    filter.isNegated = !filter.isNegated;
    applyQuery();
  }
  function removeFilter() {
    query.itemFilters.splice(query.itemFilters.indexOf(filter), 1);
    applyQuery();
  }
  const caption = `${filter.side || data.noun} ${filter.isNegated ? "lacks" : "has"}`;
  return createElement("span", { className: filter.isNegated ? "chip negated" : "chip" },
    createElement("button", { title: "Switch between has and lacks", onclick: negateFilter }, caption),
    createElement("bdi", {}, data.labels[filter.item]),
    createElement("button", { title: "Remove", onclick: removeFilter }, "×"));
}

// Copies the target and the bounds from their inputs to the query, and applies it.
function readInputs() {
  const readNumber = (input) => (Number.isFinite(input.valueAsNumber) ? input.valueAsNumber : null);
  query.targetIndex = hasSeveralTargets ? getElement("target").selectedIndex - 1 : ANY_TARGET; // option 0 is "Any"
  for (const [measure, { minInput, maxInput }] of boundInputs) {
    query.bounds.set(measure, { min: readNumber(minInput), max: readNumber(maxInput) });
  }
  applyQuery();
}

// Sets bounds from a box dragged on the plot, rounded to about a pixel. An edge beyond all the points sets no bound.
function applyBrush(ranges) {
  for (const { measure, min, max } of ranges) {
    if (!(measure.min < measure.max)) continue;
    const requiredDigits = 2 + Math.ceil(Math.log10(Math.max(-min, max) / (max - min)));
    const digits = Math.min(Math.max(requiredDigits, 3), 15);
    const roundBound = (value, roundInteger) => (measure.isInteger ? roundInteger(value) : Number(value.toPrecision(digits)));
    const { minInput, maxInput } = boundInputs.get(measure);
    minInput.value = min > measure.min ? roundBound(min, Math.ceil) : "";
    maxInput.value = max < measure.max ? roundBound(max, Math.floor) : "";
  }
  readInputs();
}

// Sorts by `measure`, best first, or reverses the order if it is already the sort measure.
function sortByMeasure(measure) {
  query.descending = measure === query.sortMeasure ? !query.descending : measure.descending;
  query.sortMeasure = measure;
  applyQuery();
}

function movePage(step) {
  pageIndex += step;
  renderPage();
}

function moveSelection(event) {
  const step = STEP_BY_ARROW_KEY[event.key];
  if (!step) return;
  event.preventDefault();
  const index = selectedPattern === null ? pageIndex * ROWS_PER_PAGE : listedPatterns.indexOf(selectedPattern) + step;
  if (listedPatterns[index] !== undefined) selectPattern(listedPatterns[index]);
}

function clearFilters() {
  query.itemFilters = [];
  if (hasSeveralTargets) getElement("target").selectedIndex = 0;
  for (const input of document.querySelectorAll("input")) input.value = "";
  readInputs();
}

function createTableHeader() {
  const headerRow = getElement("table").tHead.rows[0];
  for (const side of data.sides) headerRow.append(createElement("th", {}, side));
  if (hasSeveralTargets) headerRow.append(createElement("th", {}, "target"));
  for (const measure of measures) {
    const button = createElement("button", { title: "Sort", onclick: () => sortByMeasure(measure) }, measure.name);
    headerCells.set(measure, createElement("th", { className: "number" }, button));
  }
  headerRow.append(...headerCells.values());
}

function createSearchControls() {
  const container = getElement("searches");
  for (const side of hasHeads ? [...data.sides, ANY_SIDE] : [ANY_SIDE]) {
    container.append(createSearchBox(side, () => listedPatterns, addItemFilter));
  }
  if (hasSeveralTargets) {
    const options = ["Any", ...data.targets.map(({ name }) => name)].map((name) => createElement("option", {}, name));
    container.append(createElement("label", {}, "Target", createElement("select", { id: "target", onchange: readInputs }, ...options)));
  }
}

function createBoundControls() {
  for (const measure of measures) {
    const createInput = (labelSuffix, operator, extreme) => {
      const extremeText = Number.isFinite(extreme) ? Number(extreme.toPrecision(measure.isInteger ? 15 : 3)) : "";
      return createElement("input", {
        type: "number", step: "any", ariaLabel: `${measure.name} ${labelSuffix}`, placeholder: `${operator} ${extremeText}`,
        oninput: readInputs,
      });
    };
    const minInput = createInput("at least", "≥", measure.min);
    const maxInput = createInput("at most", "≤", measure.max);
    boundInputs.set(measure, { minInput, maxInput });
    getElement("bounds").append(createElement("div", {}, createElement("span", {}, measure.name), minInput, maxInput));
  }
}

createTableHeader();
createSearchControls();
createBoundControls();
getElement("previous").onclick = () => movePage(-1);
getElement("next").onclick = () => movePage(1);
getElement("copy").onclick = () => navigator.clipboard.writeText(query.toPython());
getElement("copy").hidden = !navigator.clipboard;
getElement("reset").onclick = clearFilters;
getElement("table").onmouseleave = () => plot.drawOverlay();
getElement("table").onkeydown = moveSelection;
document.querySelector("main").hidden = false;
applyQuery();
