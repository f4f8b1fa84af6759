// Brings the page up to date with a newer copy of itself, in place, so that focus, scroll
// positions, open menus and half-typed text all survive.

/** Attributes that belong to the viewer rather than to the server. */
const VIEWER_ATTRIBUTES = new Set(["open", "style", "tabindex"]);

function isEdited(form) {
  return [...form.elements].some((field) => {
    if (field.type === "checkbox" || field.type === "radio") return field.checked !== field.defaultChecked;
    if (field instanceof HTMLSelectElement) {
      const given = [...field.options].findIndex((option) => option.defaultSelected);
      return field.selectedIndex !== Math.max(given, 0) && field.length > 0;
    }
    return "defaultValue" in field && field.value !== field.defaultValue;
  });
}

// A form that is being filled in stays whole, hidden fields included: they say which version of a
// task, or which submission, the person was looking at when they began.
function isInUse(form) {
  return form.hasAttribute("data-refused") || (isEdited(form) && !form.matches("[role=search]"));
}

const idOf = (node) => node.getAttribute?.("id") ?? "";

function matches(old, fresh) {
  return old.nodeName === fresh.nodeName && idOf(old) === idOf(fresh);
}

export const textFields = (form) => [...form.querySelectorAll("textarea, input[type=text]")];

export function holdsDraft(form) {
  return isInUse(form) && [...form.querySelectorAll("textarea")].some((area) => area.value.trim());
}

/** A draft, or a token that can't be shown again, stays even when the server no longer shows it. */
function discard(node) {
  if (!(node instanceof Element)) return node.remove();
  const forms = node instanceof HTMLFormElement ? [node] : [...node.querySelectorAll("form")];
  if (forms.some(holdsDraft)) node.classList.add("outdated");
  else if (!node.hasAttribute("data-shown-once")) node.remove();
}

function copyAttributes(old, fresh) {
  for (const { name } of [...old.attributes]) {
    if (!fresh.hasAttribute(name) && !VIEWER_ATTRIBUTES.has(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value && !VIEWER_ATTRIBUTES.has(name)) old.setAttribute(name, value);
  }
}

function morphChildren(parent, freshParent, submitted) {
  const wanted = new Set([...freshParent.children].map(idOf));
  const byId = new Map([...parent.children].filter(idOf).map((child) => [idOf(child), child]));
  let cursor = parent.firstChild;
  for (const fresh of [...freshParent.childNodes]) {
    while (cursor && idOf(cursor) && !wanted.has(idOf(cursor))) {
      const gone = cursor;
      cursor = cursor.nextSibling;
      discard(gone);
    }
    let old = byId.get(idOf(fresh));
    // Unnamed nodes are looked for only as far as the next named one, which then never has to move.
    for (let node = cursor; !old && !idOf(fresh) && node && !idOf(node); node = node.nextSibling) {
      if (matches(node, fresh)) old = node;
      else if (fresh.nodeType !== Node.ELEMENT_NODE) break;
    }
    if (!old || !matches(old, fresh)) {
      parent.insertBefore(fresh, cursor);
      continue;
    }
    while (cursor && cursor !== old && !idOf(cursor)) {
      const gone = cursor;
      cursor = cursor.nextSibling;
      discard(gone);
    }
    if (cursor === old) cursor = cursor.nextSibling;
    else parent.insertBefore(old, cursor);
    morph(old, fresh, submitted);
  }
  while (cursor) {
    const gone = cursor;
    cursor = cursor.nextSibling;
    discard(gone);
  }
}

/** `submitted` is the form, if any, that `fresh` is the answer to. */
export function morph(old, fresh, submitted) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.hasAttribute("data-unchanging") || old.isEqualNode(fresh)) return;
  if (old instanceof HTMLFormElement && old !== submitted && isInUse(old)) return;
  copyAttributes(old, fresh);
  morphChildren(old, fresh, submitted);
}
