// Menus, dialogs and the small buttons that need a script.
import { textFields } from "./morph.js";
import { refresh, toast, visit } from "./page.js";

const MARGIN = 8;

/** Puts an open popover below its anchor, or above if there is no room. */
export function place(menu, anchor) {
  const box = anchor.getBoundingClientRect();
  const below = box.bottom + 4;
  const fitsBelow = below + menu.offsetHeight < innerHeight - MARGIN;
  menu.style.top = `${Math.max(MARGIN, fitsBelow ? below : box.top - 4 - menu.offsetHeight)}px`;
  menu.style.left = `${Math.max(MARGIN, Math.min(box.left, innerWidth - menu.offsetWidth - MARGIN))}px`;
}

export function openMenu(menu, anchor) {
  anchor.focus();
  menu.showPopover();
  place(menu, anchor);
  (menu.querySelector(".menu-item[aria-current]") ?? menu.querySelector(".menu-item"))?.focus();
  // The page is read again with all of this menu's choices, which are too costly for every load.
  if (menu.hasAttribute("data-partial")) refresh({ background: true }).then(() => place(menu, anchor), () => {});
}

// Closed with no text in it, such a form goes back to the values that the page gives it.
document.addEventListener("close", ({ target }) => {
  const form = target.querySelector?.("dialog:not([open]) form[data-starts-afresh]");
  if (form && textFields(form).every((field) => field.value === field.defaultValue)) form.reset();
}, true);

function openDialog(dialog, presets) {
  for (const [name, value] of new URLSearchParams(presets)) {
    const field = dialog.querySelector(`[name="${name}"]`);
    if (field) field.value = value;
  }
  dialog.showModal();
  dialog.querySelector(".dialog-body :is(.input, .button)")?.focus();
}

async function copy(button) {
  const text = button.closest(".copyable").querySelector("code");
  getSelection().selectAllChildren(text);
  // Browsers offer the clipboard only over https and on localhost.
  if (!navigator.clipboard) return toast("Selected. Press Ctrl+C or ⌘C to copy.");
  await navigator.clipboard.writeText(text.textContent);
  toast("Copied");
}

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  document.cookie = `hub_theme=${theme}; path=/; max-age=31536000; samesite=lax`;
}

document.addEventListener("click", (event) => {
  const control = event.target.closest("a, button");
  if (!control || event.ctrlKey || event.metaKey || event.shiftKey) return;
  const { dialog, presets, setTheme: theme } = control.dataset;
  const menu = control.popoverTargetElement;
  if (control.matches(".menu-item") && !control.form) control.closest(".menu").hidePopover();
  if (menu?.matches(".menu:not(:popover-open)")) openMenu(menu, control);
  else if (dialog && document.getElementById(dialog)) openDialog(document.getElementById(dialog), presets);
  else if (control.matches("[data-close]")) control.closest("dialog").close();
  else if (control.matches("[data-dismiss]")) control.closest("[data-shown-once]").remove();
  else if (control.matches("[data-copy]")) copy(control);
  else if (control.matches("[data-in-place]")) visit(control.href);
  else if (theme) setTheme(theme);
  else return;
  event.preventDefault();
});

// A folded group of the sidebar stays so from page to page.
document.addEventListener("click", ({ target }) => {
  const group = target.closest("[data-fold] > summary")?.parentElement;
  if (group) document.cookie = `hub_fold_${group.dataset.fold}=${group.open ? "shut" : "open"}; path=/; max-age=31536000; samesite=lax`;
});

let typed = "";
let typedAt = 0;

document.addEventListener("keydown", (event) => {
  const menu = event.target.closest(".menu");
  if (!menu || event.ctrlKey || event.metaKey || event.altKey) return;
  const items = [...menu.querySelectorAll(".menu-item")];
  const at = items.indexOf(event.target);
  let next = { ArrowDown: items[(at + 1) % items.length], ArrowUp: items.at(at - 1), Home: items[0], End: items.at(-1) }[event.key];
  if (/^\S$/u.test(event.key)) {
    typed = (event.timeStamp - typedAt < 700 ? typed : "") + event.key.toLowerCase();
    typedAt = event.timeStamp;
    next = items.find((item) => item.querySelector(".grow").textContent.trim().toLowerCase().startsWith(typed));
  }
  if (event.key === "Tab") menu.hidePopover();
  if (!next) return;
  event.preventDefault();
  next.focus();
});
