// Swagger UI, with the tab's key. The spec is fetched with it too, since only then are its examples a live model's.

import { ROOT, keyHeader, storeKey, storedKey } from "./state/key.js";

const SCHEME = "key"; // As the spec names it.
const SPEC_URL = new URL("openapi.json", ROOT).href;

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
