// What is likely to happen. Nobody can know that yet, so there is nothing to decide.

import { element, labelled, mark, note, percent, reason, title } from "./elements.js";
import { bestReasons, factLine } from "./facts.js";
import { filters, relationField } from "./filters.js";
import { GrowingList } from "./growing.js";

const keyOf = ({ head, relation, tail }) => JSON.stringify([head, relation, tail]);

function forecastRow(fact) {
  const seen = fact.last_seen ? `last seen ${fact.last_seen}` : "never seen before";
  const line = element("div", {}, factLine({ ...fact, dates: null }), mark(`for ${fact.at}`), mark(seen));
  return element(
    "li",
    { class: "row", tabindex: "-1", "data-key": keyOf(fact) },
    element("span", { class: "probability" }, percent(fact.probability)),
    element("div", { class: "content" }, line, bestReasons(fact).map(reason)),
  );
}

export function forecast(values, run) {
  if (!run.forecasts) return [title("Forecast"), note("This run cannot forecast. Train one on dated facts, with --forecast.")];
  const { at, head, relation, top } = values;
  const list = new GrowingList("forecast", { at, head, relation, top }, { keyOf, rowOf: forecastRow });
  const date = labelled("Date", element("input", { name: "at", value: at, placeholder: "the next" }));
  const entity = labelled("Head", element("input", { name: "head", value: head, placeholder: "any" }));
  return [
    title("Forecast"),
    note("The likeliest facts for a date, from what happened before it."),
    filters("forecast", date, entity, relationField(values, run)),
    list.element,
  ];
}
