// One request to the service. Whatever goes wrong is thrown as a problem document, with a `detail` to show.

import { ROOT, keyHeader, whyKeyIsNeeded } from "./key.js";

const PATIENCE_SECONDS = 30; // Enough for the service to load a version.

export async function ask(path, body, signal) {
  const controller = new AbortController();
  signal?.addEventListener("abort", () => controller.abort());
  const timer = setTimeout(() => controller.abort(), 1000 * PATIENCE_SECONDS);
  let response;
  let text;
  try {
    response = await fetch(new URL(path, ROOT), {
      method: body ? "POST" : "GET",
      headers: { "Content-Type": "application/json", ...keyHeader() },
      body: body && JSON.stringify(body),
      signal: controller.signal,
    });
    text = await response.text();
  } catch {
    if (controller.signal.aborted) throw { detail: `The service gave no answer within ${PATIENCE_SECONDS} seconds.` };
    throw { detail: "The service cannot be reached. Check the connection, and that it is running." };
  } finally {
    clearTimeout(timer);
  }
  return read(response, text, /\/report$|format=svg/.test(path));
}

function read({ ok, status }, text, wantsText) {
  if (ok && wantsText) return text;
  const parsed = parsedOrNull(text);
  if (ok && parsed) return parsed;
  if (status === 401) throw { status, detail: whyKeyIsNeeded() };
  if (status === 503) throw { status, detail: "The service cannot answer just now. Wait a moment." };
  if (typeof parsed?.detail === "string") throw { ...parsed, status };
  throw { status, detail: `The service did not answer as it should (HTTP ${status}).` };
}

function parsedOrNull(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}
