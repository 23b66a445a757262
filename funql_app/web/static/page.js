// Opening data, and moving between threads. The address names the open thread, so Reload and Back keep it.
import { sendRequest } from "./api.js";
import { Conversation } from "./conversation.js";
import { createButton, createElement, findElement, formatCount, showAlert } from "./dom.js";

const WIDE_SCREEN = matchMedia("(min-width: 70rem)");

async function drawThreads() {
  const { threads, directory } = await sendRequest("GET", "threads");
  const items = threads.map(({ id, title, first_question, entry_count }) => {
    const detail = createElement("small", {}, first_question || formatCount(entry_count, "question"));
    const link = createElement("a", { href: `#${id}`, ariaCurrent: location.hash === `#${id}` ? "page" : null }, title, detail);
    const button = createButton("✕", () => deleteThread(id, title).catch(showAlert), { ariaLabel: `Delete ${title}` });
    return createElement("li", {}, link, button);
  });
  findElement("#threads ul").replaceChildren(...items);
  findElement("#storage").textContent = threads.length ? `Kept in ${directory}` : "None yet.";
  return threads;
}

async function deleteThread(id, title) {
  if (!confirm(`Delete “${title}”, with its questions and its copies of your files?`)) return;
  await sendRequest("DELETE", `threads/${id}`);
  if (location.hash === `#${id}`) location.replace("#start");
  await drawThreads();
}

async function createThread(query = {}, body = undefined) {
  showAlert(null);
  document.body.ariaBusy = "true";
  try {
    location.hash = (await sendRequest("POST", `threads?${new URLSearchParams(query)}`, body)).id;
  } catch (error) {
    showAlert(error);
  }
  document.body.ariaBusy = null;
}

function uploadFiles(files, maxBytes) {
  const body = new FormData();
  for (const file of files) body.append("files", file);
  if (files.reduce((size, file) => size + file.size, 0) > maxBytes) {
    showAlert(new Error(`This is over the limit of ${maxBytes / 1e6} MB. For larger data, run: funql serve FILE`));
  } else if (files.length) createThread({}, body);
}

async function openAddressedThread(conversation) {
  const id = location.hash.slice(1);
  showAlert(null);
  const thread = /^[0-9a-f]+$/.test(id) ? await sendRequest("GET", `threads/${id}`).catch(showAlert) : null;
  if (id !== location.hash.slice(1)) return;
  findElement("#welcome").hidden = Boolean(thread);
  findElement("#threads").open = WIDE_SCREEN.matches || !thread;
  await Promise.all([conversation.show(thread ?? null), drawThreads()]);
}

function enableUploads(maxBytes) {
  findElement("#files").onchange = ({ target }) => {
    uploadFiles([...target.files], maxBytes);
    target.value = "";
  };
  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("dropping", type === "dragover");
      if (type === "drop") uploadFiles([...event.dataTransfer.files], maxBytes);
    });
  }
}

async function startPage() {
  findElement("#alert button").onclick = () => showAlert(null);
  findElement("#data").open = WIDE_SCREEN.matches;
  const start = await sendRequest("GET", "start");
  const conversation = new Conversation(start.takes_follow_ups, () => drawThreads().catch(showAlert));
  enableUploads(start.largest_upload);
  const buttons = start.examples.map((example) => createButton(example, () => createThread({ example })));
  if (start.table) buttons.unshift(createButton(start.table.name, () => createThread(), { className: "primary" }));
  findElement("#examples").append("Or open", ...buttons);
  findElement("#new-thread").onclick = () => createThread({ like: conversation.thread.id });
  if (start.table && !location.hash) {
    const thread = (await drawThreads()).find((item) => item.is_of_launch) ?? (await sendRequest("POST", "threads"));
    history.replaceState(null, "", `#${thread.id}`);
  }
  addEventListener("hashchange", () => openAddressedThread(conversation).catch(showAlert));
  await openAddressedThread(conversation);
}

startPage().catch(showAlert);
