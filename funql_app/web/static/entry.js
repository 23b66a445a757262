// One question of a thread: its answer, its other readings, and what can be done with it.
import { sendRequest } from "./api.js";
import { drawChart, renderPng } from "./chart.js";
import { createButton, createElement, createItems, findElement, formatCount, saveFile } from "./dom.js";
import { Grid, PAGE_SIZE, showStoredRows } from "./grid.js";

const formatPercent = (confidence) => `${Math.min(99, Math.round(100 * confidence))}%`;

export class EntryView {
  #result = null;
  #queue = Promise.resolve();

  // `listeners` has onFollow, onDelete and getTable. With no onFollow, the parser takes no follow-ups.
  constructor(thread, entry, listeners) {
    Object.assign(this, { thread, entry, listeners });
    this.element = findElement("#entry").content.firstElementChild.cloneNode(true);
    this.#find("h2").textContent = entry.question;
    this.#find(".follows").textContent = this.#previous ? `After: ${this.#previous.question}` : "";
    for (const control of this.element.querySelectorAll("[data-action]")) {
      control.addEventListener(control.tagName === "FORM" ? "submit" : "click", (event) => {
        event.preventDefault();
        if (!(event.detail > 1)) this.#enqueue(() => this.#actions[control.dataset.action](control.elements));
      });
    }
    this.#find("[name=form]").addEventListener("keydown", (event) => {
      if (event.key === "Enter" && !event.shiftKey) event.preventDefault(), event.target.form.requestSubmit();
    });
    this.#find("[data-action=term]").addEventListener("focusin", () => this.#isEdited && this.commitForm());
    this.drawn = this.#enqueue(() => this.#draw(), { scrollsToError: false });
  }

  #find(selector) {
    return this.element.querySelector(selector);
  }

  get #previous() {
    return this.thread.entries.find((entry) => entry.id === this.entry.after);
  }

  #post(route, body) {
    return sendRequest("POST", `tables/${this.thread.id}/${route}`, { form: this.entry.form, ...body });
  }

  // Actions run one at a time, and an error shows beside the controls.
  #enqueue(action, { scrollsToError = true } = {}) {
    const alert = this.#find(".error");
    return (this.#queue = this.#queue.then(async () => {
      [alert.hidden, this.element.ariaBusy] = [true, "true"];
      try {
        await action();
      } catch (error) {
        Object.assign(alert, { hidden: false, textContent: error.message });
        if (scrollsToError) alert.scrollIntoView({ block: "nearest" });
      }
      this.element.ariaBusy = null;
    }));
  }

  async #setForm(form) {
    const path = `threads/${this.thread.id}/entries/${this.entry.id}`;
    Object.assign(this.entry, await sendRequest("PATCH", path, { form }));
    this.#find(".status").textContent = "";
    await this.#draw();
  }

  // Whatever uses the form uses the one on screen.
  async #runEditedForm() {
    if (this.#isEdited) await this.#setForm(this.#find("[name=form]").value.trim());
  }

  get #isEdited() {
    return !["", this.entry.form].includes(this.#find("[name=form]").value.trim());
  }

  // Resolves to whether the stored form is now the one on screen.
  async commitForm() {
    await this.#enqueue(() => this.#runEditedForm());
    return !this.#isEdited;
  }

  async #saveExample(fields) {
    const previous = this.#previous?.form && { question: this.#previous.question, form: this.#previous.form };
    const { file, examples, applies } = await this.#post("keep", { question: this.entry.question, previous: previous || null, ...fields });
    const effect = applies ? ", and applies from now on" : ", but no reading gives that answer: edit the form until it does";
    this.#find(".status").textContent = `Saved${effect}. ${file} has ${formatCount(examples, "example")}.`;
  }

  async #download(extension, render) {
    await this.#runEditedForm();
    saveFile(await render(), this.entry.question, extension);
  }

  #showRows(index, label) {
    const selection = { form: this.entry.form, index, only_marked: true, as_shown: true };
    return showStoredRows(this.thread.id, selection, label || this.entry.question);
  }

  #actions = {
    follow: () => this.#runEditedForm().then(() => this.listeners.onFollow(this.entry)),
    delete: () => this.listeners.onDelete(this),
    rows: () => this.#runEditedForm().then(() => this.#showRows()),
    csv: () => this.#download("csv", () => this.#post("csv", { with_measure: true })),
    xlsx: () => this.#download("xlsx", () => this.#post("xlsx")),
    png: () =>
      this.#download("png", () => {
        if (!this.#result.figure) throw new Error("This form's result has no chart.");
        return renderPng(this.#result.figure, this.entry.question);
      }),
    confirm: () => this.#runEditedForm().then(() => this.#saveExample()),
    run: ({ form }) => this.#setForm(form.value.trim()),
    correct: ({ answer }) => {
      const items = answer.value.split("\n").map((line) => line.trim()).filter(Boolean);
      if (!items.length && this.#isEdited) return this.#actions.confirm();
      if (!items.length && !confirm("Save that the data has no answer to this question?")) return;
      return this.#saveExample({ form: "", answer: items, table: this.#result?.table ?? this.listeners.getTable() });
    },
    term: async ({ term, meaning }) => {
      const { file } = await sendRequest("POST", "terms", { term: term.value, ...this.#result.meanings[meaning.value] });
      this.#find(".status").textContent = `Saved “${term.value}” in ${file}. It applies from now on.`;
    },
  };

  async #pickReading(form) {
    const wasDeclined = !this.entry.form;
    await this.#setForm(form);
    this.#find(".status").textContent = "To have this reading next time, press “This is right”, or save a term below.";
    this.#find(".editing").open ||= wasDeclined;
    this.#find("[data-action=confirm]").focus();
  }

  #drawAlternatives() {
    const { form, outcome, alternatives } = this.entry;
    const others = alternatives.filter((reading) => reading.form !== form);
    const buttons = others.map((reading) => {
      const button = createButton(createElement("span", {}, reading.explanation), () => this.#enqueue(() => this.#pickReading(reading.form)));
      button.append(createElement("small", {}, `${reading.preview} (${formatPercent(reading.confidence)})`));
      return button;
    });
    this.#find(".alternatives ul").replaceChildren(...createItems(buttons));
    this.#find(".alternatives summary").textContent = form ? "Other readings" : "Did you mean one of these?";
    Object.assign(this.#find(".alternatives"), { hidden: !others.length, open: outcome === "not sure" });
  }

  #drawRefusal() {
    const { outcome, reason, alternatives } = this.entry;
    const hint = `${alternatives.length ? "Pick a reading, or ask" : "Ask"} again in the words of the Data panel.`;
    this.#find(".outcome").replaceChildren(createElement("p", { className: "value declined" }, outcome));
    this.#find(".reading").textContent = outcome === "not sure" ? `${reason}. ${hint}` : `${reason}.`;
  }

  #drawResult(onSelect) {
    const { columns, rows, total, explanation } = this.#result;
    const isValue = total * columns.length <= 1;
    const [text, title] = total ? [rows[0].cells[0], rows[0].exact[0]] : ["no answer", ""];
    const value = createElement("p", { className: total ? "value" : "value declined", title }, text);
    this.#find(".outcome").replaceChildren(...(isValue || !total ? [value] : []));
    this.#find(".reading").textContent = explanation;
    if (isValue || !total) return;
    const grid = new Grid(this.#result, (page) => this.#post("result", page), { isSortable: true, onSelect });
    this.#find(".table").append(grid.element, createElement("p", { className: "faint" }, total > 10 ? formatCount(total, "row") : ""));
  }

  #drawControls() {
    const [result, isLocal] = [this.#result, !this.thread.data?.is_remote];
    const shown = {
      follow: this.listeners.onFollow,
      rows: result?.total && isLocal,
      csv: result?.total,
      xlsx: result?.total,
      png: result?.figure,
      confirm: result && isLocal,
      term: result?.meanings.length,
      correct: isLocal,
    };
    for (const [action, isShown] of Object.entries(shown)) this.#find(`[data-action=${action}]`).hidden = !isShown;
    this.#find("[name=meaning]").replaceChildren(...(result?.meanings ?? []).map(({ label }, index) => new Option(label, index)));
  }

  async #draw() {
    const { form, confidence, guesses } = this.entry;
    this.#find("[name=form]").value = form;
    this.#drawAlternatives();
    try {
      this.#result = null;
      this.#result = form && this.thread.data ? await this.#post("result", { count: PAGE_SIZE }) : null;
    } finally {
      this.#drawControls();
    }
    const chart = this.#find(".chart").cloneNode();
    Object.assign(chart, { hidden: !this.#result?.figure, className: "chart" });
    this.#find(".chart").replaceWith(chart);
    this.#find(".table").replaceChildren();
    const confidenceRemarks = form && confidence !== null ? [`confidence ${formatPercent(confidence)}`] : [];
    this.#find(".remarks").replaceChildren(...createItems([...confidenceRemarks, ...guesses, ...(this.#result?.notes ?? [])]));
    if (!this.#result) return form || this.#drawRefusal();
    const onSelect = this.thread.data.is_remote ? null : (index, label) => this.#enqueue(() => this.#showRows(index, label));
    this.#drawResult(onSelect);
    if (this.#result.figure) await drawChart(chart, this.#result.figure, onSelect && ((index) => onSelect(index)));
  }
}
