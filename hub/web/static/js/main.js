import "./board.js";
import "./forms.js";
import "./keys.js";
import "./live.js";
import "./mentions.js";
import "./overlays.js";
import "./palette.js";
import "./tips.js";
import { announceFlashes, refresh } from "./page.js";
import { returnToPlace } from "./returning.js";
import { keepTimes } from "./times.js";

keepTimes();
announceFlashes(document);
addEventListener("popstate", () => {
  document.querySelector("[role=search]")?.reset();
  refresh();
});

// A long sidebar would hide the link to the page that is open.
const sidebar = document.getElementById("sidebar");
const below = sidebar?.querySelector("[aria-current]")?.getBoundingClientRect().bottom;
if (below > innerHeight * 0.85) sidebar.scrollTop = below - innerHeight / 2;

// The content scrolls inside the frame, and Page Down reaches only what has the focus.
const scroller = document.querySelector(".scroller");
if (scroller && !scroller.querySelector("[autofocus]")) {
  scroller.tabIndex = -1;
  // Where a browser shows the page before this has run, someone may already be typing.
  if (document.activeElement === document.body) scroller.focus({ preventScroll: true });
}
returnToPlace();
