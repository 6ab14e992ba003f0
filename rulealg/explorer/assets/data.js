// Decodes the data that payload.py embeds, and formats its parts. Text enters the document only as text nodes.
// A "pattern" and an "item" are indices into the payload's arrays.

const NEWLINE_BYTE = 10;

// Returns the payload's metadata, with a typed array added for each of its arrays.
async function decodePayload(base64) {
  const binaryString = atob(base64);
  const compressed = new Uint8Array(binaryString.length);
  for (let index = 0; index < binaryString.length; index++) compressed[index] = binaryString.charCodeAt(index);
  const stream = new Blob([compressed]).stream().pipeThrough(new DecompressionStream("gzip"));
  const buffer = await new Response(stream).arrayBuffer();

  let offset = new Uint8Array(buffer).indexOf(NEWLINE_BYTE) + 1;
  const payload = JSON.parse(new TextDecoder().decode(buffer.slice(0, offset)));
  for (const [name, bytesPerElement, length] of payload.arrays) {
    const ArrayType = bytesPerElement === 4 ? Int32Array : Float64Array;
    const byteLength = bytesPerElement * length;
    payload[name] = new ArrayType(buffer.slice(offset, offset + byteLength));
    offset += byteLength;
  }
  return payload;
}

const getElement = (id) => document.getElementById(id);
const data = await decodePayload(getElement("data").textContent);
const patternCount = data.counts.length;
const hasHeads = data.sides.length > 1;

// Rows of different lengths, from the payload's arrays `name` and `${name}Sizes`.
class RaggedArray {
  constructor(name) {
    const sizes = data[`${name}Sizes`];
    this.values = data[name];
    this.length = sizes.length;
    this.offsets = new Uint32Array(sizes.length + 1);
    for (let row = 0; row < sizes.length; row++) this.offsets[row + 1] = this.offsets[row] + sizes[row];
  }

  getRow(row) {
    return this.values.subarray(this.offsets[row], this.offsets[row + 1]);
  }
}

const itemsets = new RaggedArray("itemsets");
const getItems = (side, pattern) => itemsets.getRow(data[side][pattern]);

// Returns a measure's description with its values, their finite range and the decimals to show.
function loadMeasure(description, index) {
  const values = data[`measure${index}`];
  let min = Infinity;
  let max = -Infinity;
  let isInteger = true;
  let hasSmallValues = false;
  for (const value of values) {
    if (!Number.isFinite(value)) continue;
    min = Math.min(min, value);
    max = Math.max(max, value);
    isInteger &&= Number.isInteger(value);
    hasSmallValues ||= value !== 0 && Math.abs(value) < 0.01;
  }
  const fractionDecimals = hasSmallValues ? 5 : 3;
  const sortKeys = data[`sortKeys${index}`] ?? values; // p-values that underflow to 0 still differ in these
  return { ...description, values, sortKeys, min, max, isInteger, decimals: isInteger ? 0 : fractionDecimals };
}

const measures = data.measures.map(loadMeasure);
const findMeasure = (name) => measures.find((measure) => measure.name === name);

function formatNumber(value, decimals = 0) {
  if (Number.isNaN(value)) return "–";
  if (value !== 0 && Math.abs(value) < 10 ** -decimals) return value.toExponential(1);
  return value.toLocaleString("en", { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
}

const pluralize = (count, noun) => `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;

function formatPattern(pattern) {
  const formatSide = (side) => Array.from(getItems(side, pattern), (item) => data.labels[item]).join(", ");
  return data.sides.map(formatSide).join(" ⇒ ");
}

function createElement(tagName, properties, ...children) {
  const element = Object.assign(document.createElement(tagName), properties);
  element.append(...children);
  return element;
}

// Returns a tag for each of the first `maxCount` items, followed by the number of others.
function createItemTags(items, className, maxCount, { onClick = null, labels = data.labels } = {}) {
  const tags = Array.from(items.slice(0, maxCount), (item) =>
    createElement("span", { className: `item ${className}`, onclick: onClick && (() => onClick(item)) }, labels[item]));
  if (items.length > maxCount) tags.push(` and ${formatNumber(items.length - maxCount)} more`);
  return tags;
}

function createTargetTag(pattern) {
  return createElement("span", { className: "item head" }, data.targets[data.targetIndices[pattern]].name);
}
