// A table that fetches more rows as it is scrolled. The server sorts, so that the order is that of all the rows.
import { createButton, createElement, findElement, formatCount, showAlert } from "./dom.js";
import { sendRequest } from "./api.js";

export const PAGE_SIZE = 100;
const PREFETCH_PIXELS = 1200;
const LONG_HEADER_LENGTH = 40;
const ROLE_LABELS = { total: "total", heading: "set aside" };

export class Grid {
  #body = createElement("tbody");
  #head = createElement("tr");
  #order = {};
  #isFetching = false;

  // `fetchPage` takes start, count and any order. With `onSelect`, each figure is a button.
  constructor(firstPage, fetchPage, { isSortable = false, onSelect = null } = {}) {
    Object.assign(this, { columns: firstPage.columns, total: firstPage.total, fetchPage, onSelect });
    const table = createElement("table", {}, createElement("thead", {}, this.#head), this.#body);
    this.element = createElement("div", { className: "grid", tabIndex: 0, role: "region", ariaLabel: "Table" }, table);
    if (firstPage.rows[0]?.role) this.#head.append(createElement("th", { scope: "col" }, "row"));
    for (const [index, { header, is_measure }] of this.columns.entries()) {
      const cell = createElement("th", { scope: "col", title: header });
      cell.classList.toggle("measure", is_measure);
      cell.classList.toggle("long", header.length > LONG_HEADER_LENGTH);
      cell.append(isSortable ? createButton(header, () => this.#sort(index, cell).catch(showAlert)) : header);
      this.#head.append(cell);
    }
    this.#body.append(...firstPage.rows.map((row) => this.#createRow(row)));
    this.element.addEventListener("scroll", () => this.#extend().catch(showAlert));
    this.element.addEventListener("keydown", (event) => this.#handleKey(event));
    this.#body.querySelector("button")?.setAttribute("tabindex", "0");
  }

  #createRow({ cells, exact = cells, marked = [], row, role, index }) {
    const line = createElement("tr", { className: role ?? "" });
    if (role) line.append(createElement("th", { scope: "row" }, `${ROLE_LABELS[role] ?? ""} ${row + 1}`.trim()));
    const label = cells.filter((_, column) => !this.columns[column].is_measure).join(", ");
    const selectableIndex = Math.max(0, this.columns.findIndex((column) => column.is_measure));
    for (const [column, text] of cells.entries()) {
      const className = `${this.columns[column].is_measure ? "measure" : ""} ${marked.includes(column) ? "marked" : ""}`;
      const isButton = this.onSelect && text && (this.columns[column].is_measure || column === selectableIndex);
      const content = isButton ? createButton(text, () => this.onSelect(index, label), { tabIndex: -1 }) : text;
      line.append(createElement("td", { className, title: exact[column] }, content));
    }
    return line;
  }

  // A page is what the fixed header leaves visible, less one row. Arrows move among a result's figures.
  #handleKey(event) {
    const direction = { PageDown: 1, ArrowDown: 1, PageUp: -1, ArrowUp: -1 }[event.key];
    if (event.key.startsWith("Page") && direction) {
      const height = this.element.clientHeight - this.#head.offsetHeight - (this.#body.rows[0]?.offsetHeight ?? 0);
      this.element.scrollBy({ top: direction * height, behavior: "instant" });
    } else if (direction && this.#body.contains(event.target)) {
      this.#body.rows[event.target.closest("tr").sectionRowIndex + direction]?.querySelector("button")?.focus();
    } else return;
    event.preventDefault();
  }

  async #extend() {
    const { scrollHeight, scrollTop, clientHeight } = this.element;
    const [start, order] = [this.#body.rows.length, this.#order];
    if (this.#isFetching || start >= this.total || scrollHeight - scrollTop - clientHeight > PREFETCH_PIXELS) return;
    this.#isFetching = true;
    const { rows } = await this.fetchPage({ start, count: PAGE_SIZE, ...order }).finally(() => (this.#isFetching = false));
    if (order === this.#order) this.#body.append(...rows.map((row) => this.#createRow(row)));
  }

  async #sort(index, cell) {
    const descending = this.#order.sort === index ? !this.#order.descending : this.columns[index].is_measure;
    const order = { sort: index, descending };
    const { rows } = await this.fetchPage({ start: 0, count: PAGE_SIZE, ...order });
    this.#order = order;
    for (const header of this.#head.cells) header.ariaSort = header === cell ? (descending ? "descending" : "ascending") : null;
    this.#body.replaceChildren(...rows.map((row) => this.#createRow(row)));
    this.#body.querySelector("button")?.setAttribute("tabindex", "0");
    this.element.scrollTop = 0;
  }
}

// `selection` names a table, or a form and perhaps the index of one of its rows.
export async function showStoredRows(threadId, selection, title) {
  const fetchPage = (page) => sendRequest("POST", `tables/${threadId}/rows`, { ...selection, ...page });
  const firstPage = await fetchPage({ count: PAGE_SIZE });
  const source = selection.form && firstPage.table !== "all" ? ` of ${firstPage.table}` : "";
  findElement("#rows h2").textContent = `${title}: ${formatCount(firstPage.total, "row")}${source}`;
  const grid = new Grid(firstPage, fetchPage);
  findElement("#rows > div").replaceChildren(grid.element);
  findElement("#rows").showModal();
  grid.element.focus();
  const cell = grid.element.querySelector(".marked");
  if (cell) grid.element.scrollLeft = Math.max(0, cell.offsetLeft + cell.offsetWidth - grid.element.clientWidth + 80);
}
