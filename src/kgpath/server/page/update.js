// The button that has the server learn from the decisions, and the progress of that.

import { get, pause, post } from "./api.js";
import { button, count, element, failure, fill, note, progress } from "./elements.js";
import { outbox } from "./outbox.js";
import { forgetPlaces, reopen } from "./places.js";
import { catchUp } from "./standing.js";

const POLL_MILLISECONDS = 1000;

function reportText({ changed, decisions, added, removed, merged }) {
  if (!changed) return "The last update found nothing new.";
  const done = `${count(added, "fact")} added, ${count(removed, "fact")} removed and ${count(merged, "name")} merged`;
  return `The last update took in ${count(decisions, "decision")}, with ${done}.`;
}

function jobLines({ state, progress: stage, report, error, notices }) {
  if (state === "running") return element("p", {}, progress(stage), " You can go on reviewing.");
  if (state === "failed") return failure(error);
  if (state === "idle") return [];
  return [element("p", { class: "succeeded" }, reportText(report)), [report.due, ...notices].filter(Boolean).map((text) => note(text))];
}

/** A tab that shows it follows the update, whoever began that, and then moves to the new run. */
export async function updating(run) {
  if (run.updatable) return note(run.updatable);
  const state = element("div", { class: "update" });
  const update = button("Update the run", () => follow(begin), { class: "primary" });
  let isFollowing = false;

  async function begin() {
    if (outbox.waiting.length) throw new Error("Some decisions are not saved yet, and the update would miss them.");
    return post("update").catch((error) => {
      if (error.status !== 409) throw error;
      return get("update"); // someone else has begun one
    });
  }

  async function follow(firstJob) {
    if (isFollowing) return;
    isFollowing = true;
    try {
      let job = await firstJob();
      while (job.state === "running") {
        fill(state, jobLines(job));
        await pause(POLL_MILLISECONDS);
        job = await get("update");
      }
      fill(state, jobLines(job));
      if (job.state === "done") await moveOn();
    } catch (error) {
      fill(state, failure(error.message));
    }
    isFollowing = false;
  }

  async function moveOn() {
    await catchUp();
    if (!state.isConnected) return; // the reviewer has gone on, and the foot of the page offers the new run
    forgetPlaces();
    reopen();
  }

  const latest = await get("update");
  fill(state, jobLines(latest));
  if (latest.state === "running") follow(() => latest);
  const meaning = "It adds the accepted facts, takes out the rejected ones, merges the duplicates, and learns from all that.";
  return [element("p", {}, update, " ", element("span", { class: "note" }, meaning)), state];
}
