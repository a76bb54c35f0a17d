// The page's start. A view takes the values in its address and the run's summary, and gives its content, title first.

import { get } from "./api.js";
import { constraints } from "./constraints.js";
import { decisions } from "./decisions.js";
import { doubtful } from "./doubtful.js";
import { duplicates } from "./duplicates.js";
import { loading } from "./elements.js";
import { entity } from "./entity.js";
import { forecast } from "./forecast.js";
import { missing } from "./missing.js";
import { sendAll } from "./outbox.js";
import { forgetPlaces, reopen, shown, start } from "./places.js";
import { paintRows } from "./rows.js";
import { search } from "./search.js";
import { catchUp, changes, keepUp } from "./standing.js";
import { showStatus } from "./status.js";
import { why } from "./why.js";

const VIEWS = { search, entity, fact: why, missing, doubtful, duplicates, constraints, forecast, decisions };

const newRun = document.getElementById("new-run");

function render(view, values) {
  const part = loading("this view", async () => {
    if (!Object.hasOwn(VIEWS, view)) throw new Error("There is no such view. Choose one above.");
    const [run] = await Promise.all([get("page/run"), catchUp()]);
    document.querySelector("[data-view=forecast]").hidden = !run.forecasts;
    newRun.hidden = true;
    const content = await VIEWS[view](values, run);
    await shown(part);
    document.title = `${content[0].textContent} · kgpath`;
    return content;
  });
  return part;
}

// What the reviewer is reading stays, until they ask for the new run or go to another view.
changes.addEventListener("run", () => {
  forgetPlaces();
  newRun.hidden = false;
});
newRun.querySelector("button").addEventListener("click", reopen);
document.querySelector("main").addEventListener("enter", paintRows);

start(render);
showStatus();
sendAll();
keepUp();
