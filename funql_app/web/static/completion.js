// The list of columns and values above the question. Arrows choose, Tab or Enter takes, and Escape closes.
import { sendRequest } from "./api.js";
import { createElement, findElement } from "./dom.js";

const input = findElement("#question");
const list = findElement("#completions");
let completions = [];
let selected = -1;
let requestCount = 0;

function showCompletions(items, index = -1) {
  [completions, selected] = [items, index];
  const options = items.map((item, position) => {
    const properties = { id: `completion-${position}`, role: "option", ariaSelected: String(position === index) };
    const option = createElement("li", properties, item.text, createElement("small", {}, item.detail));
    option.onpointerdown = (event) => (event.preventDefault(), acceptCompletion(item));
    return option;
  });
  list.replaceChildren(...options);
  list.hidden = !items.length;
  input.ariaExpanded = String(!list.hidden);
  input.setAttribute("aria-activedescendant", options[index]?.id ?? "");
}

export function closeCompletions() {
  requestCount++;
  showCompletions([]);
}

function acceptCompletion({ start, text }) {
  input.value = `${[...input.value].slice(0, start).join("")}${text} `;
  closeCompletions();
}

export function enableCompletion(getThreadId) {
  input.addEventListener("blur", closeCompletions);
  input.addEventListener("input", async () => {
    closeCompletions();
    const request = requestCount;
    const path = `tables/${getThreadId()}/completions?${new URLSearchParams({ text: input.value })}`;
    const reply = await sendRequest("GET", path).catch(() => ({ completions: [] }));
    if (request === requestCount) showCompletions(reply.completions);
  });
  input.addEventListener("keydown", (event) => {
    const count = completions.length;
    if (!count) return;
    if (event.key === "ArrowDown") showCompletions(completions, (selected + 1) % count);
    else if (event.key === "ArrowUp") showCompletions(completions, (Math.max(selected, 0) + count - 1) % count);
    else if (event.key === "Escape") closeCompletions();
    else if ((event.key === "Tab" && !event.shiftKey) || (event.key === "Enter" && selected >= 0)) {
      acceptCompletion(completions[Math.max(selected, 0)]);
    } else return;
    event.preventDefault();
  });
}
