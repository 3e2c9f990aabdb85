// A searchable list of a field's tags, such as amenities. Those that are ticked are always in sight.

import { fill, html, setValue } from "../dom.js";
import { isAmenities } from "../state/requests.js";
import { AMENITY_SYNONYMS } from "../settings.js";
import { edit, show, state } from "../state/state.js";
import { counted } from "../words.js";

const MAX_OFFERED = 6;
const MAX_FOUND = 24;

const folded = (text) =>
  text
    .normalize("NFKD")
    .replace(/\p{Mark}/gu, "")
    .toLowerCase()
    .trim();
const tickedOf = (field) => state.inputs.tags.get(field.name) ?? [];
const toggled = (items, item) => (items.includes(item) ? items.filter((other) => other !== item) : [...items, item]);

// The tag itself comes first, also under another name such as "lift". The others stay with the commonest first.
function search(field, labels, typed) {
  const wanted = folded(typed);
  const synonyms = isAmenities(field) ? Object.entries(AMENITY_SYNONYMS) : [];
  const meant = synonyms.filter(([other]) => other.startsWith(wanted)).map(([, usual]) => usual);
  const exact = [wanted, ...synonyms.filter(([other]) => other === wanted).map(([, usual]) => usual)];
  const best = labels.filter((label) => exact.includes(folded(label)));
  const others = labels.filter((label) => folded(label).includes(wanted) || meant.includes(folded(label)));
  return [...new Set([...best, ...others])];
}

function toggle(field, tag, shown) {
  edit({ tags: new Map(state.inputs.tags).set(field.name, toggled(tickedOf(field), tag)) }, shown);
}

export function buildTagPicker(field, labels, attributes) {
  const searching = (text) => ({ searches: new Map(state.searches).set(field.name, text) });
  const control = html("input", {
    ...attributes,
    type: "search",
    autocomplete: "off",
    placeholder: `Search all ${labels.length}`,
    oninput: () => show(searching(control.value)),
    onkeydown: (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      const [first] = control.value.trim() ? search(field, labels, control.value) : [];
      if (first && !tickedOf(field).includes(first)) toggle(field, first, searching(""));
    },
  });
  const below = html("div", { class: "tags", role: "group", "aria-label": "Choices" });
  const draw = () => {
    const typed = state.searches.get(field.name) ?? "";
    setValue(control, typed);
    fill(below, choices(field, labels, typed));
  };
  return { control, below, draw, isWide: true };
}

function choices(field, labels, typed) {
  const ticked = tickedOf(field);
  const isSearching = typed.trim() !== "";
  const found = isSearching ? search(field, labels, typed) : labels;
  const offered = found.slice(0, isSearching ? MAX_FOUND : MAX_OFFERED);
  const box = (key, text, checked, onchange) =>
    html("label", {}, html("input", { type: "checkbox", "data-key": key, checked, onchange }), text);
  return [
    [...new Set([...offered, ...ticked])].map((tag) =>
      box(`tag ${tag}`, tag, ticked.includes(tag), () => toggle(field, tag)),
    ),
    isSearching && html("p", { class: "hint", role: "status" }, foundText(found.length, offered.length)),
  ];
}

function foundText(found, offered) {
  if (!found) return "This version knows none of that name.";
  return found > offered
    ? `The first ${offered} of ${found}. Type more to narrow them.`
    : `${counted(found, "result")}.`;
}
