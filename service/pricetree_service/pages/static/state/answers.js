// The service's answers. Each part of the page has a slot, which holds the answer to its latest question only.
// So an answer that comes late has nowhere to go.

import { ask } from "./api.js";
import { show, state } from "./state.js";

const slots = new Map();
let lastAttempt = {};

// Runs `gather` with a function that gives a slot's answer so far, and drops the slots that it no longer wants.
// An answer has a `value` or a `problem`. While it `isWaiting`, the value is the last one from the same route, if any.
export function withAnswers(gather) {
  // Whatever the user does next is another attempt at what an outage has kept away.
  const { inputs, returns } = state;
  if (inputs !== lastAttempt.inputs || returns !== lastAttempt.returns) dropFailures();
  lastAttempt = { inputs, returns };

  const unwanted = new Set(slots.keys());
  const gathered = gather((name, ...question) => {
    unwanted.delete(name);
    return answerTo(name, ...question);
  });
  unwanted.forEach(drop);
  return gathered;
}

// The same request is made again when its `occasion` changes.
function answerTo(name, path, body, occasion) {
  const question = JSON.stringify([path, body, occasion]);
  const [route] = path.split("?");
  let slot = slots.get(name);
  if (slot?.question !== question) {
    const outdated = slot?.route === route ? slot.answer.value : undefined;
    drop(name);
    slot = { question, route, path, answer: { isWaiting: true, value: outdated } };
    slots.set(name, slot);
  }
  if (!slot.request && !state.isTyping) send(slot, body);
  return slot.answer;
}

async function send(slot, body) {
  slot.request = new AbortController();
  try {
    slot.answer = { value: await ask(slot.path, body, slot.request.signal) };
  } catch (problem) {
    slot.answer = { problem };
  }
  if (!slot.request.signal.aborted) show();
}

function drop(name) {
  slots.get(name)?.request?.abort();
  slots.delete(name);
}

export const problems = () => [...slots.values()].map((slot) => slot.answer.problem).filter(Boolean);

// A fault of the request, or of the key, would only be refused again.
export const mayPass = ({ errors, status }) => !errors && status !== 401;

function dropFailures() {
  const wasDeleted = problems().some(({ status }) => status === 404);
  if (wasDeleted) forgetAnswers(); // Another version may be live.
  for (const [name, { answer }] of slots) {
    if (answer.problem && mayPass(answer.problem)) drop(name);
  }
}

export function retry() {
  dropFailures();
  show();
}

export function forgetAnswers() {
  [...slots.keys()].forEach(drop);
}
