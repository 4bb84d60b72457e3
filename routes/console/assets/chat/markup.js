// Turns a reply's HTML into elements. The worker has escaped the agent's text
// already; copying only known tags keeps a fault there from reaching the page.

import { h } from '../lib/dom.js';
import { toast } from '../lib/ui.js';

const TAGS = new Set('a blockquote br code del em h1 h2 h3 h4 h5 h6 hr li ol p pre strong table tbody td th thead tr ul'.split(' '));

export function markup(html) {
  const inert = document.createElement('template');
  inert.innerHTML = html;
  return [...inert.content.childNodes].map(copy);
}

function copy(node) {
  if (!TAGS.has(node.localName)) return node.textContent;
  const children = [...node.childNodes].map(copy);
  switch (node.localName) {
    case 'a': {
      const href = node.getAttribute('href');
      return /^(https?|mailto):/i.test(href) ? h('a', { href, title: href, target: '_blank', rel: 'noopener noreferrer' }, children) : children;
    }
    case 'pre':
      return codeBlock(node);
    case 'table':
      return h('div.table', { tabindex: 0 }, h('table', null, children));
    default:
      return h(node.localName, { align: node.getAttribute('align'), value: node.getAttribute('value') }, children);
  }
}

function codeBlock({ textContent }) {
  const onclick = () => navigator.clipboard.writeText(textContent).then(() => toast('Copied.'), (error) => toast(error.message, 'bad'));
  return h('div.code', null,
    h('pre', { tabindex: 0 }, h('code', null, textContent)),
    navigator.clipboard && h('button.copy', { type: 'button', onclick }, 'Copy'));
}
