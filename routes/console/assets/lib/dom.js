// Builds and updates elements. A string only ever becomes a text node.

const SVG_TAGS = ['svg', 'g', 'path', 'rect', 'title'];

/** The attributes that belong to the reader or to a running action, which paint leaves alone. */
const KEPT = ['aria-busy', 'data-settling', 'open'];

/**
 * h('a.button', { href, onclick }, 'Open') makes an element. Attributes and
 * children that are false, null or undefined are left out.
 */
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split('.');
  const element = SVG_TAGS.includes(tag) ? document.createElementNS('http://www.w3.org/2000/svg', tag) : document.createElement(tag);
  if (classes.length) element.setAttribute('class', classes.join(' '));
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith('on')) element[name] = value;
    else if (present(value)) element.setAttribute(name, value === true ? '' : value);
  }
  for (const child of children.flat(Infinity).filter(present)) element.append(child);
  return element;
}

function present(value) {
  return value !== false && value !== null && value !== undefined;
}

/**
 * Makes parent's children look like the given ones. Nodes stay in place where they
 * can, and with them focus and selection. Rows are told apart by data-key.
 */
export function paint(parent, ...children) {
  const wanted = [...h('div', null, children).childNodes];
  const keys = new Set(wanted.map(identity));
  for (const old of [...parent.childNodes]) {
    if (!keys.has(identity(old))) old.remove();
  }
  wanted.forEach((next, i) => {
    let old = parent.childNodes[i];
    while (old && identity(old) !== identity(next)) old = old.nextSibling;
    const node = old ? update(old, next) : next;
    if (node !== parent.childNodes[i]) parent.insertBefore(node, parent.childNodes[i] ?? null);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

function identity(node) {
  return `${node.nodeName} ${node.dataset?.key ?? ''}`;
}

function update(old, next) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== next.data) old.data = next.data;
    return old;
  }
  for (const name of old.getAttributeNames()) {
    if (!next.hasAttribute(name) && !KEPT.includes(name)) old.removeAttribute(name);
  }
  for (const { name, value } of next.attributes) {
    if (old.getAttribute(name) !== value && !KEPT.includes(name)) old.setAttribute(name, value);
  }
  old.onclick = next.onclick;
  paint(old, [...next.childNodes]);
  return old;
}
