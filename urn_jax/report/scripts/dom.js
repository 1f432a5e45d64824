/** Small helpers for the document. Users' text is only ever set as text, never as HTML. */

const MESSAGE_MILLISECONDS = 7000;
let messageTimer = 0;

/**
 * The first element that matches, which must exist.
 * @template {Element} [T=HTMLElement]
 * @param {string} selector
 * @param {ParentNode} root
 * @returns {T}
 */
export function one(selector, root = document) {
  const found = root.querySelector(selector);
  if (!found) throw new Error(`The page has no ${selector}`);
  return /** @type {T} */ (found);
}

/**
 * @template {Element} [T=HTMLElement]
 * @param {string} selector
 * @param {ParentNode} root
 * @returns {T[]}
 */
export function all(selector, root = document) {
  return /** @type {T[]} */ ([...root.querySelectorAll(selector)]);
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Partial<HTMLElementTagNameMap[K]>} properties
 * @param {(Node | string)[]} children
 */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** @param {string} selector Of a template. */
export function instance(selector) {
  const template = /** @type {HTMLTemplateElement} */ (one(selector));
  return document.importNode(template.content, true);
}

/**
 * Handles an event on whatever matches below `root`, now or later.
 * @param {Element | Document} root
 * @param {string} type
 * @param {string} selector
 * @param {(element: HTMLElement) => unknown} handle
 */
export function on(root, type, selector, handle) {
  root.addEventListener(type, ({ target }) => {
    const element = target instanceof Element && target.closest(selector);
    if (element instanceof HTMLElement) handle(element);
  });
}

/**
 * The JSON in a data attribute.
 * @param {HTMLElement} element
 * @param {string} name
 */
export function data(element, name) {
  return JSON.parse(element.dataset[name] ?? "null");
}

/**
 * Shows a line at the foot of the window.
 * @param {string} text
 * @param {boolean} lasting Whether it stays until the next one.
 */
export function say(text, lasting = false) {
  const message = Object.assign(one("#message"), { textContent: text, hidden: !text });
  clearTimeout(messageTimer);
  if (!lasting) {
    messageTimer = setTimeout(() => message.toggleAttribute("hidden", true), MESSAGE_MILLISECONDS);
  }
}

/** @param {Error} error */
export function complain(error) {
  say(error.message);
}

/**
 * @param {string} name
 * @param {string} type
 * @param {string} text
 */
export function download(name, type, text) {
  make("a", { download: name, href: URL.createObjectURL(new Blob([text], { type })) }).click();
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}
