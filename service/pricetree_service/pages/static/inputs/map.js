// The map of the market. A click or an arrow key sets the pin, and a drag moves the pin or the map.
// The wheel, a double click, + and − zoom.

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
const WHEEL_STEP = [200, 6, 1]; // For one level of zoom, by the event's unit: pixels, lines or pages.

let drawn; // The projection, the listing and the places that the user is pointing at.
let drawnGround; // A large market has too many squares to build at every keystroke.
let followedPin;
let drag = null; // From a press to the next.
let beforeClick; // The texts that a double click puts back.

export function drawMap({ card, market, listing, places, comparables, explanation, pinned }) {
  const cells = market?.value?.cells ?? [];
  $("map-box").hidden = !cells.length || !card.features.includes("latitude");
  $("show-comparables").hidden = $("map-box").hidden || !comparables?.value?.comparables.some(hasPin);
  if ($("map-box").hidden) return;

  const { width, height } = $("map").getBoundingClientRect();
  const whole = viewOf([...cells, ...places], market.value.cell_degrees[0], width, height);
  const currentView = () => (state.mapView?.pinned === pinned ? state.mapView : whole);
  // Only once it is priced, since a position that is half typed lies anywhere on earth.
  if (explanation?.value && !explanation.isWaiting) followPin(listing, project(currentView(), width, height), pinned);
  const view = currentView();
  const isMoved = view !== whole;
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
  $("map").setAttribute("viewBox", `0 0 ${width} ${height}`); // Paper has another width.
  $("map").classList.toggle("streets", Boolean(MAP_TILES));
  $("map").classList.toggle("moved", isMoved);
  $("zoom-all").hidden = !isMoved;
  fill($("map-credit"), MAP_CREDIT);
  drawLegend(cells, card.currency);
}

// Once for each position, so that the map can still be moved away from it.
function followPin(listing, map, pinned) {
  const { latitude, longitude } = listing;
  const isNew = followedPin !== `${pinned} ${latitude} ${longitude}`;
  followedPin = `${pinned} ${latitude} ${longitude}`;
  if (isNew && hasPin(listing) && !layers.isInside(map, map.pixel(listing)))
    state.mapView = { latitude, longitude, zoom: map.view.zoom, pinned };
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

// What lies under the pointer stays there.
function zoomAt(pixel, steps) {
  const { map } = drawn;
  const zoom = clamp(map.view.zoom + steps, MIN_ZOOM, MAX_ZOOM);
  const around = project({ ...map.position(pixel), zoom }, map.width, map.height);
  moveView({ ...around.position({ x: map.width - pixel.x, y: map.height - pixel.y }), zoom });
}

function showComparables() {
  const { map, listing, similar } = drawn;
  if (!similar.length) return;
  moveView(viewOf([listing, ...similar].filter(hasPin), ROOM_AROUND_DEGREES, map.width, map.height));
  $("map").focus();
}

// `before` has the listing whose pin moves. For a drag, it is the one from where the drag began.
function placePin(pixel, before = drawn) {
  const { map } = before;
  const position = map.position(pixel);
  type("map", withTexts(textsForPin(before, position)));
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

function pixelOf({ clientX, clientY }) {
  const frame = $("map").getBoundingClientRect();
  return { x: clientX - frame.left, y: clientY - frame.top };
}

function onPointerDown(event) {
  if (event.button !== 0) return;
  drag = { ...pixelOf(event), before: drawn, holdsPin: event.target.id === "pin", hasMoved: false };
  $("map").setPointerCapture(event.pointerId);
}

function onPointerMove(event) {
  if (!$("map").hasPointerCapture(event.pointerId)) return;
  const { map, listing } = drag.before;
  const right = pixelOf(event).x - drag.x;
  const down = pixelOf(event).y - drag.y;
  drag.hasMoved ||= Math.hypot(right, down) > MIN_DRAG_PIXELS;
  if (!drag.hasMoved) return;
  if (drag.holdsPin) {
    const { x, y } = map.pixel(listing);
    placePin({ x: clamp(x + right, 0, map.width), y: clamp(y + down, 0, map.height) }, drag.before);
  } else if (event.pointerType !== "touch" || $("map").classList.contains("moved")) {
    moveView(map.position({ x: map.width / 2 - right, y: map.height / 2 - down }));
  }
}

function onClick(event) {
  if (!drag || drag.hasMoved) return;
  if (event.detail > 1) {
    type("map", { texts: beforeClick });
    zoomAt(pixelOf(event), 1);
    return;
  }
  beforeClick = state.inputs.texts;
  if (!drag.holdsPin) placePin(pixelOf(event));
}

function onWheel(event) {
  event.preventDefault();
  zoomAt(pixelOf(event), clamp(-event.deltaY / WHEEL_STEP[event.deltaMode], -1, 1));
}

$("map").onkeydown = onKey;
$("map").onpointerdown = onPointerDown;
$("map").onpointermove = onPointerMove;
$("map").onclick = onClick;
$("map").addEventListener("wheel", onWheel, { passive: false });
// A finger on the pin must not scroll the page, and not every browser heeds `touch-action` inside a picture.
$("map").addEventListener("touchstart", (event) => event.target.id === "pin" && event.preventDefault());
$("show-comparables").onclick = showComparables;
$("zoom-in").onclick = () => zoomBy(1);
$("zoom-out").onclick = () => zoomBy(-1);
$("zoom-all").onclick = () => {
  show({ mapView: null });
  $("map").focus();
};
addEventListener("resize", () => show());
