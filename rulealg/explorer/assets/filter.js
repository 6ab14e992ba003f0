// The current filters and sort order, their equivalent in Python, and the search box for items.

const ANY_SIDE = "";
const ANY_TARGET = -1;
const MAX_SUGGESTIONS = 12;
const STEP_BY_ARROW_KEY = { ArrowDown: 1, ArrowUp: -1 };

// Returns, for `side` or else for every side, the array of each pattern's itemset.
const getSideArrays = (side) => (side === ANY_SIDE ? data.sides : [side]).map((name) => data[name]);

class Query {
  itemFilters = []; // of { side, item, isNegated }
  bounds = new Map(measures.map((measure) => [measure, { min: null, max: null }]));
  targetIndex = ANY_TARGET;
  sortMeasure = findMeasure(data.sortMeasure);
  descending = this.sortMeasure.descending;
  #orderCache = new Map();

  // Returns a mask with 1 for each pattern that passes all the filters.
  evaluateMask() {
    const mask = new Uint8Array(patternCount).fill(1);
    for (const { side, item, isNegated } of this.itemFilters) {
      const hasItem = markItemsetsWith(item);
      const [firstSide, secondSide = firstSide] = getSideArrays(side);
      for (let pattern = 0; pattern < patternCount; pattern++) {
        mask[pattern] &= (hasItem[firstSide[pattern]] | hasItem[secondSide[pattern]]) ^ isNegated;
      }
    }
    if (this.targetIndex !== ANY_TARGET) {
      for (let pattern = 0; pattern < patternCount; pattern++) mask[pattern] &= data.targetIndices[pattern] === this.targetIndex;
    }
    for (const [{ values }, { min, max }] of this.bounds) {
      if (min !== null) for (let pattern = 0; pattern < patternCount; pattern++) mask[pattern] &= values[pattern] >= min;
      if (max !== null) for (let pattern = 0; pattern < patternCount; pattern++) mask[pattern] &= values[pattern] <= max;
    }
    return mask;
  }

  // Returns all the patterns sorted by `measure`, with NaN last. The payload's order breaks ties.
  getOrder(measure = this.sortMeasure, descending = this.descending) {
    const cacheKey = `${descending} ${measure.name}`;
    if (!this.#orderCache.has(cacheKey)) {
      const keys = measure.sortKeys;
      const sign = descending ? -1 : 1;
      const compare = (left, right) =>
        sign * (keys[left] - keys[right]) || isNaN(keys[left]) - isNaN(keys[right]) || left - right;
      this.#orderCache.set(cacheKey, new Uint32Array(patternCount).map((_, pattern) => pattern).sort(compare));
    }
    return this.#orderCache.get(cacheKey);
  }

  // Returns the Python expression that gives the listed patterns.
  toPython() {
    let code = data.sourcePython;
    if (this.targetIndex !== ANY_TARGET) code += `.for_target(${data.targets[this.targetIndex].python})`;
    const predicate = this.#formatPredicate();
    if (predicate) code += `.where(${predicate})`;
    const isReversed = this.descending !== this.sortMeasure.descending;
    const direction = isReversed ? `, descending=${this.descending ? "True" : "False"}` : "";
    return `${code}.sort(${this.sortMeasure.python}${direction})`;
  }

  #formatPredicate() {
    const itemTerms = this.itemFilters.map(({ side, item, isNegated }) => {
      const functionName = side === ANY_SIDE ? "contains" : `${side}_contains`;
      return `${isNegated ? "~" : ""}ra.${functionName}(${data.itemPython[item]})`;
    });
    const comparisons = [];
    for (const [measure, { min, max }] of this.bounds) {
      if (min !== null) comparisons.push(`${measure.python} >= ${min}`);
      if (max !== null) comparisons.push(`${measure.python} <= ${max}`);
    }
    const needsParentheses = itemTerms.length + comparisons.length > 1; // & binds tighter than a comparison
    return [...itemTerms, ...comparisons.map((code) => (needsParentheses ? `(${code})` : code))].join(" & ");
  }
}

function markItemsetsWith(item) {
  const mask = new Uint8Array(itemsets.length);
  const { offsets, values } = itemsets;
  for (let itemset = 0; itemset < itemsets.length; itemset++) {
    for (let index = offsets[itemset]; index < offsets[itemset + 1]; index++) mask[itemset] |= values[index] === item;
  }
  return mask;
}

// Returns, for each item, how many of `patterns` have it on `side`.
function countItemUses(side, patterns) {
  const itemsetCounts = new Int32Array(itemsets.length);
  for (const sideArray of getSideArrays(side)) {
    for (const pattern of patterns) itemsetCounts[sideArray[pattern]]++;
  }
  const itemCounts = new Int32Array(data.labels.length);
  const { offsets, values } = itemsets;
  for (let itemset = 0; itemset < itemsets.length; itemset++) {
    for (let index = offsets[itemset]; index < offsets[itemset + 1]; index++) itemCounts[values[index]] += itemsetCounts[itemset];
  }
  return itemCounts;
}

// Removes accents and case.
const normalizeText = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
let normalizedLabels; // computed on first use

// Returns the items of `patterns` whose label contains `text`: an exact match first, and then the most used.
function suggestItems(text, side, patterns) {
  normalizedLabels ??= data.labels.map(normalizeText);
  const searchText = normalizeText(text.trim());
  const counts = countItemUses(side, patterns);
  const suggestions = [];
  normalizedLabels.forEach((label, item) => {
    if (counts[item] && label.includes(searchText)) suggestions.push({ item, count: counts[item], isExact: label === searchText });
  });
  suggestions.sort((left, right) => right.isExact - left.isExact || right.count - left.count);
  return suggestions.slice(0, MAX_SUGGESTIONS);
}

// Returns a combobox that suggests the items of `getPatterns()` on `side`, and calls `onChoose(side, item)`.
function createSearchBox(side, getPatterns, onChoose) {
  const list = createElement("ul", { className: "options", role: "listbox", hidden: true });
  const input = createElement("input", {
    id: `search-${side || "any"}`, type: "search", placeholder: "Find an item", autocomplete: "off", role: "combobox",
  });
  let suggestions = [];
  let activeIndex = 0;

  function renderSuggestions() {
    const options = suggestions.map(({ item, count }, index) =>
      createElement("li", { role: "option", ariaSelected: index === activeIndex, onmousedown: (event) => chooseSuggestion(event, index) },
        createElement("span", {}, data.labels[item]),
        createElement("span", { className: "muted number" }, pluralize(count, data.noun))));
    if (!options.length) options.push(createElement("li", { className: "muted" }, `No ${data.noun} listed has such an item here.`));
    list.replaceChildren(...options);
    list.hidden = false;
  }

  function updateSuggestions() {
    suggestions = suggestItems(input.value, side, getPatterns());
    activeIndex = 0;
    renderSuggestions();
  }

  function chooseSuggestion(event, index) {
    event.preventDefault();
    if (list.hidden || !suggestions[index]) return;
    input.value = "";
    list.hidden = true;
    onChoose(side, suggestions[index].item);
  }

  function handleKey(event) {
    const step = STEP_BY_ARROW_KEY[event.key];
    if (event.key === "Enter") chooseSuggestion(event, activeIndex);
    else if (event.key === "Escape") list.hidden = true;
    else if (step && list.hidden) updateSuggestions();
    else if (step) {
      event.preventDefault();
      activeIndex = (activeIndex + step + suggestions.length) % suggestions.length;
      renderSuggestions();
    }
  }

  input.oninput = updateSuggestions;
  input.onclick = updateSuggestions;
  input.onkeydown = handleKey;
  input.onblur = () => (list.hidden = true);
  list.onclick = (event) => event.preventDefault(); // the label would otherwise click the input, and reopen the list
  const anySideCaption = hasHeads ? "In either" : "With";
  return createElement("label", {}, side === ANY_SIDE ? anySideCaption : `In the ${side}`, input, list);
}
