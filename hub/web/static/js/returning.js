// Back, Forward and Reload return to the same place. Browsers do that only for a page that scrolls as
// a whole, and here the content scrolls inside the frame.
const scrollers = () => [...document.querySelectorAll(".scroller, .board, .cards")];
const nameOf = (scroller) => scroller.closest("[id]").id;

addEventListener("pagehide", () => {
  const folded = [...document.querySelectorAll("details.group:not([open])")].map((group) => group.id);
  const scrolled = Object.fromEntries(scrollers().map((each) => [nameOf(each), [each.scrollLeft, each.scrollTop]]));
  const focused = document.activeElement?.closest("[data-item]")?.id;
  sessionStorage.setItem(`place ${location.href}`, JSON.stringify({ folded, scrolled, focused }));
});

export function returnToPlace() {
  const place = JSON.parse(sessionStorage.getItem(`place ${location.href}`));
  if (!place || performance.getEntriesByType("navigation")[0]?.type === "navigate") return;
  for (const id of place.folded) document.getElementById(id)?.removeAttribute("open");
  for (const each of scrollers()) each.scrollTo(...(place.scrolled[nameOf(each)] ?? [0, 0]));
  document.getElementById(place.focused)?.focus({ preventScroll: true });
}
