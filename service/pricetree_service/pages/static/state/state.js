// The page's one state. Events change it only through these functions, and each change draws the page again.
// The address mirrors what the user has entered. That is all after the `#`, which a browser sends to no server.

const SINGLE = [
  "model",
  "version",
  "price",
  "target",
  "from",
  "start",
  "nights",
  "own_base",
  "min_price",
  "max_price",
  "round_to",
  "as_of",
  "weekly_discount",
  "monthly_discount",
  "stay_fee",
];
export const LISTS = ["adjustments", "last_minute"]; // Each entry is its form's values, as a query string.
const TYPING_PAUSE_MS = 200;

// How one home is being looked at. None of it passes to the next.
const freshLook = () => ({
  searches: new Map(), // By field of tags.
  mapView: null, // Null shows the whole market.
  changeField: "", // In the what-if form.
  focusedDate: "",
  showsNight: false, // That of the focused date.
});

export const state = {
  inputs: readAddress(location.hash), // All that a price depends on. The rest is only how it is shown.
  returns: 0, // How often the user has come back from another window, or the connection has.
  isTyping: false, // Nothing is asked until a pause.
  showsKeyForm: false,
  showsAllFields: false,
  copied: "",
  ...freshLook(),
};

let draw;
let pause;
let lastControl = null;

export function start(drawPage) {
  draw = drawPage;
  addEventListener("popstate", () => {
    clearTimeout(pause);
    lastControl = null;
    show({ inputs: readAddress(location.hash), isTyping: false });
  });
  for (const event of ["focus", "online"]) addEventListener(event, () => show({ returns: state.returns + 1 }));
  draw();
}

export function show(patch = {}) {
  Object.assign(state, patch);
  draw();
}

// Each edit is a step for Back.
export function edit(patch, shown = {}) {
  state.inputs = { ...state.inputs, ...patch };
  settle(null, shown);
}

// Of all that was entered, only what is `kept` stays. So a new kind of input cannot outlive its home by oversight.
export function startOver(kept) {
  for (const form of document.querySelectorAll("form.draft")) form.reset();
  edit({ ...readAddress(""), ...kept }, freshLook());
}

// Keystrokes in one control are one step together.
export function type(control, patch) {
  clearTimeout(pause);
  pause = setTimeout(() => settle(control), TYPING_PAUSE_MS);
  show({ inputs: { ...state.inputs, ...patch }, isTyping: true });
}

// For what the page chose by itself, which is no step.
export function assume(patch) {
  state.inputs = { ...state.inputs, ...patch };
  history.replaceState(null, "", address());
}

// The patch that sets some fields, from pairs of a name and a text.
export const withTexts = (pairs) => ({ texts: new Map([...state.inputs.texts, ...pairs]) });

const address = () => new URL(writeAddress(state.inputs), location.href).href;

function settle(control, shown = {}) {
  clearTimeout(pause);
  if (control && control === lastControl) history.replaceState(null, "", address());
  else if (address() !== location.href) history.pushState(null, "", address());
  lastControl = control;
  show({ ...shown, isTyping: false });
}

// A table's column may have any name, so a field's has a prefix: `in.bedrooms=2&has.amenities=Pool&if.bedrooms=3`.
function readAddress(hash) {
  const parameters = new URLSearchParams(hash.slice(1));
  const inputs = {
    ...Object.fromEntries(SINGLE.map((name) => [name, parameters.get(name) ?? ""])),
    ...Object.fromEntries(LISTS.map((name) => [name, parameters.getAll(name)])),
    texts: new Map(), // By field, as typed.
    tags: new Map(), // By field, the ones that are ticked.
    changes: [], // For what-if: a `name` and a `text` each.
    datePrices: new Map(), // By date, the price that the host has set for that night.
  };
  for (const [key, text] of parameters) {
    const [, prefix, name] = key.match(/^(\w+)\.(.+)$/s) ?? [];
    if (prefix === "in") inputs.texts.set(name, text);
    if (prefix === "has") inputs.tags.set(name, [...new Set(inputs.tags.get(name)).add(text)]);
    if (prefix === "on") inputs.datePrices.set(name, text);
    if (prefix === "if") inputs.changes.push({ name, text });
  }
  return inputs;
}

function writeAddress(inputs) {
  const pairs = [
    ...SINGLE.map((name) => [name, inputs[name]]),
    ...LISTS.flatMap((name) => inputs[name].map((entry) => [name, entry])),
    ...[...inputs.texts].map(([name, text]) => [`in.${name}`, text]),
    ...[...inputs.tags].flatMap(([name, tags]) => tags.map((tag) => [`has.${name}`, tag])),
    ...inputs.changes.map(({ name, text }) => [`if.${name}`, text]),
    ...[...inputs.datePrices].map(([date, text]) => [`on.${date}`, text]),
  ];
  return `#${new URLSearchParams(pairs.filter(([, text]) => text !== ""))}`;
}
