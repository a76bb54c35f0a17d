// Each view takes the values in its address and the run's summary, and gives its content. The first part is its title.

import { file, get } from "./api.js";
import { factRow, keyHelp, refresh, resume } from "./decisions.js";
import { address, count, description, element, entityLink, factAddress, factLine } from "./elements.js";
import { list, loading, mark, note, percent, walkLine } from "./elements.js";
import { pairRow } from "./pairs.js";

const PAGE = 50;
const MOST = 1000;
const LIKELY = 0.01;

const title = (text) => element("h1", {}, text);
const section = (text) => element("h2", {}, text);
const withId = (fact, run) => ({ relation_id: run.relations[fact.relation], ...fact });

function bestReasons(fact) {
  const [walk] = [...fact.paths, ...fact.walks].sort((a, b) => b.weight - a.weight);
  const said = [...fact.attributes, ...(walk ? [] : fact.rules)].slice(0, 1).map((reason) => reason.rule);
  return [walk ? walkLine(walk) : "No path supports this.", ...said];
}

/** The likeliest repair, with what it changes in bold. It is no link: its own view would count the doubtful fact against it. */
function instead(fact) {
  const [repair] = fact.instead;
  if (!repair) return [];
  const part = (role) => (repair[role] === fact[role] ? repair[role] : element("b", {}, repair[role]));
  const line = ["Instead: ", part("head"), " —", part("relation"), "→ ", part("tail"), ` (${percent(repair.probability)})`];
  return [line, ...bestReasons(repair)];
}

function facts(found, run, reasons, ifEmpty) {
  const rows = found.map((fact) => factRow(withId(fact, run), reasons(fact)));
  return [(found.notices ?? []).map((text) => note(text)), list(rows, ifEmpty)];
}

export function search({ text = "" }, run) {
  const results = element("div");
  const field = element("input", { type: "search", value: text, autofocus: true, autocomplete: "off" });
  const row = ({ name, type }) => element("li", {}, entityLink(name), type && mark(type));
  async function found(typed) {
    if (!typed.trim()) return note("Type any part of a name.");
    return list((await get("page/search", { text: typed })).map(row), "No entity has that in its name.");
  }
  function show() {
    history.replaceState(null, "", address("search", { text: field.value }));
    results.replaceChildren(loading("entities", () => found(field.value)));
  }
  function onsubmit(event) {
    event.preventDefault();
    results.querySelector("a")?.click();
  }
  field.addEventListener("input", show);
  results.append(loading("entities", () => found(text)));
  return [
    title("Search"),
    note(`${run.data} has ${count(run.entities, "entities")} and ${count(run.facts, "facts")}.`),
    element("form", { onsubmit }, element("label", {}, "Entity", field)),
    results,
  ];
}

export async function entity({ name = "", skip = 0 }, run) {
  const about = await get("page/entity", { name, skip, top: PAGE });
  const from = Number(skip);
  const turn = (to, text) => to >= 0 && to < about.degree && element("a", { href: address("entity", { name, skip: to }) }, text);
  const stored = about.facts.map((fact) =>
    element("li", {}, factLine(fact), " ", fact.relation in run.relations && element("a", { class: "note", href: factAddress(fact) }, "check")),
  );
  const missing = (end, top) =>
    loading("missing facts", async () => {
      const found = await get("predict", { [end]: about.id, relation: "all", top });
      const likely = found.filter(({ probability }) => probability >= LIKELY);
      return facts(Object.assign(likely, { notices: found.notices }), run, bestReasons, "None is likely.");
    });
  return [
    title(about.name),
    note(description(about)),
    section("Likeliest missing facts"),
    note(run.meaning),
    missing("head", 5),
    section("Likeliest missing facts toward it"),
    missing("tail", 3),
    section(`Stored facts (${about.degree.toLocaleString("en")})`),
    list(stored, "It has none."),
    element("p", { class: "buttons" }, turn(from - PAGE, "Previous"), turn(from + PAGE, "Next")),
  ];
}

function drawing(kind, values, alt) {
  return loading("the drawing", async () => {
    const onload = (event) => URL.revokeObjectURL(event.target.src);
    const image = element("img", { src: await file(`page/drawing/${kind}`, values), alt, onload });
    return element("div", { class: "drawing", tabindex: "0" }, image);
  });
}

export async function fact({ head, relation, tail }, run) {
  const values = { head, relation, tail };
  const why = await get("page/fact", values);
  const weighed = (reason, line) => element("li", {}, line, mark(`adds ${reason.weight.toFixed(2)}`));
  const others = [...why.attributes, ...why.rules].filter((reason) => reason.weight > 0);
  const attends = why.walks.some((walk) => walk.attention);
  const rivals = (why.instead ?? []).filter((rival, at) => !at || rival.probability >= LIKELY);
  const row = factRow(why, [], false);
  resume([row]);
  return [
    title(`${why.head} —${why.relation}→ ${why.tail}`),
    note(why.known && "The graph has this fact, so it is judged as if it were missing. ", run.meaning),
    why.notices.map((text) => note(text)),
    element("ul", {}, row),
    rivals.length > 0 && [
      section("Likelier in its place"),
      note("These probabilities hold once the fact above is gone. To replace it, reject it and accept one of these."),
      list(rivals.map((rival) => factRow(withId(rival, run), bestReasons(rival), false))),
    ],
    section("Paths that speak for it"),
    why.walks.length > 0 && drawing("paths", values, "The heaviest paths, which the list below repeats"),
    why.walks.length > 0 &&
      note("A path that adds 1 makes the fact's odds 2.7 times as high. ", attends && "Beside each step is its share of the network's attention."),
    list(why.walks.map((walk) => weighed(walk, walkLine(walk))), "No path supports this fact."),
    others.length > 0 && [section("Other evidence"), list(others.map((reason) => weighed(reason, reason.rule)))],
    attends && [section("Attention"), drawing("flow", values, "How the attention flows from the head to its answers")],
  ];
}

/** A form whose values become the view's address. */
function choices(view, ...fields) {
  function onsubmit(event) {
    event.preventDefault();
    location.hash = address(view, Object.fromEntries(new FormData(event.target)));
  }
  return element("form", { onsubmit }, fields, element("button", {}, "Show"));
}

/** A link to a longer list, if there may be one. */
function more(view, values, found, top) {
  const href = address(view, { ...values, top: MOST });
  return found.length >= top && top < MOST && element("a", { href }, `Look at the first ${MOST.toLocaleString("en")}`);
}

function filters(view, values, run) {
  const option = (name, text) => element("option", { value: name, selected: name === (values.relation ?? "") }, text);
  const number = (name, text, initial) =>
    element("label", {}, text, element("input", { name, type: "number", min: 0, max: 100, step: "any", value: values[name] ?? initial }));
  const where = element("input", { name: "where", value: values.where, placeholder: "name LIKE 'A%'", spellcheck: "false" });
  const mirrors = [element("option", { value: "" }, "listed"), element("option", { value: "false", selected: values.mirrors === "false" }, "left out")];
  const options = [option("", "all"), Object.keys(run.relations).map((name) => option(name, name))];
  return choices(
    view,
    element("label", {}, "Relation", element("select", { name: "relation" }, options)),
    number("least", "From %", 0),
    number("most", "To %", 100),
    view === "missing" && element("label", {}, "Mirrors", element("select", { name: "mirrors" }, mirrors)),
    element("label", {}, "Tails where", where),
  );
}

function wholeGraph(view, route, values, run, reasons, arranged = (found) => found) {
  const { relation, mirrors, where, least = 0, most = 100, top = 100 } = values;
  const content = loading("the list, which can take minutes for a large graph", async () => {
    const found = await get(route, { relation, mirrors, where, top });
    const kept = arranged(found).filter(({ probability }) => 100 * probability >= least && 100 * probability <= most);
    const ifEmpty = found.length ? "None of them is to be shown." : "There is none.";
    const [notices, rows] = facts(Object.assign(kept, { notices: found.notices }), run, reasons, ifEmpty);
    resume([...rows.querySelectorAll(".fact")]);
    return [note(`Showing ${kept.length} of the first ${found.length}. `, more(view, values, found, top)), notices, rows];
  });
  return [filters(view, values, run), keyHelp(), content];
}

export function missing(values, run) {
  return [title("Missing facts"), note(run.meaning), wholeGraph("missing", "complete", values, run, bestReasons)];
}

export function doubtful(values, run) {
  const meaning = note("The graph has these, but the rest of it contradicts them or lends them no support. Accept one to keep it, or reject it.");
  const inDoubt = (found) => found.filter((fact) => fact.verdict !== "supported");
  return [title("Doubtful facts"), meaning, wholeGraph("doubtful", "page/doubtful", values, run, instead, inDoubt)];
}

export function duplicates(values) {
  const { of = "entities", top = 100, ranked } = values;
  const content = loading("the pairs, which can take minutes for a large graph", async () => {
    const found = await get("page/duplicates", { of, top, ranked });
    const rows = found.map(pairRow);
    resume(rows);
    // The server keeps a list until `ranked` changes, so that no pair moves while it is reviewed.
    const again = element("a", { href: address("duplicates", { ...values, ranked: Date.now() }) }, "Rank again, learning from the decisions");
    const links = note(again, "\u2003", more("duplicates", values, found, top));
    return [links, found.notices.map((text) => note(text)), list(rows, "There is none.")];
  });
  const kinds = ["entities", "relations"].map((kind) => element("option", { selected: kind === of }, kind));
  return [
    title("Duplicates"),
    note("Each pair may be one thing under two names. Merging keeps the first name."),
    choices("duplicates", element("label", {}, "Of", element("select", { name: "of" }, kinds))),
    keyHelp({ a: "same", r: "different", u: "undo" }),
    content,
  ];
}

function latest(decided, row, ifEmpty) {
  const cut = decided.length > MOST && note(`These are the latest ${MOST} of ${decided.length}.`);
  return [cut, list(decided.slice(0, MOST).map((one) => row(one)), ifEmpty)];
}

export async function decisions(values, run) {
  const decided = await refresh();
  const problem = element("div");
  const kind = element("select", {}, ["xlsx", "csv", "jsonl"].map((name) => element("option", {}, name)));
  function download(which, text) {
    async function saved() {
      const name = `${which}.${kind.value}`;
      element("a", { href: await file(`decisions/${name}`), download: name }).click();
      return note(`Downloaded ${name}.`);
    }
    return element("button", { onclick: () => problem.replaceChildren(loading("the file", saved)) }, text);
  }
  const buttons = [download("accepted", "Accepted facts"), download("rejected", "Rejected facts"), download("graph", "Reviewed graph")];
  if (decided.pairs.length) buttons.push(download("merges", "Merges"));
  if (run.text) buttons.push(download("text", "Texts"));
  if (run.numbers) buttons.push(download("numbers", "Numbers"));
  const merge = decided.pairs.length ? "--merge merges.xlsx " : "";
  return [
    title("Decisions"),
    note(`To learn from them: kgpath train --data graph.xlsx --negatives rejected.xlsx ${merge}--out RUN --overwrite`),
    element("div", { class: "buttons" }, element("label", {}, "Download as", kind), buttons),
    problem,
    decided.pairs.length > 0 && [section("Duplicates"), latest(decided.pairs, pairRow), section("Facts")],
    latest(decided.facts, factRow, "No fact is decided yet."),
  ];
}
