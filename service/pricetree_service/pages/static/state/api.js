// One request to the service. Whatever goes wrong is thrown as a problem document, with a `detail` to show.

import { ROOT, keyHeader, whyKeyIsNeeded } from "./key.js";

const PATIENCE_SECONDS = 30; // Enough for the service to load a version.

export async function ask(path, body, signal) {
  const timeout = AbortSignal.timeout(1000 * PATIENCE_SECONDS);
  let response;
  let text;
  try {
    response = await fetch(new URL(path, ROOT), {
      method: body ? "POST" : "GET",
      headers: { "Content-Type": "application/json", ...keyHeader() },
      body: body && JSON.stringify(body),
      signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
    });
    text = await response.text();
  } catch {
    if (timeout.aborted) throw { detail: `The service gave no answer within ${PATIENCE_SECONDS} seconds.` };
    throw { detail: "The service cannot be reached. Check the connection, and that it is running." };
  }
  return read(response, text, /\/report$|format=svg/.test(path));
}

function read({ ok, status }, text, wantsText) {
  if (ok && wantsText) return text;
  const parsed = parsedOrNull(text);
  if (ok && parsed) return parsed;
  if (status === 401) throw { status, detail: whyKeyIsNeeded() };
  if (status === 404) throw { status, detail: "The service has no such model or version. It may have been removed." };
  if (status !== 503 && typeof parsed?.detail === "string") throw { ...parsed, status };
  throw { status, detail: "The service cannot answer just now. Wait a moment." };
}

function parsedOrNull(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}
