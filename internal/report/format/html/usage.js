// @ts-check
// Who uses each entry of the inventory.

/** @typedef {{entry: Row, all: Row[], users: Row[]}} Entry An entry, with its rows that the filter matches, and those of them that name a user. */

const USERS_SHOWN = 3;
const usageRows = rowsOf(data.usage);

/** @param {Row} row */
const userOf = row => subjectOf(row) + (data.clusters.length ? ` in cluster ${row.cluster}` : "");

/** @param {Term[]} terms @returns {Entry[]} */
function entriesMatching(terms) {
  const some = matching(withFacets(usageRows, ["cluster", "namespace"]), data.usage, terms);
  // In a fleet, an entry is used by nobody only if that is so in every cluster.
  return [...grouped(some, row => `${row.mirror}\n${row.key}`).values()].map(all => ({entry: all[0], all, users: all.filter(row => row.kind)}));
}

/** @type {Record<string, (entry: Entry) => boolean>} */
const USES = {used: ({users}) => users.length > 0, unused: ({users}) => !users.length, unlisted: ({all}) => all.some(row => row.state === "Not listed")};

/** @param {View} view */
function listedEntries({entries}) {
  const use = filter.get("use");
  return use === undefined ? entries : entries.filter(entry => Object.hasOwn(USES, use) && USES[use](entry));
}

/** @param {View} view Its search has a key. */
function usersWords({entries, terms}) {
  const users = new Set(entries.flatMap(entry => entry.users).map(userOf)).size;
  const isOwn = entries.every(({entry}) => terms.some(term => term.word === entry.key.toLowerCase()));
  return `${users ? counted(users, "workload") : "no workload"} ${users > 1 ? "use" : "uses"} ${isOwn ? "that key" : "the entry that covers that key"}`;
}

/** @param {View} view @param {Totals} totals @param {string} scope */
function usageAnswer(view, totals, scope) {
  const {entries, terms} = view;
  const unused = entries.filter(USES.unused).length, unlisted = entries.filter(USES.unlisted).length;
  let text = `${counted(entries.length - unused, "key")} in use${scope}`;
  if (unlisted) text += `, ${number(unlisted)} of them not listed`;
  if (unused) text += `; ${counted(unused, "entry")} used by nobody`;
  if (!entries.length) text = "No entry matches the filter";
  else if (terms.some(term => term.sort === "key") && new Set(entries.map(({entry}) => entry.key)).size === 1) text = capital(usersWords(view)) + scope.replace(/ in this view$/, "");
  return totals.unchecked ? `${text}, but ${notChecked(totals)}` : text;
}

/** @param {Entry} entry */
function drawEntry({entry, all, users}) {
  const row = element("tr"), key = element("td"), cell = element("td", users.length ? "" : "Nobody"), list = element("ul");
  key.append(element("b", entry.key), element("small", `mirror ${entry.mirror}`));
  const fill = () => {
    const shown = printing ? users.slice(0, PRINTED) : users;
    for (const user of shown) list.append(element("li", userOf(user)));
    if (shown.length < users.length) list.append(element("li", `And ${number(users.length - shown.length)} more, which the saved CSV has.`));
  };
  if (users.length > USERS_SHOWN && !printing) {
    const details = element("details");
    details.append(element("summary", counted(users.length, "workload")), list);
    details.addEventListener("toggle", fill, {once: true});
    details.open = shownView.entries.length === 1 && users.length <= PRINTED;
    cell.append(details);
  } else if (users.length) {
    fill();
    cell.append(list);
  }
  const states = [...grouped(all, each => each.state)];
  const state = states.length === 1 ? entry.state : states.map(([words, some]) => `${words} in ${[...new Set(some.map(each => each.cluster))].join(", ")}`).join("; ");
  row.append(key, element("td", state), cell);
  return row;
}

const usage = pager("usage-rows", "usage-pages", drawEntry, (range, all) => {
  byId("usage-status").textContent = range + counted(all.length, "entry");
});
