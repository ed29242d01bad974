// Searching, sorting and the layout of narrow windows. Without scripts the page shows every card and row.
"use strict";
const searchBox = document.getElementById("search");
const searchStatus = document.getElementById("matches");
const showAllButton = document.getElementById("more");
const initialCardCount = 12;

// Case, accents and the width of characters do not count.
const normalizeText = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase().trim();
const listNamedElements = (selector) =>
  Array.from(document.querySelectorAll(selector), (element) => ({ element, name: normalizeText(element.firstElementChild.textContent) }));
const cards = listNamedElements(".cards article");
const seriesRows = listNamedElements(".by-series tbody tr");

function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// parseNumber returns the number that a cell shows, or NaN.
const parseNumber = (text) => Number.parseFloat(text.replace("−", "-").replace(/[,<]/g, ""));

// enableSorting makes each column's heading a button that sorts the rows, and reverses them when pressed again.
function enableSorting(table) {
  const collator = new Intl.Collator(undefined, { numeric: true });
  const textColumnCount = Number(table.className.replace("words-", ""));
  const headings = Array.from(table.tHead.rows[0].cells);
  headings.forEach((heading, column) => {
    const button = createElement("button", { type: "button" }, heading.textContent);
    heading.replaceChildren(button);
    button.addEventListener("click", () => {
      const sign = heading.ariaSort === "ascending" ? -1 : 1;
      headings.forEach((other) => other.removeAttribute("aria-sort"));
      heading.ariaSort = sign > 0 ? "ascending" : "descending";
      const entries = Array.from(table.tBodies[0].rows, (row) => {
        const text = row.cells[column].textContent;
        return { row, text, number: column < textColumnCount ? NaN : parseNumber(text) };
      });
      // A cell without a number comes last in either direction.
      entries.sort((a, b) => isNaN(a.number) - isNaN(b.number) || sign * (isNaN(a.number) ? collator.compare(a.text, b.text) : a.number - b.number));
      table.tBodies[0].replaceChildren(...entries.map((entry) => entry.row));
    });
  });
}

// addEdgeFilter gives a table of edges a search box, and returns the function that applies it together with the page's.
function addEdgeFilter(sheet) {
  const box = createElement("input", { type: "search", placeholder: "Find an edge", ariaLabel: "Find an edge", autocomplete: "off" });
  const status = createElement("span", { role: "status" });
  sheet.before(createElement("p", { className: "filter" }, box, status));
  const rows = Array.from(sheet.querySelectorAll("tbody tr"), (element) => {
    const names = [0, 1].map((column) => normalizeText(element.cells[column].textContent));
    return { element, names, text: `${names.join(" ")} ${element.lastElementChild.textContent}` };
  });
  const applyFilter = () => {
    const [query, words] = [normalizeText(searchBox.value), normalizeText(box.value).split(/\s+/)];
    for (const row of rows) {
      row.element.hidden = !row.names.some((name) => name.includes(query)) || !words.every((word) => row.text.includes(word));
    }
    status.textContent = `${rows.filter((row) => !row.element.hidden).length} of ${rows.length} shown`;
  };
  box.addEventListener("input", applyFilter);
  return applyFilter;
}

document.querySelectorAll(":is(.by-edge, .by-series) table").forEach(enableSorting);
document.querySelector(".by-edge th:nth-child(4)")?.setAttribute("aria-sort", "ascending"); // the rank
const edgeFilters = Array.from(document.querySelectorAll(".by-edge"), addEdgeFilter);

// applySearch shows what matches the search box, with at most maxCardCount cards, and returns those in order.
function applySearch(maxCardCount) {
  const query = normalizeText(searchBox.value);
  const found = cards.filter((card) => card.name.includes(query));
  found.sort((a, b) => (b.name === query) - (a.name === query));
  const shown = new Set(found.slice(0, maxCardCount));
  for (const card of cards) {
    card.element.hidden = !shown.has(card);
    card.element.classList.toggle("exact", card.name === query);
  }
  for (const card of shown) {
    card.element.querySelector("details")?.toggleAttribute("open", query !== "" && (found.length <= 3 || card.name === query));
  }
  for (const row of seriesRows) {
    row.element.hidden = !row.name.includes(query);
  }
  edgeFilters.forEach((applyFilter) => applyFilter());
  const summary = `${found.length || "None"} of ${cards.length} series ${found.length > 1 ? "match" : "matches"} “${searchBox.value}”.`;
  searchStatus.replaceChildren(...(query === "" ? [] : [createElement("a", { href: "#cards" }, summary)]));
  showAllButton.hidden = shown.size === found.length;
  showAllButton.textContent = `Show all ${found.length} series`;
  return Array.from(shown);
}

// fitToWindow stacks the tables that a narrow window would cut off, and lets the keyboard scroll the charts that overflow.
function fitToWindow() {
  const maxStackedWidth = 600;
  const isOverflowing = (element) => element.scrollWidth > element.clientWidth + 1;
  const sheets = Array.from(document.querySelectorAll("section > .sheet"));
  sheets.forEach((sheet) => sheet.classList.remove("stacked"));
  for (const sheet of sheets.filter((sheet) => innerWidth <= maxStackedWidth && isOverflowing(sheet))) {
    const labels = Array.from(sheet.querySelectorAll("th"), (heading) => heading.textContent);
    for (const cell of labels.length > 0 ? sheet.querySelectorAll("td") : []) {
      cell.dataset.label = labels[cell.cellIndex];
    }
    sheet.classList.add("stacked");
  }
  for (const chart of document.querySelectorAll(".chart")) {
    chart.tabIndex = isOverflowing(chart) ? 0 : -1;
  }
}

searchBox.hidden = cards.length < 2;
searchBox.addEventListener("input", () => {
  // Hiding cards shortens the page, so the section being read is put back where it was.
  const navigationBottom = searchBox.getBoundingClientRect().bottom;
  const current = Array.from(document.querySelectorAll("header, section")).findLast((part) => part.getBoundingClientRect().top < innerHeight / 3);
  const top = current?.getBoundingClientRect().top;
  applySearch(initialCardCount);
  if (current) {
    const after = current.getBoundingClientRect();
    scrollBy(0, after.top - Math.max(top, Math.min(navigationBottom, innerHeight - after.height)));
  }
});
searchBox.addEventListener("keydown", (event) => {
  if (event.key === "Enter") {
    document.getElementById("cards").scrollIntoView();
  }
});
showAllButton?.addEventListener("click", () => {
  const firstRevealed = applySearch(Infinity)[initialCardCount].element;
  firstRevealed.tabIndex = -1;
  firstRevealed.focus();
});
let fittedWidth = innerWidth;
addEventListener("resize", () => {
  if (innerWidth !== fittedWidth) { // a phone also resizes when its toolbar hides
    fittedWidth = innerWidth;
    fitToWindow();
  }
});
if (showAllButton) { // there are no cards if the forecasts were left out
  applySearch(initialCardCount);
} else {
  searchBox.hidden = true;
  edgeFilters.forEach((applyFilter) => applyFilter());
}
fitToWindow();
