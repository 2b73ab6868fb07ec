// A click on a heading of table.sortable sorts by that column: by a cell's data-value, or else its text.
for (const table of document.querySelectorAll("table.sortable")) {
  const headings = [...table.tHead.rows[0].cells];
  headings.forEach((heading, column) => {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    heading.append(button);
    button.onclick = () => {
      const direction = heading.ariaSort === "ascending" ? -1 : 1;
      for (const other of headings) other.ariaSort = null;
      heading.ariaSort = direction > 0 ? "ascending" : "descending";
      const texts = new Intl.Collator(undefined, { numeric: true });
      const rows = [...table.tBodies[0].rows].map((row) => {
        const text = row.cells[column].dataset.value ?? row.cells[column].textContent.trim();
        return { row, text, number: text ? Number(text.replace(/%$/, "")) : NaN };
      });
      rows.sort((a, b) =>
        isNaN(a.number) - isNaN(b.number) ||
        direction * (isNaN(a.number) ? texts.compare(a.text, b.text) : a.number - b.number));
      table.tBodies[0].replaceChildren(...rows.map(({ row }) => row));
    };
  });
}
