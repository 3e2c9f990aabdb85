// What the map shows, from the bottom up. `map` is a projection.

import { svg } from "../dom.js";
import { TILE_PIXELS, kilometresBetween } from "./projection.js";
import { clamp } from "../rounding.js";
import { MAP_TILES } from "../settings.js";
import { counted, money } from "../words.js";

const FAINTEST = 0.12;
const DARKEST = 0.85;
// A name's size in pixels, near enough to keep two apart.
const LETTER_WIDTH = 6.4;
const LINE_HEIGHT = 15;
const NAME_DROP = 9; // Just clear of a pin that stands at the middle.
const MAX_SIGNPOSTS = 4;
const ARROWS = "→↘↓↙←↖↑↗";
const ZOOM_BUTTONS = { width: 48, height: 140 };
const COARSEST_NUMBERED_KM = 0.016; // To a pixel. Beyond it, markers 200 metres apart cover each other.
const MAX_SCALE_LENGTH = 90;
const SCALE_INSET = 10;

export const isInside = (map, { x, y }) => x >= 0 && x <= map.width && y >= 0 && y <= map.height;

export function tiles(map) {
  if (!MAP_TILES) return [];
  const zoom = Math.round(map.view.zoom);
  const count = 2 ** zoom;
  const side = TILE_PIXELS * 2 ** (map.view.zoom - zoom);
  const images = [];
  for (let row = Math.max(Math.floor(map.top / side), 0); row < count && row * side < map.top + map.height; row++) {
    for (let column = Math.floor(map.left / side); column * side < map.left + map.width; column++) {
      const wrappedColumn = ((column % count) + count) % count;
      const href = MAP_TILES.replace("{z}", zoom).replace("{x}", wrappedColumn).replace("{y}", row);
      images.push(
        svg("image", { href, x: column * side - map.left, y: row * side - map.top, width: side, height: side }),
      );
    }
  }
  return images;
}

// Shaded by rank, since one dear square would leave all others pale.
export function squares(map, { cells, cell_degrees: [tall, wide] }, currency) {
  const prices = cells.map((cell) => cell.price).sort((one, other) => one - other);
  return cells.map(({ latitude, longitude, listings, price }) => {
    const corner = map.pixel({ latitude: latitude + tall / 2, longitude: longitude - wide / 2 });
    const width = (wide / 360) * map.world;
    const height = map.pixel({ latitude: latitude - tall / 2, longitude }).y - corner.y;
    const opacity = FAINTEST + ((DARKEST - FAINTEST) * prices.indexOf(price)) / prices.length;
    const title = svg("title", {}, `${counted(listings, "listing")}, at about ${money(price, currency, 0)}`);
    return svg("rect", { ...corner, width, height, opacity }, title);
  });
}

// The largest neighbourhoods come first, and a name that would cover another waits for a closer zoom.
// The nearest of those out of sight stand at the edge with an arrow, so that a close view has names too.
export function names(map, places, chosen) {
  const isSeen = (place) => isInside(map, map.pixel(place));
  const distance = (place) => kilometresBetween(place, map.view);
  const seen = places.filter(isSeen).sort((one, other) => Number(other.name === chosen) - Number(one.name === chosen));
  const beyond = places.filter((place) => !isSeen(place)).sort((one, other) => distance(one) - distance(other));
  const drawn = [];
  for (const place of [...seen, ...beyond.slice(0, MAX_SIGNPOSTS)]) {
    const { text, ...spot } = isSeen(place) ? { ...map.pixel(place), text: place.name } : signpost(map, place);
    const reach = (text.length * LETTER_WIDTH) / 2;
    const right = map.width - (spot.y < ZOOM_BUTTONS.height ? ZOOM_BUTTONS.width : 0);
    const x = clamp(spot.x, reach, right - reach);
    const isOverScale = x - reach < SCALE_INSET + MAX_SCALE_LENGTH;
    const y = clamp(spot.y + NAME_DROP, LINE_HEIGHT, map.height - SCALE_INSET - (isOverScale ? LINE_HEIGHT + 2 : 0));
    const covers = (other) => Math.abs(other.x - x) < other.reach + reach && Math.abs(other.y - y) < LINE_HEIGHT;
    if (!drawn.some(covers)) drawn.push({ text, x, y, reach });
  }
  return drawn.map(({ text, x, y }) => svg("text", { x, y, class: "place" }, text));
}

// Where the line from the map's middle to the place leaves the map.
function signpost(map, place) {
  const { x, y } = map.pixel(place);
  const right = x - map.width / 2;
  const down = y - map.height / 2;
  const shrink = Math.min(map.width / Math.abs(right), map.height / Math.abs(down)) / 2;
  const arrow = ARROWS.at(Math.round((ARROWS.length * Math.atan2(down, right)) / (2 * Math.PI)));
  const text = right < 0 ? `${arrow} ${place.name}` : `${place.name} ${arrow}`;
  return { x: map.width / 2 + right * shrink, y: map.height / 2 + down * shrink, text };
}

// Numbered as in their list. Those that share a coarsened position share a marker.
export function comparableMarkers(map, comparables) {
  const numbered = comparables.map((comparable, index) => ({ ...comparable, number: index + 1 }));
  const located = numbered.filter(({ latitude }) => latitude !== null);
  if (map.kilometresPerPixel > COARSEST_NUMBERED_KM) {
    return located.map(map.pixel).map(({ x, y }) => svg("circle", { class: "comparable", cx: x, cy: y, r: 3.5 }));
  }
  const bySpot = Map.groupBy(located, ({ latitude, longitude }) => `${latitude} ${longitude}`);
  return [...bySpot.values()].reverse().map((together) => {
    const { x, y } = map.pixel(together[0]);
    const text = together.map(({ number }) => number).join(",");
    const width = 8 + LETTER_WIDTH * text.length;
    return svg(
      "g",
      { class: "comparable", transform: `translate(${x} ${y})` },
      svg("rect", { x: -width / 2, y: -7, width, height: 14, rx: 7 }),
      svg("text", { y: 3.5 }, text),
    );
  });
}

export function pin(map, position) {
  const { x, y } = map.pixel(position);
  return svg("path", { id: "pin", d: "M0 0L-7 -13A8.5 8.5 0 1 1 7 -13Z", transform: `translate(${x} ${y})` });
}

export function scaleBar(map) {
  const longest = 1000 * MAX_SCALE_LENGTH * map.kilometresPerPixel;
  const power = 10 ** Math.floor(Math.log10(longest));
  const metres = power * [5, 2, 1].find((factor) => factor * power <= longest);
  const length = (MAX_SCALE_LENGTH * metres) / longest;
  return svg(
    "g",
    { id: "scale", transform: `translate(${SCALE_INSET} ${map.height - SCALE_INSET})` },
    svg("path", { d: `M0 -4V0H${length}V-4` }),
    svg("text", { x: 4, y: -5 }, metres < 1000 ? `${metres} m` : `${metres / 1000} km`),
  );
}
