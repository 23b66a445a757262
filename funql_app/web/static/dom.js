// Elements are made from text alone, so that nothing in a table can become markup.
export function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export const findElement = (selector) => document.querySelector(selector);
export const createButton = (label, onclick, properties = {}) =>
  createElement("button", { type: "button", onclick, ...properties }, label);
export const createItems = (texts) => texts.map((text) => createElement("li", {}, text));
export const formatCount = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// With no error, it hides the alert.
export function showAlert(error) {
  findElement("#alert p").textContent = error?.message.replace(/\n.*--[a-z].*/g, "") ?? ""; // a flag is no help here
  findElement("#alert").hidden = !error;
}

export function saveFile(blob, title, extension) {
  const name = title.replace(/[^\p{L}\p{N}]+/gu, " ").trim().slice(0, 80) || "answer";
  const link = createElement("a", { href: URL.createObjectURL(blob), download: `${name}.${extension}` });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
