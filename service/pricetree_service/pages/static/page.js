// The page, in one direction: an event changes the state, the state decides the questions, and both are drawn.

import { withAnswers } from "./answers.js";
import { drawCalendar } from "./calendar.js";
import { drawComparables } from "./comparables.js";
import { drawCurl } from "./curl.js";
import { drawDatePrices } from "./date-prices.js";
import { drawDecisionPath } from "./decision-path.js";
import { $ } from "./dom.js";
import { drawEstimate } from "./estimate.js";
import { drawForm } from "./form.js";
import { drawHeader } from "./header.js";
import { drawMap } from "./map.js";
import { gatherView } from "./questions.js";
import { assume, start, state } from "./state.js";
import { drawStatus } from "./status.js";
import { drawStay } from "./stay.js";
import { drawVerdict } from "./verdict.js";
import { drawWaterfall } from "./waterfall.js";
import { drawWhatIf } from "./what-if.js";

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
