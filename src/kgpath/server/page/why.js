// One fact: what speaks for it in a sentence, then its paths, and last the drawings.

import { file, get } from "./api.js";
import { element, folded, isWide, list, loading, note, percent, section, title } from "./elements.js";
import { bestReasons, factText, otherLine, walkLine, withId } from "./facts.js";
import { factRow } from "./rows.js";
import { offerRows } from "./selection.js";

const LIKELY = 0.01;

function evidence({ share, record }, line) {
  return element("li", { class: "evidence" }, element("div", {}, line), note([share, record].filter(Boolean).join("; ")));
}

/** The drawing of the network's search, and the share of it that went along each step of the listed paths. */
function search(fact, values) {
  const shares = (walk) => note(`Its attention on each step: ${walk.attention.map(percent).join(", ")}`);
  const rows = fact.walks.map((walk) => element("li", { class: "evidence" }, element("div", {}, walkLine(walk)), shares(walk)));
  return [drawing("flow", values, "Where the network looked, from the head to its answers"), list(rows)];
}

/** It fits the screen, where it may be small, and a click shows it at its own size. */
function drawing(kind, values, alt) {
  return loading("the drawing", async () => {
    const onload = (event) => URL.revokeObjectURL(event.target.src);
    const image = element("img", { src: await file(`page/drawing/${kind}`, values), alt, onload });
    const onclick = ({ currentTarget }) => currentTarget.classList.toggle("enlarged");
    return element("button", { class: "drawing", title: "Enlarge", onclick }, image);
  });
}

function repairs(fact, run) {
  const likely = (fact.instead ?? []).filter((repair, at) => at === 0 || repair.probability >= LIKELY);
  const rows = likely.map((repair) => factRow({ ...withId(repair, run), instead_of: fact }, bestReasons(repair), false));
  const meaning = note("These chances hold once the fact above is gone. To replace it, remove it and accept one of these.");
  return rows.length > 0 && [section("Likelier in its place"), meaning, list(rows)];
}

function howJudged({ known, dates }) {
  if (dates?.ended) return "The graph has this fact as one that has ended, so the figure is the chance that it holds today. ";
  return known && "The graph has this fact, so it is judged as if it were missing. ";
}

export async function why({ head, relation, tail }, run) {
  const values = { head, relation, tail };
  const fact = await get("page/fact", values);
  const others = [...fact.attributes, ...fact.rules].filter((reason) => reason.weight > 0);
  const paths = () => drawing("paths", values, "The paths that are listed above");
  setTimeout(offerRows);
  return [
    title(factText(fact)),
    element("p", { class: "sentence" }, fact.sentence),
    element("ul", {}, factRow(fact, [], false)),
    note(howJudged(fact), run.meaning),
    fact.notices.map((text) => note(text)),
    repairs(fact, run),
    section("Paths that speak for it"),
    list(fact.walks.map((walk) => evidence(walk, walkLine(walk))), "No path supports this fact."),
    others.length > 0 && [section("Other evidence"), list(others.map((reason) => evidence(reason, otherLine(reason))))],
    fact.walks.length > 0 && folded("The paths, drawn", paths, isWide()),
    fact.walks.some((walk) => walk.attention) && folded("Where the network looked", () => search(fact, values)),
  ];
}
