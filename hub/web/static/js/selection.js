// Selecting cards, and pointing the bulk forms at them. The selection is kept here, by id, because a
// card that changes column is a new element.
import { isBusy, step } from "./keys.js";
import { openMenu } from "./overlays.js";
import { toast } from "./page.js";

const MOST = 200;
const selected = new Set();
let lastTicked = null;

export const cardOf = (element) => element.closest?.("[data-task]");
const allCards = () => [...document.querySelectorAll("[data-task]")];
const bar = () => document.getElementById("bulk-bar");
export const selectedCards = () => allCards().filter((card) => selected.has(card.dataset.task));

/** What to ask before these cards go to that status, if anything. */
export function moveWarning(cards, status) {
  const warnings = cards.flatMap((card) => JSON.parse(card.dataset.warnings ?? "{}")[status] ?? []);
  if (warnings.length < 2) return warnings.join("");
  return `Agents' work on ${warnings.length} of these is running or awaits review. Moving them ends those runs and withdraws that work.`;
}

// The cards that an open menu or dialog is about.
let aimedAt = [];

export function aimBulkForms(cards = aimedAt) {
  aimedAt = cards;
  for (const field of document.querySelectorAll("input[name=selected]")) {
    field.value = cards.map((card) => card.dataset.task).join(" ");
  }
  const running = cards.filter((card) => card.hasAttribute("data-running")).length;
  for (const choice of document.querySelectorAll("#bulk-agent_id .menu-item")) {
    choice.dataset.confirm = running ? `An agent is working on ${running} of these. This ends that work.` : "";
  }
  for (const choice of document.querySelectorAll("#bulk-status .menu-item")) {
    // A bulk edit accepts nothing, so Done needs no question.
    choice.dataset.confirm = choice.value === "done" ? "" : moveWarning(cards, choice.value);
  }
}

function paint() {
  if (!bar()) return;
  const shown = new Set();
  for (const card of allCards()) {
    const ticked = selected.has(card.dataset.task);
    if (ticked) shown.add(card.dataset.task);
    const box = card.querySelector(".tick");
    if (box.ariaChecked !== String(ticked)) box.ariaChecked = ticked;
  }
  // What a filter has hidden must not be changed unseen.
  for (const id of selected) if (!shown.has(id)) selected.delete(id);
  bar().classList.toggle("shown", selected.size > 0);
  const count = document.getElementById("selected-count");
  const text = selected.size ? `${selected.size} selected` : "";
  if (count.textContent !== text) count.textContent = text;
}

function select(cards, on = true) {
  for (const { dataset } of cards) {
    if (!on) selected.delete(dataset.task);
    else if (selected.size < MOST) selected.add(dataset.task);
  }
  if (on && cards.some((card) => !selected.has(card.dataset.task))) toast(`At most ${MOST} tasks can be selected.`);
  paint();
}

function selectAllIn(list) {
  select([...list.querySelectorAll("[data-task]")]);
  if (selected.size < MOST && list.querySelector("[id^=more-]")) toast("Selected the tasks that have loaded. Scroll down for the rest.");
}

function toggle(card, fromLast) {
  const cards = allCards();
  const ends = [cards.indexOf(card), cards.findIndex((each) => each.id === lastTicked)];
  const range = fromLast && ends[1] >= 0 ? cards.slice(Math.min(...ends), Math.max(...ends) + 1) : [card];
  select(range, !selected.has(card.dataset.task));
  lastTicked = card.id;
}

document.addEventListener("click", (event) => {
  const card = cardOf(event.target);
  if (!bar()) return;
  if (card && (event.shiftKey || event.target.matches(".tick"))) {
    event.preventDefault();
    toggle(card, event.shiftKey);
    card.querySelector("[data-item]").focus({ preventScroll: true });
  } else if (event.target.closest("#select-none")) {
    select(allCards(), false);
  } else if (selected.size && event.target.closest("#bulk-bar")) {
    aimBulkForms(selectedCards());
  }
});

document.addEventListener("keydown", (event) => {
  if (!bar()) return;
  const card = cardOf(event.target);
  const opener = bar().querySelector(`[data-edit-key="${CSS.escape(event.key)}"]`);
  const withControl = event.ctrlKey || event.metaKey;
  if (isBusy(event, { allowControl: event.key === "a" })) return;
  if (withControl) {
    selectAllIn(card?.closest("ul") ?? document);
  } else if (event.key === "Escape") {
    select(allCards(), false);
  } else if (card && event.key === "x") {
    toggle(card, false);
  } else if (card && event.shiftKey && ["ArrowUp", "ArrowDown"].includes(event.key)) {
    step(event.key === "ArrowUp" ? -1 : 1);
    select([card, cardOf(document.activeElement)]);
  } else if (opener && (selected.size || (card && event.key !== "s"))) {
    aimBulkForms(selected.size ? selectedCards() : [card]);
    if (opener.popoverTargetElement) openMenu(opener.popoverTargetElement, card ? event.target : opener);
    else opener.click();
  } else {
    return;
  }
  event.preventDefault();
});

document.addEventListener("hub:shown", () => {
  paint();
  aimBulkForms();
});
