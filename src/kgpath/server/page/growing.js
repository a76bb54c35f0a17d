// A list of the whole graph, which shows its first rows at once and fills in as the server finds better ones.
//
// The first rows are often poor, so it sorts itself until the reviewer selects, points at or scrolls to one. From then
// on, a row that has been on the screen keeps its place, and better ones go beneath those until the reviewer sorts again.

import { get, pause } from "./api.js";
import { button, element, failure, fill, note, number, progress } from "./elements.js";
import { shown } from "./places.js";
import { offerRows, rows as allRows } from "./selection.js";

/** The server's limit. */
export const MOST_ROWS = 1000;

const FIRST_ROWS = 100;
const GROWTH = 3;

/** Rows that have just moved take no click for that long. A finger, unlike a mouse, gives no warning. */
const SETTLING_MILLISECONDS = 500;

export class GrowingList {
  /** All that the server gave last, in its order. */
  found = [];

  /** What is shown, by its key: each has what was `found`, and its `row`. The first so many are `#fixed`. */
  #items = new Map();
  #fixed = 0;
  #notices = [];
  #isInUse = false;
  #isDone = false;
  #finished;

  #state = element("span");
  #sort = button("Sort again (t)", () => this.#sortAgain(), { class: "primary sort", hidden: true });
  #above = element("div");
  #rows = element("ul");
  #below = element("div");
  element = element("div", {}, element("div", { class: "list-state note" }, this.#state, this.#sort), this.#above, this.#rows, this.#below);

  /**
   * @param name The list's, on the server, which takes the `values` as its arguments.
   * @param how Functions of what is found: `keyOf`, `rowOf`, and whether to `keep` it. A list that `isWhole` has no top.
   */
  constructor(name, { top = FIRST_ROWS, ...values }, how) {
    this.name = name;
    this.values = values;
    this.how = { keep: () => true, ...how };
    this.top = how.isWhole ? undefined : Number(top);
    for (const use of ["focusin", "pointermove", "pointerdown"]) this.#rows.addEventListener(use, () => (this.#isInUse = true));
    this.#follow();
  }

  /** Whether the server may have more than it gave, of that probability or above. */
  isCut(least = 0) {
    return this.found.length >= this.top && this.found.at(-1).probability >= least;
  }

  /** What is kept of all that the server has from a probability up, as far as its limit allows. */
  async from(least) {
    await this.#finished;
    while (this.#isDone && this.isCut(least) && this.top < MOST_ROWS) await this.#lengthen();
    if (!this.#isDone) throw new Error("The list could not be finished.");
    return this.found.filter((each) => this.how.keep(each) && each.probability >= least);
  }

  #follow() {
    this.#isDone = false;
    this.element.setAttribute("aria-busy", "true");
    fill(this.#state, progress({ stage: "searching" }));
    fill(this.#below);
    this.#finished = this.#poll()
      .catch((error) => fill(this.#state, failure(error.message, " ", button("Try again", () => this.#follow()))))
      .finally(() => this.element.removeAttribute("aria-busy"));
    return this.#finished;
  }

  #lengthen() {
    this.top = Math.min(GROWTH * this.top, MOST_ROWS);
    return this.#follow();
  }

  async #poll() {
    let after;
    while (!this.#isDone) {
      const answer = await get(`page/lists/${this.name}`, { ...this.values, top: this.top, after });
      await shown(this.element); // the server gives way to other lists meanwhile
      after = answer.version;
      this.found = answer.rows ?? this.found;
      this.#notices = answer.notices;
      this.#isDone = answer.done;
      if (this.#isInUse || scrollY > 0) this.#fixSeenRows();
      const before = this.#keysOnScreen();
      if (answer.rows || answer.done) this.#arrange();
      if (!answer.done) fill(this.#state, progress(answer.progress ?? { stage: "searching" }), " Better ones may come.");
      if (this.#keysOnScreen().some((key, at) => at < before.length && key !== before[at])) await this.#settle();
      offerRows(answer.done);
    }
  }

  #keysOnScreen() {
    return [...this.#items].filter(([, { row }]) => row.getBoundingClientRect().top < innerHeight).map(([key]) => key);
  }

  #settle() {
    this.#rows.animate({ opacity: [0.3, 1], pointerEvents: ["none", "none"] }, SETTLING_MILLISECONDS);
    return pause(SETTLING_MILLISECONDS);
  }

  #fixSeenRows() {
    const isSeen = (row) => row.getBoundingClientRect().top < innerHeight || row.contains(document.activeElement);
    this.#fixed = Math.max(this.#fixed, [...this.#rows.children].findLastIndex(isSeen) + 1);
  }

  /** Leave the fixed rows alone, and put the others after them in the server's order. */
  #arrange() {
    const wanted = this.found.filter(this.how.keep);
    const items = [...this.#items];
    this.#items = new Map(items.slice(0, this.#fixed));
    for (const [, { row }] of items.slice(this.#fixed)) row.remove();
    for (const found of wanted) {
      const key = this.how.keyOf(found);
      if (this.#items.has(key)) continue;
      const row = this.how.rowOf(found);
      this.#items.set(key, { found, row });
      this.#rows.append(row);
    }
    const listed = [...this.#items.values()].map(({ found }) => found);
    this.#sort.hidden = JSON.stringify(listed) === JSON.stringify(wanted);
    if (!this.#fixed) fill(this.#above, this.#notices.map((text) => note(text)));
    if (this.#isDone) this.#finish();
  }

  /** Notices that came late go beneath the rows, which they would otherwise move. */
  #finish() {
    const late = this.#notices.filter((text) => !this.#above.textContent.includes(text));
    const more = this.isCut() && this.top < MOST_ROWS && button("Show more", () => this.#showMore());
    fill(this.#state, this.#countText());
    fill(this.#below, element("p", {}, more), late.map((text) => note(text)));
  }

  #countText() {
    if (!this.#sort.hidden) return "The list is finished.";
    if (!this.found.length) return "There is none.";
    const all = `${this.isCut() ? "the first" : "all"} ${number(this.found.length)}`;
    return this.#items.size === this.found.length ? `Showing ${all}.` : `Showing ${number(this.#items.size)} of ${all}.`;
  }

  #sortAgain() {
    this.#fixed = 0;
    this.#arrange();
    allRows()[0]?.focus();
  }

  #showMore() {
    allRows().at(-1)?.focus({ preventScroll: true }); // the button is about to go
    this.#lengthen();
  }
}
