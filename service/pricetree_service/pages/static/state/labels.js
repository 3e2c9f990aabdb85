// A version's labels and tags, and the other names that people have for them.

import { AMENITY_SYNONYMS } from "../settings.js";

const SEPARATORS = /[,;]/;
const JOINERS = /\b(?:and|an?)\b|[|\s]/g;

export const isAmenities = (field) => field.name === "amenities" && field.kind === "tags";
export const labelsOf = (card, name) => (Object.hasOwn(card.labels, name) ? card.labels[name] : []);

// Only its words, without case or accents.
const folded = (text) =>
  text
    .normalize("NFKD")
    .replace(/\p{Mark}/gu, "")
    .replace(/[^\p{Letter}\p{Number}]+/gu, " ")
    .toLowerCase()
    .trim();
const spaced = (name) => ` ${name} `;
const SYNONYMS = new Map(Object.entries(AMENITY_SYNONYMS).map((pair) => pair.map(folded)));
const OTHER_NAMES = Map.groupBy(SYNONYMS.keys(), (name) => SYNONYMS.get(name));

function namesOf(field, label) {
  const own = folded(label);
  const usual = SYNONYMS.get(own) ?? own;
  return isAmenities(field) ? [own, usual, ...(OTHER_NAMES.get(usual) ?? [])] : [own];
}

// The label of that name comes first, then those with a name that holds the text, then those whose name it holds.
export function search(field, labels, typed) {
  const wanted = folded(typed);
  const matches = [
    (names) => names.includes(wanted),
    (names) => names[0].includes(wanted) || names.some((name) => spaced(name).includes(` ${wanted}`)),
    (names) => names.some((name) => [name, `${name}s`].some((form) => spaced(wanted).includes(spaced(form)))),
  ];
  return [...new Set(matches.flatMap((match) => labels.filter((label) => match(namesOf(field, label)))))];
}

// The amenities of a text such as "pool, lift and gym". What is not known goes as typed, for the service to judge.
export function amenitiesIn(field, labels, text) {
  const named = labels.flatMap((label) => namesOf(field, label).map((name) => ({ name, label })));
  const longestFirst = named.toSorted((one, other) => other.name.length - one.name.length);
  const read = (part) => {
    let rest = spaced(folded(part));
    const found = [];
    for (const { name, label } of longestFirst) {
      if (!rest.includes(spaced(name))) continue;
      found.push(label);
      rest = rest.replace(spaced(name), " | ");
    }
    return rest.replace(JOINERS, "") ? part.split(/ and | ?[&+] ?/) : found;
  };
  const parts = text.split(SEPARATORS).flatMap(read);
  const amenities = new Set(parts.map((part) => part.trim()).filter(Boolean));
  return labels.includes(text) || !amenities.size ? [text] : [...amenities];
}

// Markets spell one thing in several ways. The patch that gives the inputs this version's spellings, if any differ.
export function ownSpellings(card, inputs) {
  const texts = new Map(inputs.texts);
  const tags = new Map(inputs.tags);
  for (const field of card.schema.fields) {
    const labels = labelsOf(card, field.name);
    const isSame = (text, label) =>
      isAmenities(field) ? namesOf(field, label).includes(folded(text)) : label.toLowerCase() === text.toLowerCase();
    const spell = (text) => (labels.includes(text) ? text : (labels.find((label) => isSame(text, label)) ?? text));
    if (texts.has(field.name)) texts.set(field.name, spell(texts.get(field.name)));
    if (tags.has(field.name)) tags.set(field.name, [...new Set(tags.get(field.name).map(spell))]);
  }
  const differ = JSON.stringify([...texts, ...tags]) !== JSON.stringify([...inputs.texts, ...inputs.tags]);
  return differ ? { texts, tags } : null;
}
