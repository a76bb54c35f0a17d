// Building blocks. A name is only ever a text node, and so never markup.

import { query } from "./api.js";

const parts = (content) => content.flat(Infinity).filter((part) => part || part === 0);

/** The content may be nested in lists, and what is false or empty is left out. */
export function element(tag, attributes = {}, ...content) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) made.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) made.setAttribute(name, value);
  }
  made.append(...parts(content));
  return made;
}

export const fill = (parent, ...content) => parent.replaceChildren(...parts(content));
export const address = (view, values = {}) => `#/${view}?${query(values)}`;
export const title = (text) => element("h1", {}, text);
export const section = (text) => element("h2", {}, text);
export const note = (...content) => element("p", { class: "note" }, content);
export const mark = (text) => element("span", { class: "mark" }, text);
export const reason = (content) => element("div", { class: "reason" }, content);
export const labelled = (text, field) => element("label", {}, text, field);
export const failure = (...content) => element("p", { class: "failed", role: "alert" }, content);
export const isWide = () => matchMedia("(min-width: 46em)").matches;

export const number = (value) => value.toLocaleString("en");
export const count = (value, noun, plural = `${noun}s`) => `${number(value)} ${value === 1 ? noun : plural}`;
export const capital = (text) => text[0].toUpperCase() + text.slice(1);

export function percent(share) {
  if (share < 1e-4) return share ? "<0.01%" : "0%";
  return `${(100 * share).toFixed(share < 0.01 ? 2 : 1)}%`;
}

/** A double click counts once. Its second half would act on what the first has just changed. */
export const once = (action) => (event) => event.detail < 2 && action(event);

export function button(text, action, attributes = {}) {
  return element("button", { type: "button", onclick: once(action), ...attributes }, text);
}

/** Its `action` gets the values of the fields by their names. */
export function form(action, ...content) {
  function onsubmit(event) {
    event.preventDefault();
    action(Object.fromEntries(new FormData(event.target)));
  }
  return element("form", { onsubmit }, content);
}

/** The `options` are pairs of a value and its text. */
export function select(name, options, chosen = "") {
  const option = ([value, text]) => element("option", { value, selected: value === chosen }, text);
  return element("select", { name }, options.map(option));
}

export function list(items, ifEmpty) {
  return items.length ? element("ul", {}, items) : note(ifEmpty);
}

/** Its `content` is made when it is first opened. */
export function folded(summary, content, isOpen = false) {
  const details = element("details", { open: isOpen }, element("summary", {}, summary));
  const unfold = () => details.append(element("div", {}, content()));
  if (isOpen) unfold();
  else details.addEventListener("toggle", unfold, { once: true });
  return details;
}

/** The stage that a job on the server is in, and how far that has come. */
export function progress({ stage, done, total }) {
  const bar = element("progress", { "aria-label": "Progress", max: total || null, value: total ? done : null });
  return [bar, ` ${capital(stage || "working")}…`];
}

/** A part of a view that says that it is loading, and then shows its content or why there is none. */
export function loading(what, content) {
  const part = element("div");
  async function load() {
    part.setAttribute("aria-busy", "true");
    fill(part, note(`Loading ${what}…`));
    try {
      fill(part, await content());
    } catch (error) {
      fill(part, error.status === 401 ? tokenForm() : failure(error.message, " ", button("Try again", load)));
    }
    part.removeAttribute("aria-busy");
  }
  load();
  return part;
}

function tokenForm() {
  function open({ token }) {
    sessionStorage.setItem("token", token.trim());
    location.reload();
  }
  const field = element("input", { name: "token", type: "password", required: true, pattern: "[ -~]+" });
  const text = sessionStorage.getItem("token") ? "That token is wrong. Enter the server's" : "This server's token";
  setTimeout(() => field.focus());
  return form(open, labelled(text, field), element("button", {}, "Open"));
}
