// A click on a column's title sorts its table by that column, and a second click reverses it.
const alphabet = new Intl.Collator("en", { numeric: true });
const order = (a, b) =>
  "number" in a.dataset ? a.dataset.number - b.dataset.number : alphabet.compare(a.textContent, b.textContent);

for (const title of document.querySelectorAll("th")) {
  title.addEventListener("click", () => {
    const [body] = title.closest("table").tBodies;
    const sign = title.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of title.parentNode.cells) other.removeAttribute("aria-sort");
    title.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const rows = [...body.rows].sort((a, b) => sign * order(a.cells[title.cellIndex], b.cells[title.cellIndex]));
    body.replaceChildren(...rows);
  });
}
