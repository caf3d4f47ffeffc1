// @ts-check
// The lists of findings, of what has none, and of what wasn't checked.

const PAGE = 50;
const PRINTED = 1000;
const GAPS = 5;
let printing = false;

/**
 * Shows a list a page at a time. Paper has no buttons, so it gets one long page.
 * @template T
 * @param {string} listId @param {string} navId
 * @param {(item: T) => HTMLElement} draw
 * @param {(range: string, all: T[]) => void} describe
 */
function pager(listId, navId, draw, describe) {
  /** @type {T[]} */
  let items = [];
  let page = 0;
  const nav = byId(navId), previous = element("button", "Previous"), label = element("span"), next = element("button", "Next");
  const pages = () => Math.ceil(items.length / PAGE);
  const render = () => {
    const start = printing ? 0 : page * PAGE;
    const shown = items.slice(start, start + (printing ? PRINTED : PAGE));
    byId(listId).replaceChildren(...shown.map(draw));
    nav.hidden = pages() < 2;
    label.textContent = `Page ${number(page + 1)} of ${number(pages())}`;
    // A disabled button would drop the focus.
    previous.ariaDisabled = String(page === 0);
    next.ariaDisabled = String(page >= pages() - 1);
    describe(shown.length < items.length ? `${number(start + 1)}–${number(start + shown.length)} of ` : "", items);
  };
  /** @param {number} step */
  const turn = step => {
    if (page + step < 0 || page + step >= pages()) return;
    page += step;
    render();
    const first = /** @type {HTMLElement} */ (byId(listId).firstElementChild);
    first.tabIndex = -1;
    first.focus({preventScroll: true});
    nav.parentElement?.scrollIntoView();
  };
  previous.onclick = () => turn(-1);
  next.onclick = () => turn(1);
  nav.append(previous, label, next);
  return {render, show(/** @type {T[]} */ all) { items = all; page = 0; render(); }};
}

/** @param {string} label @param {HTMLElement} content */
function aside(label, content) {
  const line = element("p", "", "hint");
  line.append(element("b", label), content);
  return line;
}

/** @param {Row} row @returns {[label: string, tone: string]} */
function badgeOf(row) {
  if (isUrgent(row)) return ["Urgent", "urgent"];
  if (row.grade !== "anyway") return [GRADES[row.grade], row.grade];
  const what = row.waiver ? "Waived" : {deny: "Refused", warn: "Warning", audit: "Audit"}[row.severity] ?? "Info";
  return [what + " anyway", "anyway"];
}

/** @param {Row} row @param {[label: string, tone: string]} badge @param {HTMLElement[]} lines @param {(string | false)[]} facts */
function drawRow(row, [label, tone], lines, facts) {
  const item = element("li", "", tone), body = element("div"), title = element("h3", subjectOf(row));
  if (row.consequence || row.waiver) title.append(" ", element("span", capital(row.consequence || row.waiver), "consequence"));
  body.append(title, ...lines, element("p", facts.filter(Boolean).join(" · "), "facts"));
  item.append(element("span", label, "badge"), body);
  return item;
}

/** @param {Row} row */
function drawFinding(row) {
  const lines = [element("p", row.message, "message")], gone = row.grade === "fixed" || row.grade === "lifted";
  if (row.already && isRefusal(row) && row.baseline !== "unchanged") lines.push(element("p", "It is refused already, and would get this further refusal.", "muted"));
  if (row.waiverReason) lines.push(aside("Reason: ", element("span", row.waiverReason)));
  if (row.hint && !gone) lines.push(aside("How to fix: ", element("span", row.hint)));
  if (row.expression && !gone) lines.push(aside("Must be true: ", element("code", row.expression)));
  return drawRow(row, badgeOf(row), lines, [
    row.verdict && capital(row.baseline), row.check !== "not-checked" && row.grade !== "skipped" && `check ${row.check}`, placeOf(row), row.field,
    row.targetNamespace && `deploys to ${row.targetNamespace}`, row.owner && `owner ${row.owner}`, row.objects && `on ${row.objects}`,
  ]);
}

/** Shows what wasn't checked, where the list doesn't. @param {View} view */
function drawGaps(view) {
  const listed = new Set(view.listed.filter(isUnchecked)), gaps = view.unchecked.filter(row => !listed.has(row));
  const shown = gaps.slice(0, printing ? PRINTED : GAPS);
  byId("gaps").hidden = !gaps.length;
  byId("gap-list").replaceChildren(...shown.map(row => element("li", `${subjectOf(row)}: ${row.message}`)));
  if (gaps.length > shown.length) byId("gap-list").append(element("li", `And ${number(gaps.length - shown.length)} more.`));
  byId("gaps-more").hidden = gaps.length === shown.length;
  byId("gaps-more").textContent = "Show all";
}

const findings = pager("findings", "pages", drawFinding, (range, all) => {
  byId("status").textContent = `${range}${counted(all.length, "finding")}${filter.size ? ` with ${describeFilter()}` : ""}`;
  byId("check-note").hidden = !all.some(row => /\/\d+$/.test(row.check));
});
const clean = pager("clean", "clean-pages", (/** @type {Row} */ row) => drawRow(row, ["No finding", "clean"], [], [placeOf(row), row.owner && `owner ${row.owner}`]), (range, all) => {
  byId("clean-status").textContent = range + counted(all.length, data.noun);
});
