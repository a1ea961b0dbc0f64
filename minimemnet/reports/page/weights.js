// Shows the weight of the word that is tapped, or that has the keyboard's focus.
"use strict";

let labelled = null; // the word whose weight is shown

function showWeight(word) {
  labelled = word;
  byId("weight").value = word?.title ?? "";
  placeWeight();
}

// The label stays above its word, and hides while the word is scrolled out of its passage.
function placeWeight() {
  const label = byId("weight");
  const word = labelled?.getClientRects()[0];
  const view = labelled?.closest(".scrolls").getBoundingClientRect();
  label.hidden = !word || word.bottom < view.top || word.top > view.bottom;
  if (label.hidden) return;
  const centred = word.left + (word.width - label.offsetWidth) / 2;
  const furthest = document.documentElement.clientWidth - label.offsetWidth - 4;
  label.style.left = `${Math.max(4, Math.min(centred, furthest))}px`;
  label.style.top = `${word.top - label.offsetHeight - 6}px`;
}

// Tab reaches one word of each passage, and the up and down keys move on from there.
function moveFocus(word, step) {
  const words = [...word.closest(".passage").querySelectorAll(".word")];
  const next = words[words.indexOf(word) + step];
  if (!next) return;
  words.forEach((other) => other.removeAttribute("tabindex"));
  next.tabIndex = 0;
  next.focus();
}

document.addEventListener("click", ({ target }) => showWeight(target.closest(".tinted")));
document.addEventListener("focusin", ({ target }) => showWeight(target.closest(".tinted")));
document.addEventListener("scroll", placeWeight, { capture: true });
window.addEventListener("resize", placeWeight);
document.addEventListener("keydown", (event) => {
  const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (event.key === "Escape") showWeight(null);
  if (!step || !event.target.matches(".word")) return;
  event.preventDefault(); // The passage would scroll.
  moveFocus(event.target, step);
});
