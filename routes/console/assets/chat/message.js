// Draws one message.

import { h } from '../lib/dom.js';
import { clock } from '../lib/format.js';
import { choices, requestOf } from './choices.js';
import { fileElement } from './file.js';
import { markup } from './markup.js';

/** Without a url, the files are only named. A footer replaces the time, and marks a message that is not final. */
export function messageElement(message, { url, sender, footer, task }) {
  const { id, own, text, files = [], at } = message;
  // Each task has a transcript of its own, so its label adds nothing.
  const label = `<p>[${task}]</p>`;
  const html = message.html?.startsWith(label) ? message.html.slice(label.length) : message.html;
  const isRequest = Boolean(requestOf(message));
  return h(`article.message.${own ? 'own' : 'agent'}${isRequest || message.revised ? '.request' : ''}`, { 'data-key': id, 'aria-label': own ? 'You' : 'Agent' },
    h('div.bubble', null,
      html ? h('div.prose', null, markup(html, { draft: Boolean(footer), whole: isRequest })) : text && h('p.verbatim', null, text),
      files.length > 0 && h('div.files', null, files.map((file) => fileElement(file, url))),
      choices(message, (command) => sender.press(command, id))),
    h('footer', null, footer ?? h('time', { datetime: at }, clock(at))));
}
