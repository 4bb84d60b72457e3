// Turns a reply's HTML into elements. The worker has escaped the agent's text
// already; copying only known tags keeps a fault there from reaching the page.

import { h } from '../lib/dom.js';
import { codeBlock } from './code.js';

const TAGS = new Set('a blockquote br code del details em h1 h2 h3 h4 h5 h6 hr li ol p pre strong table tbody td th thead tr ul'.split(' '));

/** A cell with more characters than this gets room for a sentence. */
const LONG_CELL = 30;

/** The options are those of codeBlock. */
export function markup(html, options) {
  const inert = document.createElement('template');
  inert.innerHTML = html;
  return [...inert.content.childNodes].map((node) => copy(node, options));
}

function copy(node, options) {
  if (!TAGS.has(node.localName)) return textOf(node);
  const children = [...node.childNodes].map((child) => copy(child, options));
  switch (node.localName) {
    case 'a': {
      const href = node.getAttribute('href');
      return /^(https?|mailto):/i.test(href) ? h('a', { href, title: href, target: '_blank', rel: 'noopener noreferrer' }, children) : children;
    }
    case 'pre':
      return codeBlock(node.textContent, node.firstElementChild?.className.replace(/^language-/, ''), options);
    case 'details':
      return h('details.narration', null, h('summary', null, 'Said along the way'), children);
    case 'table':
      return h('div.table', { tabindex: 0 }, h('table', null, children));
    case 'td':
      return h(node.textContent.length > LONG_CELL ? 'td.long' : 'td', { align: node.getAttribute('align') }, children);
    default:
      return h(node.localName, { align: node.getAttribute('align'), value: node.getAttribute('value') }, children);
  }
}

/** In a table's cell, Markdown has no other way to break a line than to write <br>. */
function textOf({ textContent, parentElement }) {
  if (!parentElement?.closest('td, th') || parentElement.closest('code')) return textContent;
  return textContent.split(/<br\s*\/?>/i).flatMap((line, i) => (i ? [h('br'), line] : line));
}
