"use strict";
// The page reads whole without this. It never builds markup, so a device's text stays text.
const all = (selector) => [...document.querySelectorAll(selector)];
const search = document.getElementById("search");
const buttons = all("#filters button");
const problems = new Map(all("[data-case]").map((section) => [section.dataset.case, section]));
const cases = all(".case").map((row) => ({ row, text: row.textContent.toLowerCase() }));

function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  const verdicts = buttons.filter((b) => b.getAttribute("aria-pressed") === "true").map((b) => b.value);
  for (const { row, text } of cases) {
    row.hidden = (verdicts.length > 0 && !verdicts.includes(row.dataset.verdict)) ||
      !words.every((word) => text.includes(word));
    if (problems.has(row.id)) problems.get(row.id).hidden = row.hidden;
  }
  const shown = cases.filter(({ row }) => !row.hidden).length;
  document.getElementById("shown").textContent =
    shown === cases.length ? "" : `${shown} of ${cases.length} cases`;
}

function reveal(id) {
  const target = document.getElementById(id);
  if (!target) return;
  if (target.closest("[hidden]")) {
    search.value = "";
    for (const button of buttons) button.setAttribute("aria-pressed", "false");
    filter();
  }
  target.closest("details")?.setAttribute("open", "");
  target.scrollIntoView();
}

search.addEventListener("input", filter);
for (const button of buttons) {
  button.addEventListener("click", () => {
    button.setAttribute("aria-pressed", button.getAttribute("aria-pressed") !== "true");
    filter();
  });
}
document.getElementById("theme").addEventListener("click", () => {
  document.documentElement.classList.toggle("other");
});
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (link) reveal(link.hash.slice(1));
});
window.addEventListener("hashchange", () => reveal(location.hash.slice(1)));

// Paper shows the details of what failed, and of what the reader has opened.
let openedToPrint = [];
window.addEventListener("beforeprint", () => {
  openedToPrint = all(".case.fail:not([open])");
  for (const row of openedToPrint) row.open = true;
});
window.addEventListener("afterprint", () => {
  for (const row of openedToPrint) row.open = false;
});

for (const control of all("#filters, #theme")) control.hidden = false;
reveal(location.hash.slice(1));
