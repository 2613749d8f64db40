// Plotly, loaded once however many charts want it, and the look that they share.
export const plotlyLoaded = new Promise((onload, onerror) => {
  const src = document.querySelector("[data-plotly]").dataset.plotly;
  document.head.append(Object.assign(document.createElement("script"), { src, onload, onerror }));
});

export const MARGIN = { l: 46, r: 6, t: 8, b: 24 };
export const CONFIG = { displayModeBar: false, responsive: true, doubleClick: false, showTips: false, showAxisDragHandles: false };

// A custom property holds both themes' values until an element uses it.
export function colour(name) {
  const probe = document.body.appendChild(document.createElement("i"));
  probe.style.color = `var(--${name})`;
  const resolved = getComputedStyle(probe).color;
  probe.remove();
  return resolved;
}

export function themed({ xaxis, yaxis, ...rest }) {
  const axis = { gridcolor: colour("line"), zeroline: false, automargin: false };
  const ruled = { showgrid: false, showline: true, linecolor: colour("asked"), ticks: "outside", ticklen: 4, tickcolor: colour("asked"), tickangle: 0 };
  return {
    margin: MARGIN,
    showlegend: false,
    hovermode: false,
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    font: { family: getComputedStyle(document.body).fontFamily, size: 11, color: colour("muted") },
    xaxis: { ...axis, ...ruled, ...xaxis },
    yaxis: { ...axis, fixedrange: true, tickformat: ",~f", ticklabelstandoff: 4, ...yaxis },
    ...rest,
  };
}
