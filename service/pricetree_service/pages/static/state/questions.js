// What the state needs to know of the service. The result is the `view`, from which every part of the page is drawn.

import { YEAR_MONTHS, addMonths, daysBetween, firstMonth } from "../dates.js";
import { readPrice } from "../numbers.js";
import * as requests from "./requests.js";

const MAX_COMPARABLES = 5;

// `answerTo(slot, path, body, occasion)` gives the answer so far. What is not asked is missing from the view.
export function gatherView({ inputs, returns }, answerTo) {
  // Versions come, go and are promoted while the page is open, so their lists are asked for again.
  const occasion = [inputs.model, inputs.version, returns];
  const models = answerTo("models", "v1/models", undefined, occasion);
  if (!inputs.model || (models.isWaiting && !models.value)) return { inputs, models };

  // A name without a live version shows its latest.
  const summary = models.value?.models.find(({ name }) => name === inputs.model);
  const version = inputs.version || summary?.live || summary?.versions.at(-1);
  const named = `v1/models/${encodeURIComponent(inputs.model)}`;
  const versions = answerTo("versions", `${named}/versions`, undefined, occasion);
  const details = answerTo("details", version ? `${named}:${encodeURIComponent(version)}` : named);
  const card = details.value;
  if (!card) return { inputs, models, versions, details };

  // Pinned to a number, so that a promotion cannot mix two versions on one page.
  const pinned = `v1/models/${card.model}:${card.version}`;
  const ask = (slot, route, body) => answerTo(slot, `${pinned}/${route}`, body);
  const market = ask("market", "market");
  const listing = requests.readListing(card, inputs);
  const target = card.algorithms.price && inputs.target !== "category" ? "price" : "category";
  const view = { inputs, models, versions, details, card, pinned, market, listing, target };
  view.places = market.value?.places ?? [];
  if (!card.features.some((name) => Object.hasOwn(listing, name))) return view;
  return { ...view, ...aboutListing(view, ask), ...aboutChanges(view, ask), ...aboutDates(view, ask) };
}

function aboutListing({ card, inputs, listing, target }, ask) {
  const price = card.algorithms.price ? readPrice(card, inputs.price) : "";
  return {
    explanation: ask("explanation", `explain?target=${target}`, listing),
    review: price === "" ? undefined : ask("review", "review", { listing, price }),
    comparables: card.comparables ? ask("comparables", `comparables?count=${MAX_COMPARABLES}`, listing) : undefined,
    path: ask("path", `decision-path?target=${target}&limit=1`, listing),
    tree: ask("tree", `tree?format=svg&target=${target}`),
  };
}

// Each of the user's own is asked alone, so that a wrong one fails no other.
function aboutChanges({ card, inputs, listing, places }, ask) {
  const scenarios = [];
  for (const { name, text } of inputs.changes) {
    const field = requests.changeableFields(card).find((changeable) => changeable.name === name);
    if (!field) continue;
    const changes = [requests.readChange({ card, listing, places }, field, text)];
    scenarios.push({
      name,
      text,
      change: changes[0],
      answer: ask(`if ${name}=${text}`, "what-if", { listing, changes }),
    });
  }
  const changes = requests.suggestedChanges(card, listing, inputs);
  return { scenarios, suggestions: ask("suggestions", "what-if", { listing, changes }) };
}

function aboutDates({ card, inputs, listing }, ask) {
  if (!card.calendar) return {};
  const month = firstMonth(inputs);
  const start = `${month}-01`;
  const nights = daysBetween(start, `${addMonths(month, YEAR_MONTHS)}-01`);
  const year = ask("year", "calendar", { listing, start, nights, ...requests.readNightTerms(card, inputs) });
  if (!inputs.start || !inputs.nights.trim()) return { year };

  const body = { listing, ...requests.readStay(card, inputs) };
  const stay = ask("stay", "calendar", body);
  // A night names only its last rule, so the host's own prices hide how many nights a limit moved.
  const { date_prices: ownPrices, ...rules } = body.rules;
  const hidesLimits = ownPrices && (rules.min_price || rules.max_price);
  return { year, stay, stayByRules: hidesLimits ? ask("stay by rules", "calendar", { ...body, rules }) : undefined };
}
