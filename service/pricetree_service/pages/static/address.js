// What the user has entered, to and from the address. It is all after the `#`, which a browser sends to no server.

const SINGLE = [
  "model",
  "version",
  "price",
  "target",
  "from",
  "start",
  "nights",
  "own_base",
  "min_price",
  "max_price",
  "weekly_discount",
  "monthly_discount",
  "stay_fee",
];

// A table's column may have any name, so a field's has a prefix: `in.bedrooms=2&has.amenities=Pool&if.bedrooms=3`.
export function readAddress(hash) {
  const parameters = new URLSearchParams(hash.slice(1));
  const inputs = {
    ...Object.fromEntries(SINGLE.map((name) => [name, parameters.get(name) ?? ""])),
    texts: new Map(), // By field, as typed.
    tags: new Map(), // By field, the ones that are ticked.
    wholeLists: parameters.getAll("whole"), // The fields that have no tags but those.
    changes: [], // For what-if: a `name` and a `text` each.
    datePrices: new Map(), // By date, the price that the host has set for that night.
  };
  for (const [key, text] of parameters) {
    const [, prefix, name] = key.match(/^(\w+)\.(.+)$/s) ?? [];
    if (prefix === "in") inputs.texts.set(name, text);
    if (prefix === "has") inputs.tags.set(name, [...new Set(inputs.tags.get(name)).add(text)]);
    if (prefix === "on") inputs.datePrices.set(name, text);
    if (prefix === "if") inputs.changes.push({ name, text });
  }
  return inputs;
}

export function writeAddress(inputs) {
  const pairs = [
    ...SINGLE.map((name) => [name, inputs[name]]),
    ...[...inputs.texts].map(([name, text]) => [`in.${name}`, text]),
    ...[...inputs.tags].flatMap(([name, tags]) => tags.map((tag) => [`has.${name}`, tag])),
    ...inputs.wholeLists.map((name) => ["whole", name]),
    ...inputs.changes.map(({ name, text }) => [`if.${name}`, text]),
    ...[...inputs.datePrices].map(([date, text]) => [`on.${date}`, text]),
  ];
  return `#${new URLSearchParams(pairs.filter(([, text]) => text !== ""))}`;
}
