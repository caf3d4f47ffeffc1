// @ts-check
// The search. What a word means depends on the report: a name or a key that it holds is exact, and the rest is text.

/** kubectl's short names, and those of Flux and Argo CD. @type {Record<string, string>} */
const SHORT_NAMES = {
  cronjob: "cj", configmap: "cm", customresourcedefinition: "crd", daemonset: "ds", deployment: "deploy", endpoints: "ep",
  horizontalpodautoscaler: "hpa", ingress: "ing", limitrange: "limits", namespace: "ns", networkpolicy: "netpol", node: "no",
  persistentvolume: "pv", persistentvolumeclaim: "pvc", pod: "po", poddisruptionbudget: "pdb", priorityclass: "pc",
  replicaset: "rs", replicationcontroller: "rc", resourcequota: "quota", service: "svc", serviceaccount: "sa", statefulset: "sts",
  storageclass: "sc", application: "app", applicationset: "appset", helmrelease: "hr", kustomization: "ks", rollout: "ro",
};

/** The words of the page itself, and the findings that they stand for. @type {Map<string, (row: Row) => boolean>} */
const BADGES = new Map([
  ...Object.entries(GRADES).map(([grade, label]) => /** @type {const} */ ([label.toLowerCase(), (/** @type {Row} */ row) => row.grade === grade])),
  ["urgent", isUrgent],
  ["next rollout", row => row.impact === "rollout"],
  ["running", row => row.impact === "running"],
  ["refused anyway", row => row.grade === "anyway" && row.severity === "deny"],
  ["new", row => row.baseline === "new"],
  ["unchanged", row => row.baseline === "unchanged"],
]);
const TERM = new RegExp(`"[^"]+"?|(?:${[...BADGES.keys()].filter(label => label.includes(" ")).join("|")})(?!\\S)|[^\\s"]+`, "g");

/** The columns that hold one name. @type {string[]} */
const NAMES = ["name", "namespace", "targetNamespace", "owner", "cluster", "mirror"];
/** The columns that say what is wrong, and those that say where. */
const PROSE = ["message", "check", "field", "consequence", "waiver", "waiverReason", "state"], PATHS = ["file", "within", "key"];
/** Advice names other keys than the finding's own, so a plain word doesn't look there. */
const ADVICE = ["hint", "expression"];
const TABLES = [data.findings, data.clean, data.usage, data.covered];

/** @typedef {{kind: string, namespace: string, name: string}} Named */
/** @typedef {(row: Row) => boolean} Test */
/**
 * @typedef {object} Term
 * @property {"name" | "key" | "text" | "part"} sort "name" is that of an object or a unit, and "part" is a word with a star.
 * @property {string} [word] The key.
 * @property {(table: Table) => Test} test
 */

/** Built at the first search. @type {ReturnType<typeof indexForSearch> | undefined} */
let searchIndex;

function indexForSearch() {
  const lowered = data.strings.map(text => text.toLowerCase());
  /** @param {string[]} columns */
  const held = columns => {
    /** @type {Set<string>} */
    const texts = new Set();
    for (const table of TABLES) for (const column of columns) for (const cell of table.columns[column] ?? []) texts.add(lowered[cell]);
    return texts;
  };
  // A unit and a gap name their object in a text, such as "HelmRelease shop/web from apps".
  /** @type {Map<number, Named>} */
  const described = new Map();
  for (const cell of new Set([...data.findings.columns.name, ...data.findings.columns.unit, ...data.clean.columns.unit])) {
    const [, kind, namespace = "", name] = /^([A-Z]\w+) (?:([^\s/]+)\/)?([^\s/,]+)/.exec(data.strings[cell]) ?? [];
    if (kind) described.set(cell, {kind: kind.toLowerCase(), namespace: namespace.toLowerCase(), name: name.toLowerCase()});
  }
  const names = held(["name"]);
  for (const {name} of described.values()) names.add(name);
  return {lowered, described, names, places: held(NAMES.slice(1)), keys: held(["key"])};
}

/** Whether a word is a kind as kubectl takes it: deploy, deployments, deployment.apps or deployments.v1.apps. @param {string} word @param {string} kind @param {string} [apiVersion] */
function isKind(word, kind, apiVersion) {
  const [resource, ...rest] = word.split("."), suffix = rest.join(".").replace(/^v\d\w*(\.|$)/, "");
  const group = apiVersion?.includes("/") ? apiVersion.split("/")[0] : "";
  const spellings = [kind, kind + "s", kind + "es", kind.replace(/y$/, "ies"), SHORT_NAMES[kind]];
  return kind !== "" && spellings.includes(resource) && (!suffix || apiVersion === undefined || (group + ".").startsWith(suffix + "."));
}

/** Tests the cells of some columns. Each distinct text is tested once, and not once for each row. @param {Table} table @param {string[]} columns @param {(text: string, cell: number) => boolean} accepts @returns {Test} */
function inColumns(table, columns, accepts) {
  const {lowered} = searchIndex ??= indexForSearch();
  const known = new Int8Array(lowered.length), lists = columns.map(column => table.columns[column]).filter(Boolean);
  return row => {
    for (const cells of lists) {
      const cell = cells[cells.length > 1 ? row.index : 0];
      if ((known[cell] ||= accepts(lowered[cell], cell) ? 1 : -1) > 0) return true;
    }
    return false;
  };
}

/** @param {(Test | false | undefined)[]} tests @returns {Test} */
function anyOf(...tests) {
  const some = /** @type {Test[]} */ (tests.filter(Boolean));
  return row => some.some(test => test(row));
}

/** @param {Table} table @param {string} word @returns {Test} */
function ofKind(table, word) {
  const mayBe = inColumns(table, ["kind"], kind => isKind(word, kind));
  return row => mayBe(row) && (!word.includes(".") || isKind(word, row.kind.toLowerCase(), row.apiVersion));
}

/** Finds an object or a unit by its name, after any of its kind, namespace and cluster. @param {Table} table @param {string[]} path @param {(name: string) => boolean} isName @returns {Test} */
function naming(table, path, isName) {
  const {described} = searchIndex ??= indexForSearch();
  /** @param {Row} row @param {Named} object @param {string} [apiVersion] */
  const follows = (row, {kind, namespace}, apiVersion) =>
    path.every(part => part === namespace || part === row.cluster.toLowerCase() || isKind(part, kind, apiVersion));
  const own = inColumns(table, ["name"], isName);
  /** @param {string} column @returns {Test | undefined} */
  const describedIn = column => {
    const cells = table.columns[column];
    const named = inColumns(table, [column], (_, cell) => described.has(cell) && isName(described.get(cell)?.name ?? ""));
    return cells && (row => named(row) && follows(row, /** @type {Named} */ (described.get(cells[cells.length > 1 ? row.index : 0]))));
  };
  return anyOf(row => own(row) && follows(row, {kind: row.kind.toLowerCase(), namespace: row.namespace.toLowerCase(), name: ""}, row.apiVersion),
    describedIn("name"), describedIn("unit"));
}

/** @param {string} word @returns {(text: string) => boolean} Whether a text has the word as a whole: app-1 is not in app-10. */
function hasWhole(word) {
  const before = /^\w/.test(word) ? "(?<![\\w-]|\\w\\.)" : "", after = /[\w-]$/.test(word) ? "(?![\\w-]|\\.\\w)" : "";
  const bounded = new RegExp(before + word.replace(/[^\w\s]/g, "\\$&") + after);
  return text => text.includes(word) && bounded.test(text);
}

/** @param {string} written In lower case. @returns {Term} */
function termOf(written) {
  const {names, places, keys} = searchIndex ??= indexForSearch();
  const quoted = written.startsWith('"'), word = written.replaceAll('"', ""), whole = hasWhole(word);
  const path = word.split("/"), last = path.pop() ?? "", badge = BADGES.get(word);
  /** @param {Table} table What the word stands for, whatever else it names. */
  const literal = table => anyOf(
    table === data.findings && badge, inColumns(table, NAMES.slice(1), text => text === word), naming(table, path, name => name === last),
    inColumns(table, ["name", "file"], text => text === word),
    inColumns(table, ["check"], text => text === word || text.startsWith(word + "/")), !path.length && ofKind(table, word));

  if (keys.has(word) && word) {
    // An entry finds the findings on the keys that it covers, and such a key finds its entry.
    const covered = rowsOf(data.covered);
    /** @param {string} from @param {string} to */
    const related = (from, to) => new Set([word, ...covered.filter(inColumns(data.covered, [from], text => text === word)).map(row => row[to].toLowerCase())]);
    const below = related("entry", "key"), above = related("key", "entry");
    return {sort: "key", word, test: table => anyOf(inColumns(table, ["key"], key => (table === data.usage ? above : below).has(key)), literal(table))};
  }
  if (word.endsWith("*") && !quoted) {
    const part = word.slice(0, -1), columns = ["kind", ...NAMES, ...PROSE, ...PATHS, ...ADVICE];
    return {sort: "part", test: table => anyOf(inColumns(table, columns, text => text.includes(part)), path.length > 0 && naming(table, path, name => name.startsWith(last.slice(0, -1))))};
  }
  if (!quoted && !path.length && (names.has(word) || places.has(word) || badge)) return {sort: names.has(word) ? "name" : "text", test: literal};
  const [, file, line] = /^(.+):(\d+)$/.exec(word) ?? [];
  // Only a plain word may be a part of another, as "limit" is of "limits". One with a digit or a hyphen may be a name.
  const inProse = !quoted && /^\p{L}+$/u.test(word) ? (/** @type {string} */ text) => text.includes(word) : whole;
  return {
    sort: names.has(last) && !quoted ? "name" : "text",
    test: table => {
      const inFile = inColumns(table, ["file"], text => text === file || text.endsWith("/" + file)), inName = inColumns(table, ["name"], inProse);
      return anyOf(literal(table), inColumns(table, quoted ? [...PROSE, ...ADVICE] : PROSE, inProse), inColumns(table, PATHS, whole),
        row => inName(row) && !row.kind, Boolean(file) && (row => row.line === line && inFile(row)));
    },
  };
}

/** @param {string} query */
const wordsOf = query => [...query.toLowerCase().replace(/\s+/g, " ").match(TERM) ?? []];

/** @param {Row[]} some @param {Table} table @param {Term[]} terms Each must match. */
const matching = (some, table, terms) => terms.reduce((left, term) => left.filter(term.test(table)), some);
