// Entities, facts and paths as lines of text with links.

import { address, element, mark } from "./elements.js";

const MARKS = { held_out: "held out", mirror: "mirrors a stored fact", refuted: "known to be false" };

export const entityLink = (name, id = name) => element("a", { href: address("entity", { name: id }) }, name);
export const factText = ({ head, relation, tail }) => `${head} —${relation}→ ${tail}`;
export const whyAddress = ({ head, relation, tail }) => address("fact", { head, relation, tail });

/** Lists name a relation without its id. */
export const withId = (fact, run) => ({ relation_id: run.relations[fact.relation] ?? fact.relation, ...fact });

export function step(relation, isForwards, dates) {
  const name = [relation, dates && element("span", { class: "dates" }, ` (${dates.text})`)];
  return element("span", { class: "step" }, isForwards ? ["—", name, "→"] : ["←", name, "—"]);
}

export function factLine({ head, relation, tail, dates }) {
  return [entityLink(head), " ", step(relation, true, dates), " ", entityLink(tail)];
}

/** A walk through its entities, with each arrow the way its fact points. */
export function walkLine({ entities, edges, dates }) {
  const hops = edges.map(([, relation, tail], at) => {
    const reached = entities[at + 1];
    return element("span", { class: "hop" }, " ", step(relation, tail === reached, dates?.[at]), " ", entityLink(reached));
  });
  return [entityLink(entities[0]), hops];
}

export function marks(fact) {
  const flags = Object.keys(MARKS).filter((flag) => fact[flag]);
  const also = (fact.also ?? []).map((other) => {
    if (other === `${fact.relation}^-1`) return "both ways";
    return `also ${other.replace(/\^-1$/, ", the other way round")}`;
  });
  return [fact.finding, ...flags.map((flag) => MARKS[flag]), ...also].filter(Boolean).map(mark);
}

/** An attribute's `rule` is a sentence. That of a rule is a formula, so the stored facts behind it are shown instead. */
export function otherLine({ rule, part, edges, dates }) {
  if (part !== "rules" || !edges.length) return rule;
  const facts = edges.map(([head, relation, tail], at) => [at > 0 && " and ", factLine({ head, relation, tail, dates: dates?.[at] })]);
  return [facts, ", which often goes with such a fact"];
}

/** Lines for a fact's heaviest path, and for the first thing that its attributes, or else its rules, say. */
export function bestReasons(fact) {
  const [walk] = [...fact.paths, ...fact.walks].sort((a, b) => b.weight - a.weight);
  const [other] = [...fact.attributes, ...(walk ? [] : fact.rules)];
  return [walk ? walkLine(walk) : "No path supports this.", other && otherLine(other)].filter(Boolean);
}

/** An entity's id if it differs from its name, its types and its attributes. */
export function description({ id, name, type, text, numbers = {}, strings = [] }) {
  const rounded = Object.entries(numbers).map(([key, value]) => [key, Number(value.toFixed(2))]);
  const attributes = [...rounded, ...strings].map(([key, value]) => `${key}: ${value}`);
  return [id !== name && id, type, text, ...attributes].filter(Boolean).join(" · ");
}
