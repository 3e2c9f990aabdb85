// A stay's dates and the host's rules. Two of the rules are lists, and each has a small form that adds an entry.

import { dateText, isDate } from "../dates.js";
import { $, fill, html, linkButton, listRow, setValue } from "../dom.js";
import { faultsOf, markControl } from "../state/faults.js";
import { plainMessage } from "../messages.js";
import { LISTS, edit, state, type } from "../state/state.js";

const controls = [...$("stay-form").querySelectorAll("input[aria-describedby]")];
const nameAtFault = ({ field }) => field?.replace("rules.", "") ?? "";
const dayOrText = (text) => (isDate(text) ? dateText(text) : text);
const percentage = (text) => `${(text ?? "").replace("%", "").trim()}%`;

const ENTRY_WORDS = {
  adjustments: (entry) => [
    `${entry.get("way") === "down" ? "Lower" : "Raise"} by ${percentage(entry.get("by"))}`,
    ` from ${dayOrText(entry.get("from"))} to ${dayOrText(entry.get("to"))}`,
    entry.has("on") && `, on ${entry.getAll("on").join(", ")}`,
    entry.has("instead") && ", in place of the market's event",
  ],
  last_minute: (entry) => [`${percentage(entry.get("by"))} off within ${entry.get("days")} days of booking`],
};

// Whether the answer's errors all stand beside these controls and entries.
export const ruleFaultsExplain = (answer) =>
  faultsOf(answer).length > 0 &&
  faultsOf(answer)
    .map(nameAtFault)
    .every((name) => controls.some((control) => control.name === name) || name.includes("["));

export function drawRules({ card, inputs, year, stay }) {
  if (!card.calendar) return;
  const faults = [...faultsOf(year), ...faultsOf(stay)];
  const messageFor = (name) => {
    const fault = faults.find((one) => nameAtFault(one).split(".")[0] === name);
    return fault && plainMessage(card, fault);
  };
  for (const control of controls) {
    if (control.type !== "checkbox") setValue(control, inputs[control.name]);
    markControl(control, messageFor(control.name));
  }
  $("own-base").checked = Boolean(inputs.own_base);
  $("own-base-row").hidden = !inputs.price.trim();
  $("as-of-row").hidden = !inputs.last_minute.length;
  const rowsOf = (list) => inputs[list].map((entry, index) => entryRow(list, entry, messageFor(`${list}[${index}]`)));
  fill($("entries"), LISTS.map(rowsOf));
}

function entryRow(list, entry, message) {
  const text = ENTRY_WORDS[list](new URLSearchParams(entry)).filter(Boolean).join("");
  const remove = () => edit({ [list]: state.inputs[list].filter((other) => other !== entry) });
  const button = linkButton("Remove", remove, { "aria-label": `Remove: ${text}`, "data-key": entry });
  return listRow(text, button, html("p", { class: "error" }, message));
}

$("stay-form").onsubmit = (event) => event.preventDefault();
$("stay-form").oninput = ({ target: control }) => {
  if (control.type === "checkbox") edit({ own_base: control.checked ? "yes" : "" });
  else type(`stay ${control.name}`, { [control.name]: control.value });
};
for (const list of LISTS) {
  $(list).onsubmit = (event) => {
    event.preventDefault();
    const entry = String(new URLSearchParams(new FormData($(list))));
    $(list).reset();
    edit({ [list]: [...new Set(state.inputs[list]).add(entry)] });
  };
}
