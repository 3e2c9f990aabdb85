// A button that copies the text of an element.

import { $, linkButton } from "../dom.js";
import { show, state } from "../state/state.js";

export const copyButton = (id, text) =>
  linkButton(state.copied === text ? "Copied" : "Copy", () => copy($(id)), { "data-key": `copy ${id}` });

async function copy(element) {
  const text = element.textContent;
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    // A page that comes over plain HTTP has no clipboard. If this fails too, the text at least stays selected.
    getSelection().selectAllChildren(element);
    if (!document.execCommand("copy")) return;
  }
  show({ copied: text });
}
