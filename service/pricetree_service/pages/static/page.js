// Ties the form to the API. The key is held in memory only.

import { $, html, titleOf } from "./dom.js";
import { buildForm, clearDetails, readForm, setValue, showErrors, typed } from "./form.js";
import { drawMap } from "./map.js";
import * as results from "./results.js";

let card, moveMarker, timer;
let ownChanges = [];
let turn = 0; // A slow answer must not overwrite a newer one.

// Pinned to a number, so that a promotion cannot mix two versions on one page.
const route = (path) => `v1/models/${encodeURIComponent(card.model)}:${card.version}/${path}`;

async function ask(path, body) {
  const key = $("key").value.trim();
  const headers = { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key}` }) };
  const response = await fetch(path, { method: body ? "POST" : "GET", headers, body: body && JSON.stringify(body) });
  if (!response.ok) throw await response.json();
  return response.headers.get("Content-Type").includes("json") ? response.json() : response.text();
}

const guarded = (action) => async (event) => {
  if (event?.type === "submit") event.preventDefault();
  try {
    await action();
    $("problem").hidden = true;
  } catch (problem) {
    $("results").classList.add("stale");
    $("problem").textContent = problem.detail ?? `The service did not answer: ${problem.message}`;
    $("problem").hidden = showErrors(problem.errors);
    if (problem.status === 401) showKey();
  }
};

function showKey() {
  $("key-form").hidden = false;
  $("key").focus();
}

async function start() {
  const { models } = await ask("v1/models");
  if (!models.length) throw { detail: "There is no model yet. Run `pricetree demo` or `pricetree train`, then reload." };
  $("key-form").hidden = true;
  $("model").replaceChildren(...models.map(({ name, live, versions }) => html("option", {}, live ? name : `${name}:${versions.at(-1)}`)));
  await choose();
}

async function choose() {
  const mine = ++turn;
  const chosen = await ask(`v1/models/${encodeURIComponent($("model").value)}`);
  if (mine !== turn) return;
  [card, ownChanges] = [chosen, []];
  buildForm(card);
  $("target").value = card.algorithms.price ? "price" : "category";
  $("target-box").hidden = !card.algorithms.price;
  $("change-field").replaceChildren(...changeable().map(({ name }) => html("option", { value: name, selected: name === "bedrooms" }, titleOf(name))));
  moveMarker = drawMap(await ask(route("market")), (latitude, longitude) => {
    setValue("latitude", latitude.toFixed(4));
    setValue("longitude", longitude.toFixed(4));
    for (const place of ["neighbourhood", "neighbourhood_group", "city"]) setValue(place, ""); // They named the old spot.
    guarded(update)();
  });
  document.querySelector("main").hidden = false;
  await retarget();
}

async function retarget() {
  results.showTree(await ask(route(`tree?format=svg&target=${$("target").value}`)));
  await update();
}

const changeable = () => card.schema.fields.filter((field) => card.features.includes(field.name) && field.kind !== "tags");
const takesAmenities = () => card.features.includes("amenities") && card.schema.fields.some(({ name, kind }) => name === "amenities" && kind === "tags");

function suggestions(listing, importantFields) {
  const counts = changeable().filter((field) => (card.schema.listings ? field.rising && field.short : field.kind === "number" && importantFields.includes(field.name)));
  const more = counts.filter(({ name }) => typeof listing[name] === "number").map(({ name }) => ({ [name]: listing[name] + 1 }));
  const lacking = takesAmenities() ? card.labels.amenities.filter((tag) => !listing.amenities?.[tag]) : [];
  return [...more, ...lacking.slice(0, 30).map((tag) => ({ add_amenities: [tag] }))];
}

async function update() {
  const [mine, listing, target] = [++turn, readForm(), `target=${$("target").value}`];
  const current = (show) => (answer) => mine === turn && show(answer);
  const noting = (id) => current((problem) => results.showNote(id, problem.detail ?? problem.message));
  moveMarker(listing.latitude, listing.longitude);
  const explanation = await ask(route(`explain?${target}`), listing).catch(current((problem) => Promise.reject(problem)));
  if (mine !== turn) return;
  showErrors();
  $("results").classList.remove("stale");
  results.showAnswer(explanation, card);
  results.showWaterfall(explanation);
  results.showCurl(new URL(`v1/models/${encodeURIComponent($("model").value)}/predict`, document.baseURI).href, listing, $("key").value);
  const changes = [...suggestions(listing, explanation.contributions.slice(0, 4).map((line) => line.field)), ...ownChanges];
  const refused = (problem) => (ownChanges.pop(), noting("what-if")(problem));
  await Promise.all([
    ask(route(`decision-path?${target}&limit=1`), listing).then(current(results.showPath)),
    ask(route("what-if"), { listing, changes }).then(current(results.showScenarios), refused),
    card.comparables
      ? ask(route("comparables"), listing).then(current(results.showComparables), noting("comparables"))
      : results.showNote("comparables", "This version keeps single listings' prices private."),
  ]);
}

$("model").onchange = guarded(choose);
$("target").onchange = guarded(retarget);
$("key-form").onsubmit = guarded(start);
$("show-key").onclick = showKey;
$("listing").onsubmit = guarded(update);
$("listing").oninput = () => {
  clearTimeout(timer);
  timer = setTimeout(guarded(update), 200);
};
$("clear").onclick = guarded(() => (clearDetails(), update()));
$("change").onsubmit = guarded(() => {
  const field = changeable().find(({ name }) => name === $("change-field").value);
  ownChanges.push({ [field.name]: typed(field, $("change-value").value.trim()) });
  return update();
});
// Fetched rather than linked, because a link cannot carry the key.
$("report").onclick = guarded(async () => {
  const file = new Blob([await ask(route("report"))], { type: "text/html" });
  html("a", { href: URL.createObjectURL(file), download: `${card.model}-${card.version}.html` }).click();
});
guarded(start)();
