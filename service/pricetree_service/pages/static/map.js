// The plot of the market, on which a click or an arrow key sets the position.

import { $, amount, svg } from "./dom.js";

const ARROWS = { ArrowUp: [1, 0], ArrowDown: [-1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
const wrapped = (longitude) => longitude - 360 * Math.round(longitude / 360); // A market may lie across 180°.

// Returns a function that moves the marker.
export function drawMap({ cells, cell_degrees: [tall, wide] }, onMove) {
  const map = $("map");
  $("map-box").hidden = !cells.length;
  if (!cells.length) return () => {};
  // One unit is one cell.
  const x = (longitude) => wrapped(longitude - cells[0].longitude) / wide;
  const y = (latitude) => (cells[0].latitude - latitude) / tall;
  const [xs, ys] = [cells.map((cell) => x(cell.longitude)), cells.map((cell) => y(cell.latitude))];
  const [left, top] = [Math.min(...xs) - 1, Math.min(...ys) - 1];
  const [width, height] = [Math.max(...xs) + 1 - left, Math.max(...ys) + 1 - top];
  const prices = cells.map((cell) => cell.price).sort((a, b) => a - b);
  const squares = cells.map((cell, at) =>
    svg(
      "rect",
      { x: xs[at] - 0.46, y: ys[at] - 0.46, width: 0.92, height: 0.92, rx: 0.15, opacity: 0.14 + (0.86 * prices.indexOf(cell.price)) / prices.length },
      svg("title", {}, `${cell.listings} listings, at about ${amount(cell.price)}`),
    ),
  );
  const marker = svg("circle", { r: Math.max(width, height) / 40 });
  map.setAttribute("viewBox", `${left} ${top} ${width} ${height}`);
  map.replaceChildren(...squares, marker);

  let here = [cells[0].latitude, cells[0].longitude];
  map.onclick = (event) => {
    const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(map.getScreenCTM().inverse());
    onMove(cells[0].latitude - point.y * tall, wrapped(cells[0].longitude + point.x * wide));
  };
  map.onkeydown = (event) => {
    if (!(event.key in ARROWS)) return;
    event.preventDefault();
    onMove(here[0] + (ARROWS[event.key][0] * tall) / 2, wrapped(here[1] + (ARROWS[event.key][1] * wide) / 2));
  };
  return (latitude, longitude) => {
    const placed = typeof latitude === "number" && typeof longitude === "number";
    marker.style.display = placed ? "" : "none";
    if (!placed) return;
    here = [latitude, longitude];
    marker.setAttribute("cx", x(longitude));
    marker.setAttribute("cy", y(latitude));
  };
}
