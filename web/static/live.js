// Keeps the panels up to date. The server sends only those that have changed.

import { ask } from "./ask.js";
import { draw, erase } from "./chart.js";
import { asking, failed, heard } from "./freshness.js";

const EVERY_MS = 2000;

const digests = {};

// Plotly is large. The state and the advice are asked for, and shown, while it loads.
const loaded = new Promise((ready) => {
  if (document.readyState === "complete") ready();
  addEventListener("load", ready);
});

async function refresh() {
  const have = Object.values(digests).join(",");
  asking();
  const response = await ask("/live", { view: document.body.dataset.view, have });
  const { status, panels, release } = await response.json();
  if (release !== document.body.dataset.release) return location.reload();
  const charts = [];
  for (const [name, { digest, content }] of Object.entries(panels)) {
    const element = document.querySelector(`[data-panel="${name}"]`);
    if (typeof content === "string") {
      erase(element);
      element.innerHTML = content; // Rendered, and escaped, by the server's templates.
      digests[name] = digest;
    } else {
      charts.push([name, digest, element, content]);
    }
  }
  heard(status);
  // The text and the banner decide how much room the charts have, so the charts come last.
  for (const [name, digest, element, figure] of charts) {
    await loaded;
    if (!window.Plotly) return location.reload(); // The server went away in mid-load.
    await draw(element, figure);
    digests[name] = digest;
  }
  document.body.dataset.drawn = "";
}

function pause() {
  return new Promise((resume) => {
    const timer = setTimeout(() => document.hidden || resume(), EVERY_MS);
    document.onvisibilitychange = () => document.hidden || resume(clearTimeout(timer));
  });
}

for (;;) {
  await refresh().catch(failed);
  await pause();
}
