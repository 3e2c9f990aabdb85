// Draws the service's answers.

import { $, amount, html, percent, signed, titleOf } from "./dom.js";

const MAIN_LINES = 9;
const sum = (lines) => lines.reduce((total, line) => total + line.amount, 0);
const span = (from, to) => ({ left: `${100 * Math.min(from, to)}%`, width: `${100 * Math.abs(to - from)}%` });
// As many decimals as suit the whole, so that a column of parts lines up.
const alike = (whole) => (Math.abs(whole) < 20 ? amount : (part) => part.toLocaleString("en", { maximumFractionDigits: 0 }));
const direction = (value) => (value < 0 ? "down" : "up");

export function showAnswer({ price, category, warnings }, card) {
  const likeliest = Object.entries(category.probabilities).sort((a, b) => b[1] - a[1]).slice(0, 4);
  const chances = likeliest.map(([label, chance]) => html("li", {}, `${label} ${percent(chance)}`));
  const unit = [price?.currency, card.schema.listings && "a night"].filter(Boolean).join(" ");
  const estimate = price && html("div", {}, html("h2", {}, "Estimate"), html("p", { class: "big" }, html("span", { id: "estimate" }, amount(price.estimate)), html("small", {}, ` ${unit}`)));
  const range = price && html("div", { class: "range" },
    html("h2", {}, `${percent(price.coverage)} of such ${card.schema.listings ? "listings ask" : "rows have"}`),
    html("div", { class: "rail" }, html("i", { style: { left: percent((price.estimate - price.low) / (price.high - price.low || 1)) } })),
    html("p", {}, html("b", {}, amount(price.low)), html("b", {}, amount(price.high))),
  );
  const band = html("div", {}, html("h2", {}, "Category"), html("p", { class: "label", id: "category" }, category.label), html("ul", { class: "chances" }, chances));
  $("answer").replaceChildren(...[estimate, range, band].filter(Boolean), ...warnings.map((one) => html("p", { class: "warning" }, one.message)));
}

function valueText({ field, value, fields, items }) {
  if (fields) return `${fields.length} field${fields.length > 1 ? "s" : ""}`;
  if (items) return items.filter((item) => item.present !== null).slice(0, 3).map((item) => (item.present ? "" : "no ") + item.name).join(", ");
  return field === "location" || value == null ? "" : String(value);
}

export function showWaterfall({ baseline, contributions, sentence, target }) {
  const words = target === "price" ? alike(baseline) : (share) => `${(100 * share).toFixed(1)}%`;
  const [lines, rest] = [contributions.slice(0, MAIN_LINES), contributions.slice(MAIN_LINES)];
  if (rest.length) lines.push({ field: "All others", fields: rest, amount: sum(rest) });
  const levels = [baseline, ...lines.map((_, at) => baseline + sum(lines.slice(0, at + 1)))];
  const [low, high] = [Math.min(...levels), Math.max(...levels)];
  const place = (level) => 0.01 + (0.98 * (level - low)) / (high - low || 1);
  const row = (name, value, kind, from, to, figure) =>
    html("tr", { class: kind }, html("th", { scope: "row" }, name, html("small", {}, value)), html("td", { class: "lane" }, html("i", { style: span(place(from), place(to)) })), html("td", {}, figure));
  $("sentence").textContent = sentence;
  $("waterfall").replaceChildren(
    row("Typical", "", "total", baseline, baseline, words(baseline)),
    ...lines.map((line, at) => row(titleOf(line.field), valueText(line), direction(line.amount), levels[at], levels[at + 1], signed(line.amount, words))),
    row(target === "price" ? "Estimate" : "Probability", "", "total", levels.at(-1), levels.at(-1), words(levels.at(-1))),
  );
}

export function showScenarios({ scenarios }) {
  const describe = (change) => Object.entries(change).map(([name, value]) => (name === "add_amenities" ? `with ${value}` : `${titleOf(name)}: ${value}`)).join(", ");
  const row = ({ change, estimate, difference, category }) =>
    html("tr", { class: direction(difference) }, html("th", { scope: "row" }, describe(change)), html("td", { class: "plain" }, estimate === null ? category.label : amount(estimate)), html("td", {}, signed(difference, estimate === null ? percent : alike(estimate))));
  const added = scenarios.filter(({ change }) => change.add_amenities).sort((a, b) => b.difference - a.difference);
  $("what-if").replaceChildren(...[...scenarios.filter((one) => !added.includes(one)), ...added.slice(0, 3)].map(row));
}

export function showComparables({ comparables, warnings }) {
  const row = ({ traits, price, distance_km: distance, shared }) => {
    const [first, ...others] = Object.entries(traits).slice(0, 3).map(([name, value]) => (typeof value === "string" ? value : `${titleOf(name).toLowerCase()} ${value}`));
    if (traits.minimum_nights) others.push(`minimum stay ${traits.minimum_nights} night${traits.minimum_nights > 1 ? "s" : ""}`);
    return html("tr", { title: `The same ${shared.map(titleOf).join(", ").toLowerCase()}` },
      html("th", { scope: "row" }, first, html("small", {}, others.join(", "))),
      html("td", { class: "plain" }, distance === null ? "" : `${distance.toFixed(1)} km`),
      html("td", {}, typeof price === "number" ? amount(price) : price));
  };
  const aboutStays = warnings.filter(({ code }) => ["long_stay_market", "few_comparables"].includes(code));
  const note = ({ message }) => html("tr", {}, html("td", { class: "hint", colspan: 3 }, message));
  $("comparables").replaceChildren(...comparables.map(row), ...aboutStays.map(note));
}

export function showNote(id, text) {
  $(id).replaceChildren(html("tr", {}, html("td", { class: "hint" }, text)));
}

export function showTree(text) {
  $("tree").replaceChildren(new DOMParser().parseFromString(text, "image/svg+xml").documentElement);
}

function leafText({ label, estimate, listing_label: ownLabel, listing_estimate: ownEstimate }) {
  const byTree = label ?? `about ${amount(estimate)}`;
  if (ownLabel === undefined && ownEstimate === undefined) return byTree;
  return `${byTree} for this group; the model gives this one ${ownLabel ?? amount(ownEstimate)}`;
}

export function showPath({ paths: [{ steps, leaf }] }) {
  $("caption").textContent = $("tree").querySelector("title").textContent;
  const lit = new Set([0, ...steps.map((step) => step.node)]);
  for (const part of $("tree").querySelectorAll("[data-node]")) part.classList.toggle("lit", lit.has(Number(part.dataset.node)));
  $("steps").replaceChildren(...steps.map((step) => html("li", {}, step.rule)), html("li", { class: "leaf" }, leafText(leaf)));
  const end = $("tree").querySelector(`g[data-node="${leaf.node}"]`)?.getBoundingClientRect();
  if (!end) return;
  const frame = $("tree").getBoundingClientRect();
  $("tree").scrollBy(end.right - frame.right + 24, end.top - frame.top - frame.height / 2);
}

export function showCurl(url, listing, keyed) {
  const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  const key = keyed ? ' -H "Authorization: Bearer $PRICETREE_KEY"' : "";
  $("curl").textContent = `curl -s ${quoted(url)}${key} \\\n  -H 'Content-Type: application/json' \\\n  -d ${quoted(JSON.stringify(listing))}`;
}
