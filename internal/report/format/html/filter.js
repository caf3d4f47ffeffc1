// @ts-check
// The filter: what it matches, and how it is kept in the address.

/** The facets, with the words for their values if they are a fixed set. @type {Record<string, Record<string, string> | null>} */
const FACETS = {
  cluster: null, namespace: null, owner: null, check: null,
  grade: GRADES,
  impact: {pods: "Urgent", rollout: "Next rollout", running: "Running"},
  baseline: {new: "New", unchanged: "Unchanged", fixed: "Fixed"},
};
/** The facets that say where a workload is. */
const PLACES = ["cluster", "namespace", "owner"];
/** The facets that the totals divide by. The totals ignore them, or all but one would be 0. */
const DIVISIONS = ["grade", "impact"];
const SEARCHED = ["kind", "namespace", "name", "owner", "check", "file", "field", "message", "hint", "expression", "waiver", "within", "baseline"];

/** The chosen value of each facet, and the text under "search". "" is a value: no namespace, or no owner. @type {Map<string, string>} */
const filter = new Map();

function readAddress() {
  filter.clear();
  for (const [key, value] of new URLSearchParams(location.hash.slice(1))) {
    if (key === "search" ? value.trim() : Object.hasOwn(FACETS, key)) filter.set(key, value);
  }
}

function writeAddress() {
  const address = new URL(location.href);
  address.hash = new URLSearchParams([...filter]).toString();
  try {
    history.replaceState(null, "", address);
  } catch {
    // A sandboxed frame may not change its address. The filter works without.
  }
}

/** Only a refusal has an impact here, though its workload's other findings carry it too. @param {Row} row @param {string} facet */
const facetOf = (row, facet) => facet === "impact" && row.grade !== "refused" ? "" : row[facet];

/** @param {string} facet @param {string} value */
function facetWord(facet, value) {
  const words = FACETS[facet];
  return words && Object.hasOwn(words, value) ? words[value] : value || "(none)";
}

/** @param {Row[]} some @param {string[]} facets */
function withFacets(some, facets) {
  for (const facet of facets) {
    const wanted = filter.get(facet);
    if (wanted !== undefined) some = some.filter(row => facetOf(row, facet) === wanted);
  }
  return some;
}

function describeFilter() {
  return [...filter].map(([key, value]) => key === "search" ? `search “${value.trim()}”` : `${key} ${facetWord(key, value)}`).join(", ");
}

/** Built at the first search. @type {{lowered: string[], names: Set<string>} | undefined} */
let searchIndex;

function indexForSearch() {
  const lowered = data.strings.map(text => text.toLowerCase()), names = new Set();
  for (const column of ["name", ...PLACES]) for (const cell of data.columns[column]) names.add(lowered[cell]);
  return {lowered, names};
}

/**
 * A term that is quoted, or is the name of something in the report, matches only as a whole: app-1 is not app-10.
 * Any other, and one that ends in a star, matches any part of a text.
 * @param {string} term @returns {(row: Row) => boolean}
 */
function termMatcher(term) {
  const {lowered, names} = searchIndex ??= indexForSearch();
  const quoted = term.startsWith('"'), word = quoted ? term.replaceAll('"', "") : term.replace(/\*$/, "");
  const path = word.split("/"), last = path.pop() ?? "";
  const whole = quoted || word === term && last !== "" && names.has(last);
  const bounded = new RegExp(`(?<![\\w-]|\\w\\.)${word.replace(/[^\w\s]/g, "\\$&")}(?![\\w-]|\\.\\w)`);
  // The term is looked for once in each distinct string, not once in each finding.
  const hits = lowered.map(text => text.includes(word) && (!whole || bounded.test(text)));
  const columns = SEARCHED.map(column => data.columns[column]);
  /** @param {number[]} cells @param {Row} row */
  const at = (cells, row) => cells[cells.length > 1 ? row.index : 0];
  /** @param {string} label */
  const onBadge = label => ` ${label.toLowerCase()} `.includes(whole ? ` ${word} ` : ` ${word}`);
  const grades = Object.keys(GRADES).filter(grade => onBadge(GRADES[grade])), urgent = onBadge("Urgent");
  /** Deployment/app, shop/app and Deployment/shop/app all name an object. @param {Row} row */
  const namesObject = row => {
    const name = lowered[at(data.columns.name, row)];
    return (whole ? name === last : name.startsWith(last)) &&
      path.every(part => ["kind", "namespace", "cluster"].some(column => lowered[at(data.columns[column], row)] === part));
  };
  return row => columns.some(cells => hits[at(cells, row)]) || grades.includes(row.grade) || urgent && isUrgent(row) || path.length > 0 && namesObject(row);
}

/**
 * @typedef {object} View
 * @property {Row[]} listed What the whole filter matches.
 * @property {Row[]} totalled The same, of every grade and impact.
 * @property {Row[]} unchecked What wasn't checked, and so may hide findings that the filter would match.
 */

const allUnchecked = rows.filter(row => row.grade === "unchecked");

/** @returns {View} */
function currentView() {
  let totalled = withFacets(rows, Object.keys(FACETS).filter(facet => !DIVISIONS.includes(facet)));
  for (const term of filter.get("search")?.toLowerCase().match(/"[^"]+"?|[^\s"]+/g) ?? []) totalled = totalled.filter(termMatcher(term));
  // A gap that names no namespace, such as a kind that couldn't be listed, concerns them all.
  const unchecked = allUnchecked.filter(row => PLACES.every(place => !filter.has(place) || !row[place] || row[place] === filter.get(place)));
  const listed = filter.get("grade") === "unchecked" && !filter.has("search") ? unchecked : withFacets(totalled, DIVISIONS);
  return {listed, totalled, unchecked};
}
