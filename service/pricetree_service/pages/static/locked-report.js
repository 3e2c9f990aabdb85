// A link cannot carry a key. So this page stands at the report's address, fetches it with the key, and becomes it.

import { ask } from "./state/api.js";
import { $, fill } from "./dom.js";
import { onKeyEntered } from "./state/key.js";

async function openReport() {
  try {
    const report = new DOMParser().parseFromString(await ask(location.pathname), "text/html");
    document.documentElement.replaceWith(report.documentElement);
  } catch (problem) {
    $("key-form").hidden = false;
    fill($("key-reason"), problem.detail);
    $("key").focus();
  }
}

onKeyEntered(openReport);
openReport();
