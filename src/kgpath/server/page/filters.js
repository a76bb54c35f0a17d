// The form above a list, whose values are the view's address.

import { address, element, form, isWide, labelled, select } from "./elements.js";

export function filters(view, ...fields) {
  const show = (values) => (location.hash = address(view, values));
  const summary = element("summary", {}, "Filter");
  return element("details", { class: "filters", open: isWide() }, summary, form(show, fields, element("button", {}, "Show")));
}

export function relationField({ relation }, run) {
  const options = Object.keys(run.relations).map((name) => [name, name]);
  return labelled("Relation", select("relation", [["", "all"], ...options], relation));
}

export function percentField(name, text, value) {
  return labelled(text, element("input", { name, value, type: "number", min: 0, max: 100, step: "any", required: true }));
}

/** Those that Missing and Doubtful share. */
export function factFields(values, run) {
  const where = element("input", { name: "where", value: values.where, placeholder: "name LIKE 'A%'", spellcheck: "false" });
  const limits = [percentField("least", "From %", values.least ?? 0), percentField("most", "To %", values.most ?? 100)];
  return [relationField(values, run), limits, labelled("Tails where", where)];
}

export function isWithin({ probability }, { least = 0, most = 100 }) {
  return probability >= least / 100 && probability <= most / 100;
}
