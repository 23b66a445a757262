// Charts, drawn by Plotly from the server's figure. Its script loads with the first one.
import { createElement } from "./dom.js";

let loading;

function loadPlotly() {
  loading ??= new Promise((onload, onerror) => {
    document.head.append(createElement("script", { src: "plotly.min.js", onload, onerror }));
  });
  return loading;
}

// `onSelect` takes the index of a clicked point's row.
export async function drawChart(element, figure, onSelect) {
  element.style.minHeight = `${figure.layout.height}px`;
  await loadPlotly();
  await Plotly.newPlot(element, { ...structuredClone(figure), config: { displayModeBar: false, responsive: true } });
  if (onSelect) element.on("plotly_click", ({ points: [point] }) => onSelect(point.customdata, point.hovertext));
}

export async function renderPng({ data, layout }, question) {
  await loadPlotly();
  const figure = structuredClone({ data, layout: { ...layout, paper_bgcolor: "#fff", font: { color: "#1c1e21" } } });
  const text = createElement("p", {}, question).innerHTML;
  figure.layout.title = { ...layout.title, text, subtitle: { text: layout.title.text }, font: { size: 16 } };
  figure.layout.margin = { ...layout.margin, t: 64 };
  const url = await Plotly.toImage(figure, { format: "png", width: 900, height: layout.height + 54, scale: 2 });
  return new Blob([Uint8Array.from(atob(url.split(",")[1]), (character) => character.charCodeAt(0))]);
}
