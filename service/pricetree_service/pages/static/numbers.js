// Numbers as people type them. What is no number goes as typed, so that the service says what is wrong with it.

const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)$/;
const DECIMAL_COMMA = /^[-+]?(\d+,\d*|,\d+)$/;
export const AMBIGUOUS_COMMA = /^[-+]?[1-9]\d{0,2},\d{3}$/; // 1,200 is 1200 to some and 1.2 to others.
const ONE_GROUP = /^[1-9]\d{0,2}[.,]\d{3}$/;
// Thousands with one mark between them, and perhaps decimals after another: 1 200, 9.500.000, 1,200.50.
const GROUPED = /^(?<whole>[-+]?[1-9]\d{0,2}(?<mark>[.,'’\s])\d{3}(\k<mark>\d{3})*)((?!\k<mark>)[.,](?<part>\d*))?$/;
const CURRENCIES_IN_THOUSANDTHS = ["BHD", "IQD", "JOD", "KWD", "LYD", "OMR", "TND"];

export function readNumber(typed) {
  const text = typed.trim().replace("−", "-");
  if (NUMBER.test(text)) return Number(text);
  if (AMBIGUOUS_COMMA.test(text)) return text;
  if (DECIMAL_COMMA.test(text)) return Number(text.replace(",", "."));
  const { whole, mark, part = "" } = text.match(GROUPED)?.groups ?? {};
  return whole ? Number(`${whole.replaceAll(mark, "")}.${part}`) : text;
}

// Money has no three decimals, so as a price both 1,200 and 1.200 are 1200.
export function readPrice(card, typed) {
  const isInCents = (card.schema.listings || card.currency) && !CURRENCIES_IN_THOUSANDTHS.includes(card.currency);
  return readNumber(isInCents && ONE_GROUP.test(typed.trim()) ? typed.replace(/[.,]/, "") : typed);
}

// From a percentage.
export function readShare(typed) {
  const percentage = readNumber(typed.replace("%", ""));
  return typeof percentage === "number" ? percentage / 100 : percentage;
}
