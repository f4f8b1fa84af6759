// Fetches the current page again, or takes a form's answer, and shows it without a reload.
import { morph } from "./morph.js";
import { showTimes } from "./times.js";

// Answers may arrive out of order; one that was asked for earlier never replaces a later one.
let asked = 0;
let shown = 0;

export function toast(message, tone = "") {
  const note = Object.assign(document.createElement("div"), { className: `toast ${tone}`, textContent: message });
  document.getElementById("toasts").append(note);
  note.addEventListener("click", () => note.remove());
  setTimeout(() => note.remove(), tone === "bad" ? 12000 : 4000);
}

export function announceFlashes(root) {
  for (const flash of root.querySelectorAll("[data-flash]")) {
    toast(flash.textContent.trim(), flash.dataset.flash);
    flash.remove();
  }
}

/** `submitted` is the form, if any, that `html` is the answer to. */
export function show(html, submitted = null, turn = ++asked) {
  shown = Math.max(shown, turn);
  const fresh = new DOMParser().parseFromString(html, "text/html");
  const focused = document.activeElement?.id;
  const typingIn = document.querySelector("textarea:focus");
  const { top, bottom } = typingIn?.getBoundingClientRect() ?? {};
  announceFlashes(fresh);
  showTimes(fresh);
  document.title = fresh.title;
  morph(document.getElementById("page"), fresh.getElementById("page"), submitted);
  // A card that changed column is a new element with the same id.
  if (focused && document.activeElement === document.body) document.getElementById(focused)?.focus();
  // What has appeared above must not push someone's typing out of sight.
  if (bottom > 0 && top < innerHeight && typingIn.getBoundingClientRect().top !== top) typingIn.scrollIntoView({ block: "nearest" });
  document.dispatchEvent(new Event("hub:shown"));
}

/** Empties a form that the hub has taken, but for text that is no longer as it was `sent`. */
export function finish(form, sent = new Map()) {
  const typedSince = [...sent].filter(([field, text]) => field.value !== text).map(([field]) => [field, field.value]);
  form.reset();
  for (const [field, text] of typedSince) field.value = text;
  form.removeAttribute("data-refused");
  if (!typedSince.length) form.closest("dialog")?.close();
}

let sentAway = false;

/** Resolves to false if the hub was too busy to answer. */
export async function refresh({ background = false, submitted = null, sent } = {}) {
  const turn = ++asked;
  let answer, html;
  try {
    const headers = new Headers(background ? { "Hub-Background": "1" } : {});
    const menu = document.querySelector(".menu[data-partial]:popover-open");
    if (menu) headers.set("Hub-Menu", menu.id);
    answer = await fetch(location.href, { headers });
    html = await answer.text();
  } finally {
    // Not sooner, or the old values would show for a moment.
    if (submitted) finish(submitted, sent);
  }
  if (answer.status >= 500 || answer.status === 429) return false;
  const overtaken = turn < shown;
  if (answer.redirected) {
    // Signed out. Someone who chose to stay with their draft is not asked again.
    if (!sentAway) location.assign(answer.url);
    sentAway = true;
  } else if (submitted || !overtaken) {
    show(html, submitted, turn);
    if (overtaken) await refresh({ background: true });
  }
  return true;
}

/** Goes to another address of the same page, such as other filters. */
export function visit(url, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", url);
  return refresh();
}
