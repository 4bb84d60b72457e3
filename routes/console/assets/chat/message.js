// Draws one message.

import { path } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { bytes, clock } from '../lib/format.js';
import { icon } from '../lib/icons.js';
import { markup } from './markup.js';

const PICTURES = ['image/png', 'image/jpeg', 'image/gif', 'image/webp'];

/**
 * chosen is the command of the button that was pressed. Without a url, the files
 * are named and not linked. A footer replaces the time.
 */
export function messageElement(message, { url, chosen, onPress, footer }) {
  const { id, own, html, text, files = [], buttons = [], at } = message;
  return h(`article.message.${own ? 'own' : 'agent'}`, { 'data-key': id, 'aria-label': own ? 'You' : 'Agent' },
    h('div.bubble', null,
      html ? h('div.prose', null, markup(html)) : text && h('p.verbatim', null, text),
      files.length > 0 && h('div.files', null, files.map((file) => fileElement(file, url))),
      buttons.length > 0 && h('div.choices', null, buttons.map((button) => choice(button, chosen, () => onPress(id, button))))),
    h('footer', null, footer ?? h('time', { datetime: at }, clock(at))));
}

function choice({ label, command }, chosen, press) {
  const kind = command.startsWith('/approve ') ? 'primary' : 'plain';
  // aria-disabled keeps the focus where the press left it.
  return h(`button.button.${kind}`,
    { type: 'button', 'aria-disabled': chosen && 'true', 'aria-pressed': chosen === command && 'true', onclick: chosen ? null : press },
    chosen === command && icon('check'), label);
}

function fileElement({ ref, name, mime, size }, url) {
  const href = url && url + path`/files/${ref}`;
  return h('a.file', { href, download: name },
    href && PICTURES.includes(mime) && h('img', { src: href, alt: '', loading: 'lazy', onerror: (event) => event.target.remove() }),
    h('span.file-name', null, icon('file'), h('span', null, name), h('small', null, bytes(size))));
}
