// Finding an entity by any part of its name.

import { get } from "./api.js";
import { address, button, count, element, fill, form, labelled, loading, mark, note, number, title } from "./elements.js";
import { entityLink } from "./facts.js";
import { replaceAddress } from "./places.js";

const FIRST_ROWS = 30;
const FURTHER_ROWS = 100;

const entityRow = ({ name, type }) => element("li", {}, entityLink(name), type && mark(type));

async function matches(text) {
  if (!text.trim()) return note("Type any part of a name.");
  const counted = note();
  const rows = element("ul");
  const more = element("p");

  async function add(top) {
    const found = await get("page/entities", { text, top, skip: rows.children.length });
    const added = found.entities.map(entityRow);
    rows.append(...added);
    const isCut = rows.children.length < found.count;
    const total = found.count ? count(found.count, "entity has", "entities have") : "No entity has";
    fill(counted, `${total} that in the name.`, isCut && ` These are the first ${number(rows.children.length)}.`);
    fill(more, isCut && button("Show more", () => fill(more, loading("more", addMore))));
    return added;
  }
  async function addMore() {
    const [first] = await add(FURTHER_ROWS);
    first?.querySelector("a").focus();
  }
  await add(FIRST_ROWS);
  return [counted, rows, more];
}

export function search({ text = "" }, run) {
  const results = element("div");
  const show = () => fill(results, loading("entities", () => matches(field.value)));
  function oninput() {
    replaceAddress(address("search", { text: field.value }));
    show();
  }
  const field = element("input", { type: "search", value: text, autocomplete: "off", oninput });
  show();
  setTimeout(() => field.focus());
  return [
    title("Search"),
    note(`${run.data} has ${count(run.entities, "entity", "entities")} and ${count(run.facts, "fact")}.`),
    form(() => results.querySelector("a")?.click(), labelled("Entity", field)),
    results,
  ];
}
