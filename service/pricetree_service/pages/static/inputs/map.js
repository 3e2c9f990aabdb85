// The map of the market. A click or an arrow key sets the pin, a drag moves the map, and + and − zoom.

import { $, fill, html, svg } from "../dom.js";
import * as layers from "./map-layers.js";
import { hasPin, textsForPin } from "./place.js";
import { MIN_ZOOM, MAX_ZOOM, project, viewOf } from "./projection.js";
import { clamp } from "../rounding.js";
import { MAP_CREDIT, MAP_TILES } from "../settings.js";
import { show, state, type, withTexts } from "../state/state.js";
import { amount, money } from "../words.js";

const ARROWS = { ArrowUp: [0, -1], ArrowDown: [0, 1], ArrowLeft: [-1, 0], ArrowRight: [1, 0] };
const ZOOM_KEYS = { "+": 1, "=": 1, "-": -1 };
const ROOM_AROUND_DEGREES = 0.004; // A few streets.
const ARROW_PIXELS = 6;
const MIN_DRAG_PIXELS = 5; // A finger slips this much in a tap.

let drawn; // The projection, the listing and the places that the user is pointing at.
let drawnGround; // A large market has too many squares to build at every keystroke.
let drag = null;

export function drawMap({ card, market, listing, places, comparables, pinned }) {
  const cells = market?.value?.cells ?? [];
  $("map-box").hidden = !cells.length || !card.features.includes("latitude");
  $("show-comparables").hidden = $("map-box").hidden || !comparables?.value?.comparables.some(hasPin);
  if ($("map-box").hidden) return;

  const { width, height } = $("map").getBoundingClientRect();
  const isMoved = state.mapView?.pinned === pinned;
  const view = isMoved ? state.mapView : viewOf([...cells, ...places], market.value.cell_degrees[0], width, height);
  const map = project(view, width, height);
  const similar = comparables?.isWaiting ? [] : (comparables?.value?.comparables ?? []);
  drawn = { map, listing, places, pinned, similar };

  const ground = JSON.stringify([pinned, view, width, height]);
  if (ground !== drawnGround) {
    fill($("map-tiles"), layers.tiles(map));
    fill($("map-squares"), layers.squares(map, market.value, card.currency));
    drawnGround = ground;
  }
  fill(
    $("map-marks"),
    layers.comparableMarkers(map, similar),
    svg("g", {}, layers.names(map, places, listing.neighbourhood)),
    hasPin(listing) && layers.pin(map, listing),
    layers.scaleBar(map),
  );
  $("map").classList.toggle("streets", Boolean(MAP_TILES));
  $("map").classList.toggle("moved", isMoved);
  $("zoom-all").hidden = !isMoved;
  fill($("map-credit"), MAP_CREDIT);
  drawLegend(cells, card.currency);
}

function drawLegend(cells, currency) {
  const prices = cells.map((cell) => cell.price);
  const range = [amount(Math.min(...prices), 0), html("i"), money(Math.max(...prices), currency, 0)];
  fill($("map-legend"), "Median price ", range);
}

function moveView(changes) {
  show({ mapView: { ...drawn.map.view, ...changes, pinned: drawn.pinned } });
}

// Towards the pin, if it is in sight.
function zoomBy(steps) {
  const { map, listing } = drawn;
  const seesPin = hasPin(listing) && layers.isInside(map, map.pixel(listing));
  const { latitude, longitude } = seesPin && steps > 0 ? listing : map.view;
  moveView({ latitude, longitude, zoom: clamp(map.view.zoom + steps, MIN_ZOOM, MAX_ZOOM) });
}

function showComparables() {
  const { map, listing, similar } = drawn;
  if (!similar.length) return;
  moveView(viewOf([listing, ...similar].filter(hasPin), ROOM_AROUND_DEGREES, map.width, map.height));
  $("map").focus();
}

function placePin(pixel) {
  const { map, places } = drawn;
  const position = map.position(pixel);
  type("map", withTexts(textsForPin(places, state.inputs.texts.get("neighbourhood"), position)));
  if (!layers.isInside(map, pixel)) moveView(position);
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return; // The browser's own zoom, and its Back.
  const { map, listing } = drawn;
  if (event.key in ZOOM_KEYS) zoomBy(ZOOM_KEYS[event.key]);
  if (!(event.key in ARROWS)) return;
  event.preventDefault();
  const [right, down] = ARROWS[event.key];
  const { x, y } = map.pixel(hasPin(listing) ? listing : map.view);
  // A step must survive the rounding of the position, which is over a pixel at the closest zoom.
  const step = ARROW_PIXELS * Math.max(1, 2 ** (map.view.zoom - MAX_ZOOM + 2));
  placePin({ x: x + right * step, y: y + down * step });
}

function onPointerDown(event) {
  if (event.button !== 0) return;
  $("map").setPointerCapture(event.pointerId);
  drag = { x: event.clientX, y: event.clientY, map: drawn.map, hasMoved: false };
}

function onPointerMove(event) {
  if (!drag) return;
  const right = event.clientX - drag.x;
  const down = event.clientY - drag.y;
  drag.hasMoved ||= Math.hypot(right, down) > MIN_DRAG_PIXELS;
  const isScrollingPage = event.pointerType === "touch" && !$("map").classList.contains("moved");
  if (!drag.hasMoved || isScrollingPage) return;
  moveView(drag.map.position({ x: drag.map.width / 2 - right, y: drag.map.height / 2 - down }));
}

function onPointerUp(event) {
  const frame = $("map").getBoundingClientRect();
  if (drag && !drag.hasMoved) placePin({ x: event.clientX - frame.left, y: event.clientY - frame.top });
  drag = null;
}

$("map").onkeydown = onKey;
$("map").onpointerdown = onPointerDown;
$("map").onpointermove = onPointerMove;
$("map").onpointerup = onPointerUp;
$("map").onpointercancel = () => (drag = null);
$("show-comparables").onclick = showComparables;
$("zoom-in").onclick = () => zoomBy(1);
$("zoom-out").onclick = () => zoomBy(-1);
$("zoom-all").onclick = () => {
  show({ mapView: null });
  $("map").focus();
};
addEventListener("resize", () => show());
