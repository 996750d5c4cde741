"use strict";
for (const section of document.querySelectorAll(".list")) {
  const body = section.querySelector("tbody");
  const rows = [...body.rows];
  const heads = [...section.querySelectorAll("th")];
  const fold = text => text.normalize("NFKC").toLowerCase();
  const texts = rows.map(row => fold([...row.querySelectorAll("td:not(.n)")].map(cell => cell.textContent).join(" ")));

  const search = section.querySelector("input");
  const filter = () => {
    const words = fold(search.value).split(/\s+/);
    rows.forEach((row, i) => { row.hidden = !words.every(word => texts[i].includes(word)); });
    section.querySelector("output").value = `${rows.filter(row => !row.hidden).length} of ${rows.length}`;
  };
  search.addEventListener("input", filter);
  search.parentNode.hidden = false;
  filter();

  heads.forEach((head, column) => {
    const button = document.createElement("button");
    button.append(...head.childNodes);
    head.append(button);
    button.addEventListener("click", () => {
      const sign = head.ariaSort === "ascending" ? -1 : 1;
      const number = cell => Number(cell.dataset.order ?? -1);
      const order = head.matches(".n") ? (a, b) => number(a) - number(b) : (a, b) => a.textContent.localeCompare(b.textContent);
      heads.forEach(other => other.removeAttribute("aria-sort"));
      head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      body.append(...[...rows].sort((a, b) => sign * order(a.cells[column], b.cells[column])));
    });
  });
}
