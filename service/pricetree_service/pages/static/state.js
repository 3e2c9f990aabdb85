// The page's one state. Events change it only through these functions, and each change draws the page again.

import { readAddress, writeAddress } from "./address.js";

const TYPING_PAUSE_MS = 200;

export const state = {
  inputs: readAddress(location.hash), // All that a price depends on. The rest is only how it is shown.
  returns: 0, // How often the user has come back from another window.
  isTyping: false, // Nothing is asked until a pause.
  showsKeyForm: false,
  showsAllFields: false,
  searches: new Map(), // By field of tags.
  mapView: null, // Null shows the whole market.
  changeField: "", // In the what-if form.
  focusedDate: "",
  isPickingStay: false, // Its first night has been clicked, and its last has not.
};

let draw;
let pause;
let lastControl = null;

export function start(drawPage) {
  draw = drawPage;
  addEventListener("popstate", () => {
    clearTimeout(pause);
    lastControl = null;
    show({ inputs: readAddress(location.hash), isTyping: false, isPickingStay: false });
  });
  addEventListener("focus", () => show({ returns: state.returns + 1 }));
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
