// @ts-check
// The totals of a view, and the answer that they give in words.

const unscanned = new Set(data.clusters.filter(cluster => !cluster.scanned).map(cluster => cluster.name));

/** @typedef {ReturnType<typeof totalsOf>} Totals */

/** For each result, a bit for each total that has counted it. That is quicker than a set for each. */
const countedIn = new Uint16Array(data.results.length);

/** Counts each workload once under each grade, and a refused one under the gravest impact among these findings. @param {Row[]} some @param {Row[]} unchecked */
function totalsOf(some, unchecked) {
  const t = {
    refused: 0, urgent: 0, rollout: 0, running: 0, newlyRefused: 0, further: 0, furtherUrgent: 0, anyway: 0, warning: 0, skipped: 0,
    unchecked: 0, undecided: 0, unscanned: 0,
    // The rest count findings.
    waived: 0, fixed: 0, lifted: 0, loosened: 0, new: 0, unchanged: 0,
  };
  /** 1 for the first row of a result that a total meets, and then 0. @param {Row} row @param {number} total Its number. */
  const once = (row, total) => {
    const result = data.results[row.index], before = countedIn[result];
    countedIn[result] |= 1 << total;
    return Number(countedIn[result] !== before);
  };
  let requestsRefused = 0;
  for (const row of some) {
    const {grade, baseline} = row;
    if (baseline === "new" || baseline === "unchanged") t[baseline]++;
    if (grade === "refused" || grade === "further") {
      const {impact} = row, added = baseline !== "unchanged";
      if (grade === "further" || added && row.already) {
        t.further += once(row, 0);
        if (impact === "pods") t.furtherUrgent += once(row, 1);
      } else if (added) t.newlyRefused += once(row, 2);
      if (grade === "further") continue;
      t.refused += once(row, 3);
      if (impact === "pods") t.urgent += once(row, 4);
      if (impact !== "running") requestsRefused += once(row, 5);
    } else if (grade === "warning") t.warning += once(row, 6);
    else if (grade === "skipped") t.skipped += once(row, 7);
    else if (grade === "anyway" && row.severity === "deny") t.anyway += once(row, 8);
    else if (grade === "waived" || grade === "fixed" || grade === "lifted" || grade === "loosened") t[grade]++;
  }
  for (const row of unchecked) {
    t.unchecked += once(row, 9);
    if (row.check !== "not-checked") t.undecided += once(row, 10);
    if (unscanned.has(row.cluster) && row.name === "cluster " + row.cluster) t.unscanned++;
  }
  for (const list of [some, unchecked]) for (const row of list) countedIn[data.results[row.index]] = 0;
  return {...t, rollout: requestsRefused - t.urgent, running: t.refused - requestsRefused};
}

const wholeTotals = totalsOf(rows, allUnchecked);

/** A whole cluster must not read as one workload. @param {{unchecked: number, unscanned: number}} totals */
function notChecked({unchecked, unscanned}) {
  const parts = [unscanned && counted(unscanned, "cluster"), unchecked > unscanned && number(unchecked - unscanned) + (unscanned ? " more" : "")];
  return parts.filter(Boolean).join(" and ") + " not checked";
}

/** @param {Totals} totals @param {string} scope @param {number} objects How many were read, or Infinity if that isn't known. */
function answerOf(totals, scope, objects) {
  const {refused, newlyRefused, unchecked, skipped, waived} = totals;
  const verb = data.baseline && !data.whatIf ? data.verb.replace(/refused|failed/, "newly $&") : data.verb;
  const leading = data.baseline ? newlyRefused : refused;
  let text;
  if (!refused && !totals.warning && !waived && !totals.loosened && objects <= skipped + totals.undecided) {
    return `${unchecked ? "Incomplete: nothing" : "Nothing"} was checked${scope}${skipped ? `: ${counted(skipped, data.noun)} skipped` : ""}`;
  }
  if (!refused && unchecked) text = `Incomplete: ${notChecked(totals)}, nothing ${data.whatIf ? "newly " : ""}refused among the rest${scope}`;
  else text = `${leading ? counted(leading, data.noun) : "No " + data.noun} ${verb}${scope}`;
  if (refused > leading) text += leading ? `, ${number(refused)} in all` : `, but ${number(refused)} ${data.command === "lint" ? "did" : "would be"} as before`;
  if (refused && unchecked) text += `, and ${notChecked(totals)}`;
  if (skipped) text += `, with ${number(skipped)}${objects < Infinity ? " of " + number(objects) : ""} skipped`;
  // It fails the run, so it can't wait for the line below.
  if (totals.further) text += `; ${counted(totals.further, data.noun)} already refused would get a further refusal${totals.furtherUrgent ? ` (${number(totals.furtherUrgent)} urgent)` : ""}`;
  if (waived) text += `; ${counted(waived, "finding")} waived`;
  return (totals.loosened ? "The change loosens the check. " : "") + text;
}

/** Says in words which part of the report the filter leaves. @param {string[]} narrowed */
function scopeOf(narrowed) {
  const places = PLACES.filter(place => filter.has(place)).map(place => ` ${place === "owner" ? "for" : "in"} ${place} ${facetWord(place, filter.get(place) ?? "")}`);
  return data.scope + places.filter(words => !(data.scope + " ").includes(words + " ")).join("") + (narrowed.length > places.length ? " in this view" : "");
}

/** Whether the search names only workloads that were judged, and nothing with a finding that is still there. @param {View} view */
const isClean = view => view.named && view.clean.length > 0 && view.found.every(row => row.grade === "fixed");

/** @param {View} view @param {Totals} totals */
function cleanAnswer({clean}, totals) {
  const one = clean.length === 1, who = one ? subjectOf(clean[0]) : `All ${number(clean.length)} matching ${data.noun}s`;
  if (totals.unchecked) return `${who} ${one ? "has" : "have"} no finding, but ${notChecked(totals)} may concern ${one ? "it" : "them"}`;
  return `${who} ${one ? "is" : "are"} clean${data.scope}`;
}

/** Whether a row names each place that the filter does, or shows only because it may be anywhere. @param {Row} row */
const isPlaced = row => PLACES.every(place => !filter.get(place) || row[place] || place === "namespace" && row.targetNamespace);

/** @param {View} view @param {Totals} totals @param {string[]} narrowed */
function narrowedAnswer(view, totals, narrowed) {
  if (isClean(view)) return cleanAnswer(view, totals);
  const cluster = narrowed.length === 1 ? data.clusters.find(({name}) => name === filter.get("cluster")) : undefined;
  if (cluster) return answerOf(totals, scopeOf(narrowed), cluster.objects);
  if (view.named && isUnjudged(view)) {
    const subjects = new Set(view.found.map(subjectOf));
    return `Not checked: ${subjects.size === 1 ? [...subjects][0] : `${number(subjects.size)} that match`}`;
  }
  // A mistyped name must not read as a clean one. A gap that may be anywhere doesn't show that a place exists.
  const wasJudged = view.clean.length > 0 && !view.entries.length && !filter.has("check") && !filter.has("baseline");
  if (wasJudged || view.totalled.some(row => !isUnchecked(row) || isPlaced(row))) return answerOf(totals, scopeOf(narrowed), Infinity);
  const none = view.entries.length ? `${usersWords(view)}, and no finding names it` : "no finding matches the filter";
  return totals.unchecked ? `Incomplete: ${notChecked(totals)}, and ${none}` : capital(none);
}

/** @param {string} id @param {string} text */
function showText(id, text) {
  byId(id).textContent = text;
  byId(id).hidden = !text;
}

/** @param {View} view @param {Totals} totals */
function drawHeadline(view, totals) {
  const narrowed = [...filter.keys()].filter(key => !DIVISIONS.includes(key));
  let whole = answerOf(wholeTotals, data.scope, data.objects);
  if (data.differences) whole += `; ${counted(data.differences, "difference")} from the engine`;
  let text = showsUsage ? usageAnswer(view, totals, scopeOf(narrowed)) : narrowed.length ? narrowedAnswer(view, totals, narrowed) : whole;
  const isPlaceless = (/** @type {Row} */ row) => row.grade === "refused" && !isPlaced(row);
  const placeless = PLACES.some(place => filter.get(place)) ? totalsOf(view.totalled.filter(isPlaceless), []).refused : 0;
  if (placeless) text += `; ${number(placeless)} of the refused may belong elsewhere`;
  const elsewhere = {unchecked: wholeTotals.unchecked - totals.unchecked, unscanned: wholeTotals.unscanned - totals.unscanned};
  // A unit can deploy to any namespace, so the others' gaps are still admitted to.
  if (elsewhere.unchecked) text += `; ${notChecked(elsewhere)} elsewhere`;
  // Someone who asks about one workload must not take "not newly refused" for "admitted".
  const anyway = totals.anyway ? `${counted(totals.anyway, data.noun)} would be refused anyway` : "";
  const leadsWithAnyway = anyway && narrowed.length > 0 && !totals.refused;
  if (leadsWithAnyway) text += `; ${anyway}`;
  const [, lead, rest] = /^(.*?(?:; |$))(.*)$/s.exec(text) ?? [];
  byId("answer").replaceChildren(lead, element("span", rest));
  document.title = `${text} · vapmirror ${data.command}`;
  showText("asides", [anyway && !leadsWithAnyway && `${anyway}, with or without the change.`, totals.lifted && `${counted(totals.lifted, "finding")} would be lifted.`].filter(Boolean).join(" "));
  showText("baseline-counts", data.baseline && !showsUsage ? `Findings against the ${data.baseline}: ${number(totals.new)} new, ${number(totals.unchanged)} unchanged, ${number(totals.fixed)} fixed.` : "");
  byId("filter-bar").hidden = !filter.size;
  byId("filtered").textContent = `Filtered by ${describeFilter()}.${narrowed.length && !showsUsage ? ` The whole report: ${whole}.` : ""}`;
  drawSearchNote(view);
}

/** Says how the search was taken, where that may be a surprise. @param {View} view */
function drawSearchNote({terms, found, clean, entries}) {
  const sorts = terms.map(term => term.sort), nothing = !found.length && !clean.length && !entries.length;
  let words = sorts.includes("key") ? "A key is matched exactly." : sorts.includes("name") ? "A name is matched exactly." : "";
  if (nothing && !showsUsage) {
    words = cleanRows.length
      ? `If that is a name, it isn't known to be clean: it may be misspelt, left out, or reported under what owns it.`
      : `This report doesn't name what is clean, so it can't tell that from a misspelt name.`;
  }
  byId("search-note").hidden = sorts.every(sort => sort === "part") || !words && !nothing;
  byId("search-words").textContent = words;
}
