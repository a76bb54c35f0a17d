// Going from view to view. A view that is left is kept whole, so that the reviewer comes back to the same place.

const PLACES_KEPT = 30;

/** The views that are opened from others, and that Esc leaves. */
const DETAILS = ["fact", "entity"];

/** Those that a link leads back into, as Back does. All others are then made anew. */
const LISTS = ["missing", "doubtful", "duplicates", "constraints", "forecast"];

const main = document.querySelector("main");
const links = [...document.querySelectorAll("nav a")];

/** By their addresses, the one that was left last at the end. */
const places = new Map();
let current;
let isGoingBack = false;
let render;

/** How many views of this page lie behind the current one in the tab's history. */
let depth = 0;

/** The view's name and its values, from an address such as #/entity?name=Ana. */
function parsed(hash) {
  const [, name, values] = hash.match(/^#\/(\w*)\??(.*)/s) ?? [];
  return { view: name || "search", values: Object.fromEntries(new URLSearchParams(values)) };
}

function leave() {
  const { hash, view } = current;
  places.delete(hash);
  if (!current.isOutdated) places.set(hash, { ...current, title: document.title, scroll: scrollY });
  if (places.size > PLACES_KEPT) places.delete(places.keys().next().value);
  if (LISTS.includes(view)) links.find((link) => link.dataset.view === view).href = hash;
}

function enter(kept) {
  const { view, values } = parsed(location.hash);
  for (const link of links) link.ariaCurrent = link.dataset.view === view ? "page" : null;
  current = kept ?? { hash: location.hash, view, content: render(view, values) };
  main.replaceChildren(current.content);
  (current.focused?.isConnected ? current.focused : main).focus({ preventScroll: true });
  scrollTo(0, current.scroll ?? 0);
  document.title = current.title ?? "kgpath";
  main.dispatchEvent(new Event("enter"));
}

function follow() {
  const isReturn = history.state !== null;
  if (isReturn) depth = history.state.depth;
  else if (current && location.hash !== current.hash) depth += 1;
  history.replaceState({ depth }, "");
  isGoingBack = false;
  if (current) leave();
  enter(isReturn || LISTS.includes(parsed(location.hash).view) ? places.get(location.hash) : undefined);
}

/** `view` gives the content for a view's name and values. */
export function start(view) {
  render = view;
  history.scrollRestoration = "manual";
  addEventListener("popstate", follow);
  main.addEventListener("focusin", ({ target }) => (current.focused = target));
  follow();
}

/** It never leaves the page, though this view be the tab's first. */
export function goBack() {
  if (isGoingBack || !DETAILS.includes(current.view)) return;
  isGoingBack = true;
  if (depth > 0) history.back();
  else links.find((link) => link.dataset.view === "missing").click();
}

/** For a view that has changed itself. */
export function replaceAddress(hash) {
  current.hash = hash;
  history.replaceState(history.state, "", hash);
}

/** No view that was made so far is shown again. */
export function forgetPlaces() {
  places.clear();
  current.isOutdated = true;
}

export const reopen = () => enter();

/** Resolves once the element's view is the one that is shown. */
export async function shown(part) {
  while (!part.isConnected) await new Promise((resolve) => main.addEventListener("enter", resolve, { once: true }));
}
