// The page, in one direction: an event changes the state, the state decides the questions, and both are drawn.

import { withAnswers } from "./state/answers.js";
import { drawCalendar } from "./results/calendar.js";
import { drawComparables } from "./results/comparables.js";
import { drawCurl } from "./results/curl.js";
import { drawDecisionPath } from "./results/decision-path.js";
import { $, keepingFocus } from "./dom.js";
import { drawEstimate } from "./results/estimate.js";
import { drawForm } from "./inputs/form.js";
import { drawHeader } from "./inputs/header.js";
import { ownSpellings } from "./state/labels.js";
import { drawMap } from "./inputs/map.js";
import { drawNight } from "./results/night.js";
import { gatherView } from "./state/questions.js";
import { drawRules } from "./inputs/rules.js";
import { assume, start, state } from "./state/state.js";
import { drawStatus } from "./results/status.js";
import { drawStay } from "./results/stay.js";
import { drawVerdict } from "./results/verdict.js";
import { drawWaterfall } from "./results/waterfall.js";
import { drawWhatIf } from "./results/what-if.js";

// The map measures itself, so it comes after the form that holds it.
const PARTS = [drawHeader, drawForm, drawMap, drawEstimate, drawVerdict, drawStatus];
const DETAILS = [
  drawWaterfall,
  drawCalendar,
  drawNight,
  drawRules,
  drawStay,
  drawWhatIf,
  drawComparables,
  drawDecisionPath,
  drawCurl,
];

const currentView = () => withAnswers((answerTo) => gatherView(state, answerTo));

// What the page settles by itself: the model to begin with, and then that model's spellings.
function assumption({ inputs, models, card }) {
  if (card) return ownSpellings(card, inputs);
  const listed = models.value?.models ?? [];
  return !inputs.model && listed.length > 0 && { model: (listed.find(({ live }) => live) ?? listed[0]).name };
}

function drawPage() {
  let view = currentView();
  const assumed = assumption(view);
  if (assumed) {
    assume(assumed);
    view = currentView();
  }
  for (const draw of PARTS) draw(view);
  const hasEstimate = Boolean(view.explanation?.value);
  $("details").hidden = !hasEstimate;
  if (hasEstimate) DETAILS.forEach((draw) => draw(view));
}

start(() => keepingFocus(drawPage));
