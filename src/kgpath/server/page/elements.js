// Building blocks. A name is only ever a text node, and so never markup.

import { query } from "./api.js";

export function element(tag, attributes = {}, ...content) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) made.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) made.setAttribute(name, value);
  }
  made.append(...content.flat(Infinity).filter((part) => part || part === 0));
  return made;
}

export const address = (view, values = {}) => `#/${view}?${query(values)}`;
export const note = (...content) => element("p", { class: "note" }, content);
export const mark = (text) => element("span", { class: "mark" }, text);
export const reason = (content) => element("div", { class: "reason" }, content);
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}`;
export const entityLink = (name, id = name) => element("a", { href: address("entity", { name: id }) }, name);
export const factAddress = ({ head, relation, tail }) => address("fact", { head, relation, tail });

export function percent(share) {
  if (share < 1e-4) return share ? "<0.01%" : "0%";
  return `${(100 * share).toFixed(share < 0.01 ? 2 : 1)}%`;
}

export function step(relation, forwards, attention) {
  const meter = attention != null && element("meter", { value: attention, "aria-label": "attention" });
  const arrow = forwards ? `—${relation}→` : `←${relation}—`;
  return element("span", { class: "step" }, arrow, meter && [meter, percent(attention)]);
}

export function factLine({ head, relation, tail }) {
  return [entityLink(head), step(relation, true), entityLink(tail)];
}

/** An entity's id if it differs from its name, its types and its attributes. */
export function description({ id, name, type, text, numbers = {}, strings = [] }) {
  const rounded = Object.entries(numbers).map(([key, value]) => [key, Number(value.toFixed(2))]);
  const attributes = [...rounded, ...strings].map(([key, value]) => `${key}: ${value}`);
  return [id !== name && id, type, text, ...attributes].filter(Boolean).join(" · ");
}

/** A walk through its entities, with each arrow the way its fact points. */
export function walkLine({ entities, edges, attention }) {
  const steps = edges.map(([, relation, tail], at) => [
    step(relation, tail === entities[at + 1], attention?.[at]),
    entityLink(entities[at + 1]),
  ]);
  return [entityLink(entities[0]), steps];
}

export function list(items, ifEmpty) {
  return items.length ? element("ul", {}, items) : note(ifEmpty);
}

/** A part of a view that says that it is loading, and then shows its content or why there is none. */
export function loading(what, content) {
  const part = element("div");
  async function load() {
    part.setAttribute("aria-busy", "true");
    part.replaceChildren(note(`Loading ${what}…`));
    try {
      part.replaceChildren(element("div", {}, await content()));
    } catch (error) {
      const again = element("button", { onclick: load }, "Try again");
      const failure = element("p", { class: "failed", role: "alert" }, error.message, " ", again);
      part.replaceChildren(error.status === 401 ? tokenForm() : failure);
    }
    part.removeAttribute("aria-busy");
  }
  load();
  return part;
}

function tokenForm() {
  const field = element("input", { type: "password", required: true, pattern: "[ -~]+" });
  function onsubmit(event) {
    event.preventDefault();
    sessionStorage.setItem("token", field.value.trim());
    location.reload();
  }
  const text = sessionStorage.getItem("token") ? "That token is wrong. Enter the server's" : "This server's token";
  return element("form", { onsubmit }, element("label", {}, text, field), element("button", {}, "Open"));
}
