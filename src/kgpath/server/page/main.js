// Shows the view that the address names, as in #/entity?name=Ana.

import { get } from "./api.js";
import { refresh, refreshInTurn } from "./decisions.js";
import { loading } from "./elements.js";
import * as views from "./views.js";

const main = document.querySelector("main");
let run;

function show() {
  const [, name, values] = location.hash.match(/^#\/(\w*)\??(.*)/s) ?? [];
  const view = name || "search";
  for (const link of document.querySelectorAll("nav a")) {
    if (link.hash === `#/${view}`) link.setAttribute("aria-current", "page");
    else link.removeAttribute("aria-current");
  }
  const part = loading("this view", async () => {
    if (!(view in views)) throw new Error("There is no such view. Choose one above.");
    run = await get("page/run"); // the server may have changed to a new run
    await refresh();
    const content = await views[view](Object.fromEntries(new URLSearchParams(values)), run);
    if (part.isConnected) {
      document.title = `${content[0].textContent} · kgpath`;
      setTimeout(() => part.querySelector("[autofocus]")?.focus());
    }
    return content;
  });
  main.replaceChildren(part);
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
}

addEventListener("hashchange", show);
// Another reviewer may have decided while this tab was in the background.
addEventListener("focus", () => run && refreshInTurn());
show();
