// Swagger UI, with the tab's key. The spec is fetched with it too, since only then are its examples a live model's.

import { $ } from "./dom.js";
import { ROOT, keyHeader, storeKey, storedKey } from "./state/key.js";

const SCHEME = "key"; // As the spec names it.
const CHOSEN = new URLSearchParams(location.search).get("model");
const SPEC_URL = new URL(CHOSEN ? `openapi.json?${new URLSearchParams({ model: CHOSEN })}` : "openapi.json", ROOT).href;

// The spec is given to anyone, so only a request for the models shows whether the key is good.
async function listModels() {
  const response = await fetch(new URL("v1/models", ROOT), { headers: keyHeader() });
  if (response.status === 401) {
    const fault = storedKey() ? "The service does not accept that key." : "This service needs a key.";
    $("key-fault").textContent = `${fault} Press Authorize to enter one.`;
    $("key-fault").hidden = false;
    storeKey(""); // Or the padlocks would close.
  }
  return response.ok ? (await response.json()).models : [];
}

// In the spec's own order, so that the first is the one that it has examples for by default.
function offerMarkets(models) {
  const names = models.toSorted((a, b) => !a.live - !b.live).map((model) => model.name);
  $("market").append(...names.map((name) => new Option(name, name, false, name === CHOSEN)));
  $("market").addEventListener("change", () => (location.search = new URLSearchParams({ model: $("market").value })));
  $("markets").hidden = names.length < 2;
}

function useKey(key) {
  if (key === storedKey()) return;
  storeKey(key);
  location.reload();
}

const wrapActions = {
  authorize: (original) => (schemes) => {
    useKey(schemes[SCHEME].value.trim().replace(/[^!-~]/g, "?")); // A header can hold nothing else.
    return original(schemes);
  },
  logout: (original) => (names) => {
    useKey("");
    return original(names);
  },
};

offerMarkets(await listModels().catch(() => [])); // The docs can be read while the registry is away.

const ui = SwaggerUIBundle({
  url: SPEC_URL,
  dom_id: "#docs",
  deepLinking: true,
  validatorUrl: null,
  plugins: [() => ({ statePlugins: { auth: { wrapActions } } })],
  requestInterceptor(request) {
    if (request.url === SPEC_URL) Object.assign(request.headers, keyHeader());
    return request;
  },
  onComplete() {
    if (storedKey()) ui.preauthorizeApiKey(SCHEME, storedKey());
  },
});
