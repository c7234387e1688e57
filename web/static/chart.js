// Draws a figure from web/charts, on the page and in reports.

const CONFIG = { displayModeBar: false, doubleClick: false, showTips: false };

const resized = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    const { width, height } = target.layout;
    if (width !== target.clientWidth || height !== target.clientHeight) draw(target, target);
  }
});

/** A click on a point that stands for a decision sends `pick` with the decision's time. */
export async function draw(element, { data, layout }) {
  const { fontFamily, fontSize, color } = getComputedStyle(element);
  const font = { family: fontFamily, size: 0.85 * parseFloat(fontSize), color };
  const first = !element.data;
  if (first) element.replaceChildren();
  const size = { width: element.clientWidth, height: element.clientHeight };
  await Plotly.react(element, data, { ...layout, ...size, font, uirevision: "kept" }, CONFIG);
  if (!first) return;
  resized.observe(element);
  element.on("plotly_click", ({ points: [{ customdata }] }) => {
    if (customdata == null) return;
    element.dispatchEvent(new CustomEvent("pick", { detail: customdata, bubbles: true }));
  });
}

export function erase(element) {
  if (!element.data) return;
  resized.unobserve(element);
  Plotly.purge(element);
}
