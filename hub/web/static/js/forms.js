// Sends forms in the background, so that a refusal, or a lost connection, loses nothing typed.
import { holdsDraft, textFields } from "./morph.js";
import { finish, refresh, show, toast, visit } from "./page.js";

// The form, if any, that was taken and whose next page is loading.
let leaving = null;

function confirmed(question, verb) {
  const dialog = document.getElementById("confirm");
  dialog.querySelector("p").textContent = question;
  dialog.querySelector("[value=yes]").textContent = verb;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true });
  });
}

function pointAtProblem(form) {
  const field = form.querySelector("[aria-invalid]");
  field?.closest("details")?.setAttribute("open", "");
  (field ?? form.querySelector("[role=alert]"))?.focus();
}

/** Where a field starts empty again, as for the next comment, only what came after sending stays. */
function dropSent(sent) {
  for (const [field, text] of sent) {
    if (text && !field.defaultValue && field.value.startsWith(text)) field.value = field.value.slice(text.length).trimStart();
  }
}

async function send(form, submitter) {
  const sent = new Map(textFields(form).map((field) => [field, field.value]));
  const data = new FormData(form, submitter);
  data.set("_page", location.pathname + location.search);
  const answer = await fetch(submitter?.getAttribute("formaction") ?? form.getAttribute("action"), {
    method: "POST",
    body: form.enctype === "multipart/form-data" ? data : new URLSearchParams(data),
    headers: { "Hub-Form": "1" },
  });
  const next = answer.headers.get("Hub-Location");
  if (next) {
    const target = new URL(next, location.href);
    if (target.href.split("#")[0] === location.href.split("#")[0]) {
      // The change is made; if the page can't be read now, the live stream catches up later.
      await refresh({ submitted: form, sent }).catch(() => {});
      dropSent(sent);
    } else {
      leaving = form;
      location.assign(target);
    }
  } else if (answer.headers.get("Content-Type")?.startsWith("text/html")) {
    const html = await answer.text();
    if (answer.ok) finish(form, sent);
    show(html, form);
    if (answer.ok) dropSent(sent);
    else pointAtProblem(form);
    document.querySelector("[data-shown-once]")?.focus();
  } else {
    toast(await answer.text(), "bad");
  }
}

export async function submit(form, submitter = null) {
  if (form.hasAttribute("aria-busy") || form === leaving) return;
  form.closest(".menu:popover-open")?.hidePopover();
  const question = submitter?.dataset.confirm;
  if (question && !(await confirmed(question, submitter.textContent.trim() || submitter.ariaLabel))) return;
  form.setAttribute("aria-busy", "true");
  try {
    await send(form, submitter);
  } catch (error) {
    if (!(error instanceof TypeError)) throw error;
    toast("The hub can't be reached. What you typed is still here; try again in a moment.", "bad");
  } finally {
    form.removeAttribute("aria-busy");
  }
}

function search(form) {
  const filled = [...new FormData(form)].filter(([, value]) => value !== "");
  return visit(location.pathname + (filled.length ? `?${new URLSearchParams(filled)}` : ""), { replace: true });
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.matches("[role=search]")) search(form);
  else if (form.getAttribute("method") === "post" && !form.hasAttribute("data-plain")) submit(form, event.submitter);
  else return;
  event.preventDefault();
});

let typing;
document.addEventListener("input", ({ target }) => {
  if (!target.form?.matches("[role=search]")) return;
  clearTimeout(typing);
  typing = setTimeout(search, 180, target.form);
});

document.addEventListener("keydown", (event) => {
  const form = event.target.form;
  if (!form || event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  form.requestSubmit(form.querySelector("[data-default]"));
});

// A link to a fuller form takes along what was typed. It may be too long for an address.
document.addEventListener("click", (event) => {
  const form = event.target.closest("a[data-carries]")?.closest("form");
  if (!form || event.ctrlKey || event.metaKey || event.shiftKey) return;
  sessionStorage.setItem("carried", JSON.stringify([...new FormData(form)]));
  leaving = form;
});

const fuller = document.querySelector("form[data-takes-carried]");
if (fuller) {
  for (const [name, value] of JSON.parse(sessionStorage.getItem("carried")) ?? []) {
    const field = fuller.elements[name];
    if (field?.matches?.(".input")) field.value = value;
  }
  sessionStorage.removeItem("carried");
}

addEventListener("pagehide", () => {
  if (leaving) finish(leaving);
  leaving = null;
});

addEventListener("beforeunload", (event) => {
  const unsent = [...document.forms].some(
    (form) => form !== leaving && form.checkVisibility() && holdsDraft(form),
  );
  if (unsent) event.preventDefault();
});
