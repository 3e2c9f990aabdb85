// A searchable list of a field's tags, such as amenities. Those that are ticked are always in sight.

import { fill, hint, html, setValue } from "../dom.js";
import { search } from "../state/labels.js";
import { edit, show, state } from "../state/state.js";
import { counted } from "../words.js";

const MAX_OFFERED = 6;
const MAX_FOUND = 24;

const tickedOf = (field) => state.inputs.tags.get(field.name) ?? [];
const toggled = (items, item) => (items.includes(item) ? items.filter((other) => other !== item) : [...items, item]);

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
    // One that was just unticked stays for as long as it has the focus.
    const held = below.contains(document.activeElement) ? document.activeElement.dataset.key : undefined;
    fill(below, choices(field, labels, typed, held));
  };
  return { control, below, draw, isWide: true };
}

function choices(field, labels, typed, held) {
  const ticked = tickedOf(field);
  const isSearching = typed.trim() !== "";
  const found = isSearching ? search(field, labels, typed) : labels;
  const offered = found.slice(0, isSearching ? MAX_FOUND : MAX_OFFERED);
  const others = labels.filter((tag) => ticked.includes(tag) || tag === held);
  const unknown = ticked.filter((tag) => !labels.includes(tag));
  const box = (tag) => {
    const onchange = () => toggle(field, tag);
    const checked = ticked.includes(tag);
    return html("label", {}, html("input", { type: "checkbox", "data-key": tag, checked, onchange }), tag);
  };
  return [
    [...new Set([...offered, ...others, ...unknown])].map(box),
    isSearching && html("p", { class: "hint", role: "status" }, foundText(found.length, offered.length)),
    unknown.length > 0 && hint(`This version does not know: ${unknown.join(", ")}.`),
  ];
}

function foundText(found, offered) {
  if (!found) return "This version knows none of that name.";
  return found > offered
    ? `The first ${offered} of ${found}. Type more to narrow them.`
    : `${counted(found, "result")}.`;
}
