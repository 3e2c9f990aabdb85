// Web Mercator, which street tiles use. A view is the `latitude` and `longitude` of its middle, and a `zoom`.

import { clamp } from "../rounding.js";

export const TILE_PIXELS = 256;
export const MIN_ZOOM = 1;
export const MAX_ZOOM = 18;
const MAX_LATITUDE = 85; // Where the projection's square ends.
const EQUATOR_KM = 40_075;
const MARGIN_PIXELS = 16;

const radians = (degrees) => (degrees * Math.PI) / 180;
const wrapped = (longitude) => longitude - 360 * Math.round(longitude / 360); // A market may lie across 180°.

// From 0 at the world's top to 1 at its bottom.
const southing = (latitude) =>
  0.5 - Math.asinh(Math.tan(radians(clamp(latitude, -MAX_LATITUDE, MAX_LATITUDE)))) / (2 * Math.PI);
const latitudeAt = (south) => (Math.atan(Math.sinh(2 * Math.PI * (0.5 - south))) * 180) / Math.PI;

// Flat, which is close enough within a market.
export function kilometresBetween(one, other) {
  const east = wrapped(one.longitude - other.longitude) * Math.cos(radians(one.latitude));
  return (Math.hypot(one.latitude - other.latitude, east) * EQUATOR_KM) / 360;
}

// Between positions and the pixels of a map of this size.
export function project(view, width, height) {
  const world = TILE_PIXELS * 2 ** view.zoom;
  const top = southing(view.latitude) * world - height / 2;
  return {
    view,
    width,
    height,
    world,
    top,
    left: (view.longitude / 360 + 0.5) * world - width / 2,
    kilometresPerPixel: (EQUATOR_KM * Math.cos(radians(view.latitude))) / world,
    pixel: ({ latitude, longitude }) => ({
      x: width / 2 + (wrapped(longitude - view.longitude) / 360) * world,
      y: southing(latitude) * world - top,
    }),
    position: ({ x, y }) => ({
      latitude: latitudeAt(clamp((top + y) / world, 0, 1)),
      longitude: wrapped(view.longitude + ((x - width / 2) / world) * 360),
    }),
  };
}

// The closest view that shows all positions, each with a square of `cellHeight` degrees around it.
export function viewOf(positions, cellHeight, width, height) {
  const [first] = positions;
  const whole = project({ ...first, zoom: 0 }, 0, 0);
  const pixels = positions.map(whole.pixel);
  const cellSide = whole.pixel({ ...first, latitude: first.latitude - cellHeight }).y;
  const across = span(pixels.map(({ x }) => x));
  const down = span(pixels.map(({ y }) => y));
  const scale = Math.min(
    (width - 2 * MARGIN_PIXELS) / (across.length + cellSide),
    (height - 2 * MARGIN_PIXELS) / (down.length + cellSide),
  );
  return {
    ...whole.position({ x: across.middle, y: down.middle }),
    zoom: Math.log2(clamp(scale, 2 ** MIN_ZOOM, 2 ** MAX_ZOOM)), // In a map without room, the scale is negative.
  };
}

function span(values) {
  const least = Math.min(...values);
  const most = Math.max(...values);
  return { middle: (least + most) / 2, length: most - least };
}
