// Draws one message.

import { h, paint } from '../lib/dom.js';
import { clock } from '../lib/format.js';
import { icon } from '../lib/icons.js';
import { fileElement } from './file.js';
import { markup } from './markup.js';

/** Without a url, the files are only named. A footer replaces the time. */
export function messageElement(message, { url, onPress, footer }) {
  const { id, own, html, text, files = [], buttons = [], at } = message;
  return h(`article.message.${own ? 'own' : 'agent'}`, { 'data-key': id, 'aria-label': own ? 'You' : 'Agent' },
    h('div.bubble', null,
      html ? h('div.prose', null, markup(html)) : text && h('p.verbatim', null, text),
      files.length > 0 && h('div.files', null, files.map((file) => fileElement(file, url))),
      buttons.length > 0 && h('div.choices', null, buttons.map((button) => choice(button, undefined, () => onPress(id, button))))),
    h('footer', null, footer ?? h('time', { datetime: at }, clock(at))));
}

/** Shows in a message's element that the button with that command was pressed. */
export function settle(element, { buttons }, chosen) {
  if (buttons) paint(element.querySelector('.choices'), buttons.map((button) => choice(button, chosen)));
}

function choice({ label, command }, chosen, press) {
  const kind = command.startsWith('/approve ') ? 'primary' : 'plain';
  // aria-disabled keeps the focus where the press left it.
  return h(`button.button.${kind}`,
    { type: 'button', 'aria-disabled': chosen && 'true', 'aria-pressed': chosen === command && 'true', onclick: chosen ? null : press },
    chosen === command && icon('check'), label);
}
