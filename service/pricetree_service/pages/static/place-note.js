// Says where the pin is, and offers both ways out where it and the neighbourhood differ.

import { $, html, linkButton } from "./dom.js";
import { hasPin, mayHold, nearestPlace, placeNamed, textsForNeighbourhood } from "./place.js";
import { edit, withTexts } from "./state.js";

export function placeNote({ card, listing, places, explanation, market }) {
  if (!card.schema.listings || !card.features.includes("neighbourhood")) return null;
  if (!hasPin(listing) || !market.value || explanation?.problem) return null;
  const name = listing.neighbourhood;
  const place = placeNamed(places, name);
  if (name && !place) return `This version does not know where ${name} lies. Check that the pin is there.`;
  const nearest = nearestPlace(places, listing);
  if (!nearest || nearest === place) return null;

  const agreeOn = (texts) => {
    edit(withTexts(texts));
    $("where").querySelector("select").focus(); // The button is gone.
  };
  const useNearest = () => agreeOn([["neighbourhood", nearest.name]]);
  if (!place)
    return [`The pin is near ${nearest.name}. `, linkButton("Choose it", useNearest), " if the home is there."];
  const movePin = () => agreeOn(textsForNeighbourhood(places, {}, name));
  const agree = [
    linkButton(`Move the pin to ${name}`, movePin),
    " or ",
    linkButton(`choose ${nearest.name}`, useNearest),
    ".",
  ];
  if (mayHold(places, place, listing)) return [`The pin is nearer to the middle of ${nearest.name}. `, agree];
  return html("span", { class: "warning" }, `The pin is far from ${name}. `, agree);
}
