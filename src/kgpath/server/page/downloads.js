// The reviewed graph as files.

import { file } from "./api.js";
import { button, element, fill, folded, labelled, loading, note, select } from "./elements.js";

const KINDS = ["xlsx", "csv", "jsonl"];

export function downloads(run, hasMerges) {
  const offered = [
    { name: "graph", text: "Reviewed graph", option: "--data" },
    { name: "rejected", text: "Rejected facts", option: "--negatives" },
    { name: "accepted", text: "Accepted facts" },
    hasMerges && { name: "merges", text: "Merges", option: "--merge" },
    run.text && { name: "text", text: "Texts", option: "--text" },
    run.numbers && { name: "numbers", text: "Numbers", option: "--numbers" },
  ].filter(Boolean);
  const kind = select("kind", KINDS.map((each) => [each, each]));
  const command = element("code");
  const outcome = element("div");

  function showCommand() {
    const options = offered.filter(({ option }) => option).map(({ name, option }) => `${option} ${name}.${kind.value}`);
    if (run.forecasts) options.push("--forecast");
    fill(command, `kgpath train ${options.join(" ")} --out RUN --overwrite`);
  }
  async function download(name) {
    element("a", { href: await file(`decisions/${name}`), download: name }).click();
    const mayLackMerges = hasMerges && name.startsWith("graph.");
    return note(`Downloaded ${name}.`, mayLackMerges && " Duplicates that were accepted since the run's last update are not merged in it.");
  }
  const buttons = offered.map(({ name, text }) =>
    button(text, () => fill(outcome, loading("the file", () => download(`${name}.${kind.value}`)))),
  );
  kind.addEventListener("change", showCommand);
  showCommand();
  const content = () => [
    element("div", { class: "buttons" }, labelled("Download as", kind), buttons),
    outcome,
    note("To train on the files, with your run's folder as RUN and any other options that it had: ", command),
  ];
  return folded("Downloads", content, true);
}
