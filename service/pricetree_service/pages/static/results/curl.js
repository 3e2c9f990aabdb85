// The request that the page made, as a command. It names a variable in place of the key.

import { $, fill } from "../dom.js";
import { ROOT, storedKey } from "../state/key.js";

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

export function drawCurl({ pinned, listing }) {
  const lines = [
    `curl -s ${quoted(new URL(`${pinned}/predict`, ROOT).href)}`,
    storedKey() && '-H "Authorization: Bearer $PRICETREE_KEY"',
    "-H 'Content-Type: application/json'",
    `-d ${quoted(JSON.stringify(listing))}`,
  ];
  fill($("curl"), lines.filter(Boolean).join(" \\\n  "));
}
