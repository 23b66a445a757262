// The tables, their columns and keys, what the reader set aside, and the options that say how to read them.
import { createButton, createElement, createItems, findElement, formatCount, showAlert } from "./dom.js";
import { showStoredRows } from "./grid.js";

const OPTIONS = {
  dates: ["Dates", { "day-first": "Day first: 03/04 is 3 April", "month-first": "Month first: 03/04 is March 4" }],
  decimal: ["Decimal mark", { point: "Point: 1.234 is about one", comma: "Comma: 1.234 is over a thousand" }],
  totals: ["Possible totals", { exclude: "Set them aside as totals", include: "Count them as data" }],
  blanks: ["Blank labels", { fill: "Fill with the label above", keep: "Leave blank" }],
};

const form = findElement("#reading-options form");
for (const [name, [label, choices]] of Object.entries(OPTIONS).reverse()) {
  const options = Object.entries({ "": "detected", ...choices }).map(([value, text]) => new Option(text, value));
  form.prepend(createElement("label", {}, `${label} `, createElement("select", { name }, ...options)));
}

// `message` is the reader's. Its hint on command-line flags is left out.
export function createChoice(option, message, onChoose) {
  const buttons = Object.entries(OPTIONS[option][1]).map(([value, text]) => createButton(text, () => onChoose({ [option]: value })));
  const actions = createElement("p", { className: "actions" }, ...buttons);
  return createElement("div", { className: "choice" }, createElement("p", {}, `${message.split("\n")[0]}.`), actions);
}

function createColumn({ header, name, kind, blanks, distinct, values, remarks, statistics }) {
  const round = (text) => (kind === "number" ? Number(text).toLocaleString("en", { maximumSignificantDigits: 6 }) : text);
  const figures = Object.entries(statistics).filter(([label]) => "mean" in statistics && !["min", "max"].includes(label));
  const details = [values, `${distinct.toLocaleString("en")} different, ${blanks.toLocaleString("en")} blank`];
  details.push(...figures.map(([label, text]) => `${label} ${round(text)}`), ...remarks, `in a form: ${name}`);
  const summary = createElement("summary", {}, header || name, createElement("small", {}, kind + (remarks.length ? " *" : "")));
  return createElement("details", { className: "column" }, summary, createElement("ul", { className: "faint" }, ...createItems(details)));
}

function createTable(thread, name, { rows, remarks, columns }, open) {
  const title = name === "all" ? thread.data.name : name;
  const showRows = () => showStoredRows(thread.id, { table: name }, title + (thread.data.is_remote ? ", a sample" : ""));
  const summary = createElement("summary", {}, createElement("b", {}, title), createElement("small", {}, formatCount(rows, "row")));
  const notes = createElement("ul", { className: "faint" }, ...createItems(remarks));
  const button = createButton("Show the rows", () => showRows().catch(showAlert));
  return createElement("details", { open, className: "table" }, summary, notes, button, ...columns.map(createColumn));
}

export function drawDataPanel(thread, changeOptions) {
  const { tables = {}, keys = [], remarks = [], ambiguities = {} } = thread.data ?? {};
  const sections = Object.entries(tables).map(([name, table], _, all) => createTable(thread, name, table, all.length === 1));
  if (sections.length > 1) sections.push(createElement("h2", {}, keys.length ? "Keys" : "No keys join these tables"));
  const notes = createElement("ul", { className: "faint keys" }, ...createItems(sections.length > 1 ? [...keys, ...remarks] : []));
  findElement("#tables").replaceChildren(...sections, notes);
  const choices = Object.entries(ambiguities).map(([option, message]) => createChoice(option, message, changeOptions));
  findElement("#ambiguities").replaceChildren(...choices);
  const fields = [...form.elements].filter((field) => field.name);
  for (const field of fields) field.value = thread.options[field.name] ?? "";
  form.onsubmit = (event) => {
    event.preventDefault();
    changeOptions(Object.fromEntries(fields.map((field) => [field.name, field.value || null])));
  };
}
