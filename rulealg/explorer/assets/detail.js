// The details of one pattern: its counts and, if the file has them, sample transactions.

const MAX_HEADING_ITEMS = 500;
const MAX_SAMPLE_PATTERN_ITEMS = 100;
const MAX_SAMPLE_OTHER_ITEMS = 40;

const loadOptionalRows = (name) => (data[name] ? new RaggedArray(name) : null);
const baskets = loadOptionalRows("baskets");
const satisfyingSamples = loadOptionalRows("satisfying");
const violatingSamples = loadOptionalRows("violating");

// Returns the elements of the panel. `onItemClick(side, item)` is called for an item of the heading.
function renderDetail(pattern, onItemClick) {
  if (pattern === null) return [createElement("p", { className: "muted" }, "Choose a row or a point to see its counts.")];
  const elements = [renderHeading(pattern, onItemClick), renderCounts(pattern)];
  if (satisfyingSamples) {
    const title = violatingSamples ? "Satisfied by" : "Found in";
    elements.push(renderSamples(pattern, satisfyingSamples, "satisfying", title));
  }
  if (violatingSamples) elements.push(renderSamples(pattern, violatingSamples, "violating", "Violated by"));
  return elements;
}

function renderHeading(pattern, onItemClick) {
  const heading = createElement("h2", { title: "Click an item to filter by it" });
  for (const [index, side] of data.sides.entries()) {
    if (index > 0) heading.append(" ⇒ ");
    const onClick = (item) => onItemClick(hasHeads ? side : ANY_SIDE, item);
    heading.append(...createItemTags(getItems(side, pattern), side, MAX_HEADING_ITEMS, { onClick }));
  }
  if (data.targets) heading.append(data.headCounts ? " ⇒ " : " ~ ", createTargetTag(pattern));
  return heading;
}

function renderCounts(pattern) {
  const count = data.counts[pattern];
  const total = data.totals[pattern];
  if (data.isPaired) {
    const bodyCountText = pluralize(data.bodyCounts[pattern], "transaction");
    return createElement("p", {}, `Holds in ${formatNumber(count)} of the ${bodyCountText} with its body.`);
  }
  if (data.headCounts) return renderContingencyTable(count, data.bodyCounts[pattern], data.headCounts[pattern], total);
  return createElement("p", {}, `In ${formatNumber(count)} of ${pluralize(total, "transaction")}.`);
}

function renderContingencyTable(count, bodyCount, headCount, total) {
  const rowTitles = hasHeads ? ["Body", "No body"] : ["Inside", "Outside"];
  const columnTitles = hasHeads ? ["Head", "No head", "All"] : ["Class", "Others", "All"];
  const createRow = (title, withHead, rowTotal) => {
    const counts = [withHead, rowTotal - withHead, rowTotal];
    const cells = counts.map((value) => createElement("td", { className: "number" }, formatNumber(value)));
    return createElement("tr", {}, createElement("th", {}, title), ...cells);
  };
  const headers = columnTitles.map((title) => createElement("th", { className: "number" }, title));
  return createElement("table", { id: "counts" },
    createElement("tr", {}, createElement("th", { className: "muted" }, "Transactions"), ...headers),
    createRow(rowTitles[0], count, bodyCount),
    createRow(rowTitles[1], headCount - count, total - bodyCount),
    createRow("All", headCount, total));
}

function renderSamples(pattern, samples, id, title) {
  const lines = Array.from(samples.getRow(pattern), (transaction) => renderTransaction(pattern, transaction));
  const suffix = createElement("span", { className: "muted" }, lines.length ? ", for example" : " none");
  return createElement("div", { id }, createElement("h3", {}, title, suffix), ...lines);
}

// Shows a transaction's id, then a rule's items with the absent ones struck through, then the other items.
function renderTransaction(pattern, transaction) {
  const line = createElement("div", { className: "sample" }, createElement("b", { title: "Its id" }, data.ids[transaction]));
  const otherItems = new Set(baskets.getRow(transaction));
  for (const side of hasHeads ? data.sides : []) {
    const presentItems = [];
    const absentItems = [];
    for (const item of getItems(side, pattern)) {
      const isPresent = otherItems.delete(data.basketItemIndices[item]);
      (isPresent ? presentItems : absentItems).push(item);
    }
    line.append(...createItemTags(presentItems, side, MAX_SAMPLE_PATTERN_ITEMS));
    line.append(...createItemTags(absentItems, "absent", MAX_SAMPLE_PATTERN_ITEMS));
  }
  line.append(...createItemTags([...otherItems], "other", MAX_SAMPLE_OTHER_ITEMS, { labels: data.basketLabels }));
  return line;
}
