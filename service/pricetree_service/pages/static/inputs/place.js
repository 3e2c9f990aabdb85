// Keeps the pin and the neighbourhood in agreement. Only the neighbourhoods' middles are known, not their borders,
// so no name is ever filled in by a guess.

import { kilometresBetween } from "./projection.js";

export const AREA_FIELDS = ["neighbourhood", "neighbourhood_group", "city"];
const MAX_DISTANCE_RATIO = 2; // A large neighbourhood reaches past halfway to the middle of a small one.
const DECIMALS = 4; // About ten metres.

export const hasPin = ({ latitude, longitude }) =>
  typeof latitude === "number" &&
  typeof longitude === "number" &&
  Math.abs(latitude) <= 90 &&
  Math.abs(longitude) <= 180;

export const placeNamed = (places, name) => places.find((place) => place.name.toLowerCase() === name?.toLowerCase());

export const nearestPlace = (places, pin) =>
  places.toSorted((one, other) => kilometresBetween(one, pin) - kilometresBetween(other, pin))[0];

export const mayHold = (places, place, pin) =>
  kilometresBetween(place, pin) <= MAX_DISTANCE_RATIO * kilometresBetween(nearestPlace(places, pin), pin);

// The position for a listing that is to be in this neighbourhood. Nothing, where its own will do or none is known.
export function moveToNeighbourhood(places, listing, name) {
  const place = placeNamed(places, name);
  if (!place || (hasPin(listing) && mayHold(places, place, listing))) return {};
  return { latitude: place.latitude, longitude: place.longitude };
}

// The texts for a pin that was moved. The names of the old spot go, unless it is still nearest to their middle.
export function textsForPin(places, neighbourhood, pin) {
  const position = ["latitude", "longitude"].map((name) => [name, pin[name].toFixed(DECIMALS)]);
  const isStillThere = neighbourhood && nearestPlace(places, pin)?.name === neighbourhood;
  return isStillThere ? position : [...position, ...AREA_FIELDS.map((name) => [name, ""])];
}

// The texts for a neighbourhood that was chosen. A pin that has to move leaves its district and city behind.
export function textsForNeighbourhood(places, listing, name) {
  const moved = Object.entries(moveToNeighbourhood(places, listing, name)).map(([field, degrees]) => [
    field,
    String(degrees),
  ]);
  const left = moved.length && hasPin(listing) ? AREA_FIELDS.map((field) => [field, ""]) : [];
  return [...left, ...moved, ["neighbourhood", name]];
}
