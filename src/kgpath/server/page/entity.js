// One entity, with its likeliest missing facts and its stored ones.

import { get } from "./api.js";
import { address, element, list, loading, note, number, section, title } from "./elements.js";
import { bestReasons, description, factLine, whyAddress, withId } from "./facts.js";
import { factRow } from "./rows.js";

const PAGE = 50;
const LIKELY = 0.01;

function missingFacts(values, run) {
  return loading("missing facts", async () => {
    const found = await get("predict", { relation: "all", ...values });
    const likely = found.filter(({ probability }) => probability >= LIKELY);
    const rows = likely.map((fact) => factRow(withId(fact, run), bestReasons(fact)));
    return [found.notices.map((text) => note(text)), list(rows, "None is likely.")];
  });
}

function storedFact(fact, run) {
  const check = fact.relation in run.relations && element("a", { class: "note", href: whyAddress(fact) }, "check");
  return element("li", {}, factLine(fact), " ", check);
}

export async function entity({ name = "", skip = 0 }, run) {
  const about = await get("page/entity", { name, skip, top: PAGE });
  const turn = (to, text) => to >= 0 && to < about.degree && element("a", { href: address("entity", { name, skip: to }) }, text);
  const missing = [
    section("Likeliest missing facts"),
    note(run.meaning),
    missingFacts({ head: about.id, top: 5 }, run),
    section("Likeliest missing facts toward it"),
    missingFacts({ tail: about.id, top: 3 }, run),
  ];
  return [
    title(about.name),
    note(description(about)),
    missing,
    section(`Stored facts (${number(about.degree)})`),
    list(about.facts.map((fact) => storedFact(fact, run)), "It has none."),
    element("p", { class: "buttons" }, turn(Number(skip) - PAGE, "Previous"), turn(Number(skip) + PAGE, "Next")),
    about.ended?.length > 0 && [section("Facts that have ended"), list(about.ended.map((fact) => storedFact(fact, run)))],
  ];
}
