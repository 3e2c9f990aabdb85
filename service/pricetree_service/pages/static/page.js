// The page, in one direction: an event changes the state, the state decides the questions, and both are drawn.

import { withAnswers } from "./state/answers.js";
import { drawCalendar } from "./results/calendar.js";
import { drawComparables } from "./results/comparables.js";
import { drawCurl } from "./results/curl.js";
import { drawDatePrices } from "./inputs/date-prices.js";
import { drawDecisionPath } from "./results/decision-path.js";
import { $ } from "./dom.js";
import { drawEstimate } from "./results/estimate.js";
import { drawForm } from "./inputs/form.js";
import { drawHeader } from "./inputs/header.js";
import { drawMap } from "./inputs/map.js";
import { gatherView } from "./state/questions.js";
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
  drawStay,
  drawDatePrices,
  drawWhatIf,
  drawComparables,
  drawDecisionPath,
  drawCurl,
];

const currentView = () => withAnswers((answerTo) => gatherView(state, answerTo));

start(() => {
  let view = currentView();
  const models = view.models.value?.models ?? [];
  if (!state.inputs.model && models.length) {
    assume({ model: (models.find(({ live }) => live) ?? models[0]).name });
    view = currentView();
  }
  for (const draw of PARTS) draw(view);
  const hasEstimate = Boolean(view.explanation?.value);
  $("details").hidden = !hasEstimate;
  if (hasEstimate) DETAILS.forEach((draw) => draw(view));
});
