// The decisions that stand on the server, whoever made them. They are read again every few seconds.

import { get, pause } from "./api.js";
import { subjectOf } from "./subjects.js";

const POLL_MILLISECONDS = 3000;

/** The server's row for each subject that is decided, by its key, the latest last. */
export const standing = new Map();

/**
 * Fires "decisions" when anything that a row shows of them changes, "contact" when the server first answers, and "run"
 * when it has another run.
 */
export const changes = new EventTarget();

let last;
let reading = Promise.resolve();

/** What tells the server's file of decisions from any other, once it has answered. */
export const decisionsFile = () => last?.file;

async function readNews() {
  let news = await get("page/news", last?.position);
  const isAfresh = last && news.version !== last.version; // the server's file, or its names, may be others
  const isNewRun = last && news.run !== last.run;
  if (isAfresh) {
    news = await get("page/news");
    standing.clear();
  }
  const isFirst = !last;
  last = news;
  for (const row of news.rows) {
    const { key } = subjectOf(row);
    standing.delete(key);
    if (row.decision) standing.set(key, row);
  }
  if (isFirst) changes.dispatchEvent(new Event("contact"));
  if (isNewRun) changes.dispatchEvent(new Event("run"));
  if (isAfresh || news.rows.length) changes.dispatchEvent(new Event("decisions"));
}

/** One at a time, so that an earlier answer never overwrites a later one. */
export function catchUp() {
  reading = reading.then(readNews, readNews);
  return reading;
}

export async function keepUp() {
  for (;;) {
    await pause(POLL_MILLISECONDS);
    if (last && !document.hidden) await catchUp().catch(() => {}); // the next round tries again
  }
}
