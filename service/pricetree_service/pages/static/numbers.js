// Numbers as people type them. What is no number goes as typed, so that the service says what is wrong with it.

const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)$/;
const DECIMAL_COMMA = /^[-+]?(\d+,\d*|,\d+)$/;
export const AMBIGUOUS_COMMA = /^[-+]?[1-9]\d{0,2},\d{3}$/; // 1,200 is 1200 to some and 1.2 to others.
const ONE_GROUP = /^[1-9]\d{0,2}[.,]\d{3}$/;
// Thousands with one mark between them, and perhaps decimals after another: 1 200, 9.500.000, 1,200.50.
const GROUPED = /^(?<whole>[-+]?[1-9]\d{0,2}(?<mark>[.,'’\s])\d{3}(\k<mark>\d{3})*)((?!\k<mark>)[.,](?<part>\d*))?$/;
const AMONG_WORDS = /^([^-+−\d]*?)([-+−]?[.,]?\d(?:.*\d)?)(?:[.,]-?)?(\D*)$/; // $250, 250 USD or 250,- kr.
const PER_NIGHT = /(?:\/| a | per )\s*night\s*$/i;
const CURRENCY_CODE = /^[A-Z]{3}$/i;
const ANY_CURRENCY = /^(?:[A-Z]{0,3}\p{Currency_Symbol}|[A-Z]{3}|kr\.?)$/u;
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
  const [, before, digits, after] = typed.replace(PER_NIGHT, "").match(AMONG_WORDS) ?? [];
  const text = digits && [before, after].every((unit) => isCurrency(card.currency, unit.trim())) ? digits : typed;
  const isInCents = (card.schema.listings || card.currency) && !CURRENCIES_IN_THOUSANDTHS.includes(card.currency);
  return readNumber(isInCents && ONE_GROUP.test(text) ? text.replace(/[.,]/, "") : text);
}

// Another currency's sign is not passed over, since £250 is not 250 dollars.
function isCurrency(code, unit) {
  if (!unit) return true;
  if (!CURRENCY_CODE.test(code ?? "")) return unit === code || ANY_CURRENCY.test(unit);
  const written = (currencyDisplay) => {
    const parts = new Intl.NumberFormat("en", { style: "currency", currency: code, currencyDisplay }).formatToParts(2);
    return parts.find(({ type }) => type === "currency").value;
  };
  const sign = written("narrowSymbol");
  const plural = written("name").split(" ").at(-1);
  const names = [code, sign, code.slice(0, 2) + sign, written("symbol"), plural, plural.replace(/s$/, "")];
  return names.some((name) => name.toLowerCase() === unit.toLowerCase().replace(/\.$/, ""));
}

// From a percentage.
export function readShare(typed) {
  const percentage = readNumber(typed.replace("%", ""));
  return typeof percentage === "number" ? percentage / 100 : percentage;
}
