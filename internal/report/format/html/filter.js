// @ts-check
// The filter: what it matches, and how it is kept in the address.

/** The facets, with the words for their values if they are a fixed set. @type {Record<string, Record<string, string> | null>} */
const FACETS = {
  cluster: null, namespace: null, owner: null, check: null,
  grade: GRADES,
  impact: {pods: "Urgent", rollout: "Next rollout", running: "Running"},
  baseline: {new: "New", unchanged: "Unchanged", fixed: "Fixed"},
  use: {used: "In use", unused: "Used by nobody", unlisted: "Not listed"},
};
/** The facets that say where a workload is. */
const PLACES = ["cluster", "namespace", "owner"];
/** The facets that the totals divide by. The totals ignore them, or all but one would be 0. */
const DIVISIONS = ["grade", "impact", "use"];
/** The keys of the filter that the inventory's view has. */
const OF_USAGE = ["cluster", "namespace", "use", "search"];

/** The chosen value of each facet, and the text under "search". "" is a value: no namespace, or no owner. @type {Map<string, string>} */
const filter = new Map();
let showsUsage = false;

/** @param {string} key */
const applies = key => showsUsage ? OF_USAGE.includes(key) : key !== "use";

function readAddress() {
  const address = new URLSearchParams(location.hash.slice(1));
  showsUsage = address.get("view") === "inventory" && data.usage.rows > 0;
  filter.clear();
  for (const [key, value] of address) {
    if (applies(key) && (key === "search" ? value.trim() : Object.hasOwn(FACETS, key))) filter.set(key, value);
  }
}

/** @param {boolean} amends Whether this continues the last step, which Back then undoes together with it. */
function writeAddress(amends) {
  const address = new URL(location.href);
  address.hash = new URLSearchParams([...showsUsage ? [["view", "inventory"]] : [], ...filter]).toString();
  if (address.href === location.href) return;
  try {
    history[amends ? "replaceState" : "pushState"](null, "", address);
  } catch {
    // A sandboxed frame may not change its address. The filter works without.
  }
}

/** A warning has an impact too, for the day that it is enforced. The facet is about refusals. @param {Row} row @param {string} facet */
const facetOf = (row, facet) => facet === "impact" && !isRefusal(row) ? "" : row[facet];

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

/** A gap, or a unit that doesn't build, is also where it deploys to. If it names no place, it may be in any. @param {Row} row @param {string} place @param {string} wanted */
function mayBeIn(row, place, wanted) {
  const own = row[place], target = place === "namespace" ? row.targetNamespace : "";
  if (target) return target === wanted || own !== "" && own === wanted;
  return own === wanted || own === "" && row.verdict !== "" && (!row.kind || isUnchecked(row));
}

/** @param {Row[]} some */
function inPlaces(some) {
  for (const place of PLACES) {
    const wanted = filter.get(place);
    if (wanted !== undefined) some = some.filter(row => mayBeIn(row, place, wanted));
  }
  return some;
}

/** Keeps the gaps that may hide a finding on one of some objects. Another object's lack of a verdict doesn't. @param {Row[]} gaps @param {Row[]} objects */
function concerning(gaps, objects) {
  const places = [...grouped(objects.filter(row => row.kind), row => `${row.cluster}\n${row.namespace}`).values()].map(([row]) => row);
  return gaps.filter(gap => !gap.kind && places.some(({cluster, namespace}) => mayBeIn(gap, "cluster", cluster) && mayBeIn(gap, "namespace", namespace)));
}

/** Whether all that there is to say of some matches is that they weren't checked. A deployer is itself clean while its unit isn't checked. @param {{found: Row[], clean: Row[]}} matches */
const isUnjudged = ({found, clean}) => found.every(row => isUnchecked(row) || row.grade === "skipped") && (!clean.length || found.some(isUnchecked));

/**
 * @typedef {object} View
 * @property {Term[]} terms The words of the search.
 * @property {Row[]} found The findings in the chosen places that the search matches.
 * @property {Row[]} totalled Those of them that the other facets match, of every grade and impact.
 * @property {Row[]} listed What the whole filter matches.
 * @property {Row[]} clean What has no finding, of all that the places and the search match.
 * @property {boolean} named Whether the search is for objects or units by their name.
 * @property {Row[]} unchecked What wasn't checked, and so may hide findings that the filter would match.
 * @property {Entry[]} entries The inventory's entries that the filter matches, whatever their use.
 */

const allUnchecked = rows.filter(isUnchecked);

/** @returns {View} */
function currentView() {
  const terms = wordsOf(filter.get("search") ?? "").map(termOf);
  let unchecked = inPlaces(allUnchecked);
  if (showsUsage) return {terms, found: [], totalled: [], listed: [], clean: [], named: false, unchecked, entries: entriesMatching(terms)};
  const found = matching(inPlaces(rows), data.findings, terms), clean = matching(withFacets(cleanRows, PLACES), data.clean, terms);
  const named = terms.some(term => term.sort === "name") && found.length + clean.length > 0;
  if (named) unchecked = isUnjudged({found, clean}) ? found.filter(isUnchecked) : [...new Set([...found.filter(isUnchecked), ...concerning(unchecked, [...found, ...clean])])];
  const totalled = withFacets(found, ["check", "baseline"]);
  const listed = withFacets(filter.get("grade") === "unchecked" ? unchecked : totalled, DIVISIONS);
  // A key finds its users too, unless the filter asks something of them that the usage doesn't say.
  const asksForUsers = terms.some(term => term.sort === "key") && [...filter.keys()].every(key => OF_USAGE.includes(key));
  return {terms, found, totalled, listed, clean, named, unchecked, entries: asksForUsers ? entriesMatching(terms) : []};
}
