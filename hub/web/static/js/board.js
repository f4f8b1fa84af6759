// Moving cards: by dragging, with Shift and an arrow key, or from a card's status menu.
import { submit } from "./forms.js";
import { isBusy, step } from "./keys.js";
import { openMenu } from "./overlays.js";
import { refresh, visit } from "./page.js";
import { aimBulkForms, cardOf, moveWarning, selectedCards } from "./selection.js";

const columnOf = (element) => element.closest?.("[data-column]");
const moveForm = () => document.getElementById("move");

function aim(card) {
  const form = moveForm();
  form.elements.task_id.value = card.dataset.task;
  form.elements.version.value = card.dataset.version;
  for (const choice of form.querySelectorAll("[name=status]")) choice.dataset.confirm = moveWarning([card], choice.value);
  return form;
}

/** A card that is one of several selected takes the others along. */
async function move(card, status) {
  if (!status || status === card.dataset.status || !moveForm()) return;
  const selected = selectedCards();
  const cards = selected.includes(card) ? selected : [card];
  const form = cards.length > 1 ? document.getElementById("bulk-status-form") : aim(card);
  if (cards.length > 1) aimBulkForms(cards);
  document.querySelector(`[data-column=${status}] ul`)?.prepend(...cards);
  for (const each of cards) each.setAttribute("aria-busy", "true");
  card.querySelector("[data-item]").focus();
  await submit(form, form.querySelector(`[name=status][value=${status}]`));
  // No answer came to put the card where it belongs.
  if (card.isConnected && card.hasAttribute("aria-busy")) await refresh().catch(() => {});
}

// Each move waits for the one before, so that quick keys or drags are not lost.
let moving = Promise.resolve();

function moveInTurn({ id }, statusFor) {
  moving = moving.then(() => {
    const card = document.getElementById(id);
    return card && move(card, statusFor(card));
  });
}

const LANES = ["backlog", "todo", "in_progress", "in_review", "done"];
const beside = (status, by) => LANES[(LANES.includes(status) ? LANES.indexOf(status) : LANES.length) + by];

function mark(column) {
  document.querySelector(".target[data-column]")?.classList.remove("target");
  column?.classList.add("target");
}

let dragged = null;

document.addEventListener("dragstart", ({ target }) => {
  dragged = moveForm() && cardOf(target);
  dragged?.classList.add("dragging");
});
document.addEventListener("dragover", (event) => {
  if (!dragged) return;
  const column = columnOf(event.target);
  mark(column);
  if (column) event.preventDefault();
});
document.addEventListener("drop", (event) => {
  if (!dragged) return;
  event.preventDefault();
  const status = columnOf(event.target)?.dataset.column;
  moveInTurn(dragged, () => status);
});
document.addEventListener("dragend", () => {
  dragged?.classList.remove("dragging");
  dragged = null;
  mark(null);
});

document.addEventListener("click", ({ target }) => {
  const toggle = target.closest(".status-toggle");
  if (toggle) openMenu(aim(cardOf(toggle)).closest(".menu"), toggle);
});

document.addEventListener("keydown", (event) => {
  const card = cardOf(event.target);
  if (!card || isBusy(event)) return;
  const columns = [...document.querySelectorAll("[data-column]")];
  const at = columns.indexOf(columnOf(card));
  const sideways = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const upOrDown = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (sideways && event.shiftKey) {
    moveInTurn(card, ({ dataset }) => beside(dataset.status, sideways));
  } else if (sideways) {
    const beyond = sideways > 0 ? columns.slice(at + 1) : columns.slice(0, at).reverse();
    beyond.map((column) => column.querySelector("[data-item]")).find(Boolean)?.focus();
  } else if (upOrDown) {
    step(upOrDown);
  } else if (event.key === "s" && moveForm()) {
    openMenu(aim(card).closest(".menu"), event.target);
  } else {
    return;
  }
  event.preventDefault();
});

// Long columns grow as their end comes into view.
const ends = new IntersectionObserver((entries) => {
  const link = entries.find((entry) => entry.isIntersecting)?.target;
  if (!link) return;
  // Only the length: the link may be from before a filter whose answer is still on its way.
  const address = new URL(location);
  address.searchParams.set(link.dataset.more, new URL(link.href).searchParams.get(link.dataset.more));
  visit(address, { replace: true });
});

function watchEnds() {
  ends.disconnect();
  for (const link of document.querySelectorAll("a[data-more]")) ends.observe(link);
}

document.addEventListener("hub:shown", watchEnds);
watchEnds();
