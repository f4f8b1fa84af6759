// A robot's tooltip: shown while the pointer is on the robot or the tooltip, on a tap, or while the
// keyboard is on its card. It is a popover so that its column can't clip it.
import { place } from "./overlays.js";

let shown = null;
let waiting;

function show(robot) {
  const tip = robot && document.getElementById(robot.dataset.tip);
  if (shown !== tip && shown?.matches(":popover-open")) shown.hidePopover();
  shown = tip;
  if (!tip || !robot.isConnected) return;
  tip.showPopover();
  place(tip, robot);
}

// Never at once: a closing menu hands the focus back, and no popover may open until it has closed.
function showSoon(robot, delay = 0) {
  clearTimeout(waiting);
  waiting = setTimeout(show, delay, robot);
}

document.addEventListener("pointerover", ({ target }) => {
  const robot = target.closest("[data-tip]");
  if (target.closest(".tip")) clearTimeout(waiting);
  // The pointer needs a moment to cross the gap.
  else if (robot || shown) showSoon(robot, robot ? 0 : 150);
});
document.addEventListener("focusin", ({ target }) => {
  const byKeyboard = target.matches("[data-item]:focus-visible");
  showSoon(byKeyboard ? target.closest("li")?.querySelector("[data-tip]") : target.closest("[data-tip]"));
});
document.addEventListener("keydown", ({ key }) => key === "Escape" && showSoon(null));

function follow() {
  if (shown?.isConnected) show(document.querySelector(`[data-tip="${shown.id}"]`));
}

document.addEventListener("scroll", follow, true);
document.addEventListener("hub:shown", follow);
