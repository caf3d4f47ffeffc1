// @ts-check
// The totals of a view, and the answer that they give in words.

const unscanned = new Set(data.clusters.filter(cluster => !cluster.scanned).map(cluster => cluster.name));

/** @typedef {ReturnType<typeof totalsOf>} Totals */

/** Counts each workload once under each grade, and a refused one under the gravest impact among these findings. @param {Row[]} some @param {Row[]} unchecked */
function totalsOf(some, unchecked) {
  const grades = grouped(some, row => row.grade), of = (/** @type {string} */ grade) => grades.get(grade) ?? [];
  /** @param {Row[]} findings */
  const workloads = findings => new Set(findings.map(row => data.results[row.index])).size;
  const refusals = of("refused"), refused = workloads(refusals), urgent = workloads(refusals.filter(isUrgent));
  const added = refusals.filter(row => row.baseline !== "unchanged"), further = [...of("further"), ...added.filter(row => row.already)];
  const running = refused - workloads(refusals.filter(row => row.impact !== "running"));
  return {
    refused, urgent, running, rollout: refused - urgent - running, newlyRefused: workloads(added.filter(row => !row.already)),
    further: workloads(further), furtherUrgent: workloads(further.filter(isUrgent)),
    anyway: workloads(of("anyway").filter(row => row.severity === "deny")),
    warning: workloads(of("warning")), skipped: workloads(of("skipped")), unchecked: workloads(unchecked),
    unscanned: unchecked.filter(row => unscanned.has(row.cluster) && row.name === "cluster " + row.cluster).length,
    undecided: workloads(unchecked.filter(row => row.check !== "not-checked")),
    // The rest count findings.
    waived: of("waived").length, fixed: of("fixed").length, lifted: of("lifted").length, loosened: of("loosened").length,
    new: some.filter(row => row.baseline === "new").length, unchanged: some.filter(row => row.baseline === "unchanged").length,
  };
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

/** @param {View} view @param {Totals} totals @param {string[]} narrowed */
function narrowedAnswer(view, totals, narrowed) {
  if (isClean(view)) return cleanAnswer(view, totals);
  const cluster = narrowed.length === 1 ? data.clusters.find(({name}) => name === filter.get("cluster")) : undefined;
  if (cluster) return answerOf(totals, scopeOf(narrowed), cluster.objects);
  if (view.named && view.found.every(isUnjudged)) {
    const subjects = new Set(view.found.map(subjectOf));
    return `Not checked: ${subjects.size === 1 ? [...subjects][0] : `all ${number(subjects.size)} that match`}`;
  }
  // A mistyped name must not read as a clean one. A gap that may be anywhere doesn't show that a place exists.
  const isPlaced = (/** @type {Row} */ row) => PLACES.every(place => !filter.has(place) || row[place] || place === "namespace" && row.targetNamespace);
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
