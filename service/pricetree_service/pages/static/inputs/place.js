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

// The fields that change for a listing that is to be in this neighbourhood. Null takes one away.
// Where its middle is not known, only a pin that the user set, and gave no other name, may still be right.
export function moveToNeighbourhood({ card, places, listing }, name) {
  const place = placeNamed(places, name);
  const moved = { latitude: place?.latitude ?? null, longitude: place?.longitude ?? null };
  if (!hasPin(listing)) return place ? moved : {};
  const isPinAt = ({ latitude, longitude }) => latitude === listing.latitude && longitude === listing.longitude;
  const isOwn = [undefined, name].includes(listing.neighbourhood) && ![card.example, ...places].some(isPinAt);
  if (!name || (place ? mayHold(places, place, listing) : isOwn)) return {};
  const left = AREA_FIELDS.filter((field) => field in listing);
  return { ...Object.fromEntries(left.map((field) => [field, null])), ...moved };
}

export function textsForNeighbourhood(view, name) {
  const changed = Object.entries({ ...moveToNeighbourhood(view, name), neighbourhood: name });
  return changed.map(([field, value]) => [field, String(value ?? "")]);
}

// The texts for a pin that was set. The names of the old spot go, unless it is still nearest to their middle, or they
// have none and this is their first pin.
export function textsForPin({ places, listing }, pin) {
  const { neighbourhood } = listing;
  const place = placeNamed(places, neighbourhood);
  const isStillThere = place ? nearestPlace(places, pin) === place : neighbourhood && !hasPin(listing);
  return [
    ...["latitude", "longitude"].map((name) => [name, pin[name].toFixed(DECIMALS)]),
    ...AREA_FIELDS.map((name) => [name, isStillThere ? (listing[name] ?? "") : ""]),
  ];
}
