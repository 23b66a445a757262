// The open thread: its entries, and the composer that adds to them.
import { sendRequest } from "./api.js";
import { closeCompletions, enableCompletion } from "./completion.js";
import { createChoice, drawDataPanel } from "./data-panel.js";
import { createButton, createElement, findElement, saveFile, showAlert } from "./dom.js";
import { EntryView } from "./entry.js";

const input = findElement("#question");
const pending = findElement("#pending");
const scope = findElement("#scope select");

export class Conversation {
  thread = null;
  #views = [];
  #followed = null;
  #queue = Promise.resolve();

  // `onChange` is called when the list of threads is out of date.
  constructor(takesFollowUps, onChange) {
    Object.assign(this, { takesFollowUps, onChange });
    enableCompletion(() => this.thread.id);
    findElement("#composer").onsubmit = (event) => {
      event.preventDefault();
      closeCompletions();
      const question = input.value.trim();
      input.value = "";
      if (question) this.#ask({ question, table: scope.value });
    };
    scope.onchange = () => this.#follow(null);
    findElement("#following button").onclick = () => (this.#follow(null), input.focus());
    findElement("#title").onchange = ({ target }) => this.#rename(target.value.trim()).catch(showAlert);
    for (const button of document.querySelectorAll("#report button")) {
      button.onclick = () => this.#saveReport(button.dataset.format).catch(showAlert);
    }
  }

  async show(thread) {
    const isSameThread = thread?.id === this.thread?.id;
    this.thread = thread;
    for (const selector of ["#conversation", "#data", "#title", "#new-thread"]) findElement(selector).hidden = !thread;
    document.title = thread ? `${thread.title} – funql` : "funql";
    if (!thread) return;
    findElement("#title").value = thread.title;
    drawDataPanel(thread, (options) => this.#changeOptions(options).catch(showAlert));
    const [tables, chosen] = [Object.keys(thread.data?.tables ?? {}), isSameThread ? scope.value : ""];
    scope.replaceChildren(new Option("all the tables", ""), ...tables.map((name) => new Option(name, name, false, name === chosen)));
    findElement("#scope").hidden = tables.length < 2;
    pending.replaceChildren(...(thread.error ? [createElement("p", { className: "error" }, thread.error)] : []));
    for (const selector of ["#entries", "#suggestions"]) findElement(selector).replaceChildren();
    this.#views = [];
    const views = thread.entries.map((entry) => this.#addView(entry));
    this.#follow(thread.entries.at(-1));
    input.focus({ preventScroll: true });
    await Promise.all([thread.data && this.#drawSuggestions(thread), ...views.map((view) => view.drawn)]);
    if (thread === this.thread) views.at(-1)?.element.scrollIntoView();
  }

  async #drawSuggestions(thread) {
    const { questions, forms } = await sendRequest("GET", `tables/${thread.id}/suggestions`);
    const buttons = questions.map((question, index) => createButton(question, () => this.#ask({ question, form: forms[index] })));
    if (thread === this.thread) findElement("#suggestions").replaceChildren(...buttons);
  }

  #addView(entry) {
    const view = new EntryView(this.thread, entry, {
      onFollow: this.takesFollowUps && ((followed) => (this.#follow(followed), input.focus({ preventScroll: true }))),
      onDelete: (deleted) => this.#deleteEntry(deleted),
      getTable: () => scope.value,
    });
    findElement("#entries").append(view.element);
    this.#views.push(view);
    return view;
  }

  #follow(entry) {
    this.#followed = this.takesFollowUps ? entry : null;
    findElement("#following").hidden = !this.#followed;
    findElement("#following span").textContent = `May follow: ${entry?.question}`;
    findElement("#report").hidden = !this.thread.entries.length;
  }

  // Questions are answered in the order in which they were typed, since each may follow the last.
  #ask(request) {
    const threadId = this.thread.id;
    this.#queue = this.#queue.then(async () => {
      pending.replaceChildren(createElement("p", { className: "faint" }, `Answering: ${request.question}`));
      try {
        const entry = await sendRequest("POST", `threads/${threadId}/entries`, { ...request, after: this.#followed?.id });
        pending.replaceChildren();
        if (threadId !== this.thread?.id) return;
        this.thread.entries.push(entry);
        const view = this.#addView(entry);
        this.#follow(entry);
        this.onChange();
        view.drawn.then(() => view.element.scrollIntoView());
      } catch (error) {
        const retry = (options) => this.#changeOptions(options).then(() => this.#ask(request), showAlert);
        const message = createElement("p", { className: "error", role: "alert" }, error.message);
        pending.replaceChildren(error.option ? createChoice(error.option, error.message, retry) : message);
        if (!error.option) input.value ||= request.question;
      }
    });
  }

  async #deleteEntry({ entry, element }) {
    await sendRequest("DELETE", `threads/${this.thread.id}/entries/${entry.id}`);
    this.thread.entries.splice(this.thread.entries.indexOf(entry), 1);
    element.remove();
    this.#follow(entry === this.#followed ? this.thread.entries.at(-1) : this.#followed);
    input.focus({ preventScroll: true });
    this.onChange();
  }

  async #changeOptions(options) {
    showAlert(null);
    await this.show(await sendRequest("PATCH", `threads/${this.thread.id}`, { options }));
  }

  async #rename(title) {
    if (title) this.thread.title = (await sendRequest("PATCH", `threads/${this.thread.id}`, { title })).title;
    this.onChange();
  }

  async #saveReport(format) {
    const views = this.#views.filter((view) => view.element.isConnected);
    if ((await Promise.all(views.map((view) => view.commitForm()))).includes(false)) return;
    saveFile(await sendRequest("GET", `threads/${this.thread.id}/report?format=${format}`), this.thread.title, format);
  }
}
