// The API key. It is kept for the tab's session, which the page, the docs and the report share.

import { $ } from "../dom.js";

export const ROOT = new URL("../../", import.meta.url);
const NAME = `pricetree key for ${ROOT.pathname}`; // Two services may share an origin.

let unstored = ""; // For a browser that refuses storage.

export function storedKey() {
  try {
    return sessionStorage.getItem(NAME) ?? "";
  } catch {
    return unstored;
  }
}

export function storeKey(key) {
  try {
    sessionStorage.setItem(NAME, key);
  } catch {
    unstored = key;
  }
}

export const keyHeader = () => (storedKey() ? { Authorization: `Bearer ${storedKey()}` } : {});

// The input has no name, so that no submission can put the key into an address.
export function onKeyEntered(proceed) {
  $("key-form").addEventListener("submit", (event) => {
    event.preventDefault();
    storeKey($("key").value.trim());
    $("key").value = "";
    proceed();
  });
}

export const whyKeyIsNeeded = () =>
  storedKey()
    ? "The service does not accept that key. Enter another."
    : "This service needs a key. Ask whoever runs it for one.";
