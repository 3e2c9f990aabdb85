// The choice of a model and a version, the key, and what keeps the whole page from working.

import { forgetAnswers, problems, retry } from "../state/answers.js";
import { dateText } from "../dates.js";
import { $, fill, linkButton, setOptions } from "../dom.js";
import { onKeyEntered, storeKey, storedKey, whyKeyIsNeeded } from "../state/key.js";
import { AREA_FIELDS } from "./place.js";
import { edit, show, startOver, state } from "../state/state.js";

const LOCAL_FIELDS = ["latitude", "longitude", ...AREA_FIELDS, "id", "host_id"];
const PORTABLE = ["tags", "target", "start", "nights", "weekly_discount", "monthly_discount", "last_minute", "as_of"];
const NO_MODEL = "There is no model yet. Run “pricetree demo” or “pricetree train”, then reload.";

export function drawHeader(view) {
  const { inputs, models, card } = view;
  const names = models.value?.models.map(({ name }) => [name, name]) ?? [];
  setOptions($("model"), names, inputs.model);
  setOptions($("version"), versionOptions(view), inputs.version);
  $("choice").hidden = !inputs.model;
  $("report").hidden = !card;
  if (card) $("report").href = `${view.pinned}/report`;
  document.title = card ? `${card.model} · Pricetree` : "Pricetree";

  const needsKey = problems().some((problem) => problem.status === 401);
  drawKeyForm(needsKey);
  fill($("problem"), !needsKey && obstacle(view));
}

function versionOptions({ versions }) {
  const summaries = versions?.value?.versions ?? [];
  const live = summaries.find(({ aliases }) => aliases.includes("live"));
  const describe = ({ version, aliases, created_at: stored }) => [version, ...aliases, dateText(stored)].join(" · ");
  const unpinned = summaries.length && !live ? "the latest" : "live";
  const numbered = summaries.toReversed().map((summary) => [String(summary.version), describe(summary)]);
  return [["", live ? `live (${live.version})` : unpinned], ...numbered];
}

function drawKeyForm(needsKey) {
  const wasHidden = $("key-form").hidden;
  $("key-form").hidden = !needsKey && !state.showsKeyForm;
  $("show-key").setAttribute("aria-expanded", !$("key-form").hidden);
  $("forget-key").hidden = !storedKey();
  fill($("key-reason"), needsKey ? whyKeyIsNeeded() : "A key is kept until this tab is closed.");
  if (wasHidden && !$("key-form").hidden) $("key").focus();
}

function obstacle({ models, details, versions, market }) {
  const problem = details?.problem ?? models.problem ?? market?.problem ?? versions?.problem;
  if (problem) return [problem.detail, " ", linkButton("Try again", retry)];
  return models.value?.models.length === 0 && NO_MODEL;
}

// The home moves to the other market. Its place, the dates of local events and what was said in money do not.
function switchModel() {
  const { inputs } = state;
  startOver({
    ...Object.fromEntries(PORTABLE.map((name) => [name, inputs[name]])),
    model: $("model").value,
    texts: new Map([...inputs.texts].filter(([name]) => !LOCAL_FIELDS.includes(name))),
    changes: inputs.changes.filter(({ name }) => !LOCAL_FIELDS.includes(name)),
  });
}

function askAfresh() {
  $("show-key").focus();
  forgetAnswers();
  show({ showsKeyForm: false });
}

$("model").onchange = switchModel;
$("version").onchange = () => edit({ version: $("version").value });
$("show-key").onclick = () => show({ showsKeyForm: !state.showsKeyForm });
$("forget-key").onclick = () => {
  storeKey("");
  askAfresh();
};
onKeyEntered(askAfresh);
