// Shows a channel's messages as they come, and below them what is under way.

import { h, paint } from '../lib/dom.js';
import { follow } from '../lib/stream.js';
import { empty, iconButton, sentence } from '../lib/ui.js';
import { messageElement, settle } from './message.js';

/** How near the end, in pixels, a reader counts as following it. */
const NEAR_END = 48;

export function transcript({ url, limits, sender, signal, onLink, onEdit }) {
  const log = h('div.log', { role: 'log', 'aria-label': 'Messages', 'aria-busy': 'true' });
  const tail = h('div.tail');
  const { element, toEnd } = scroller(h('div.column', null, log, tail), signal);
  /** By ID: { message, element, chosen }, oldest first. */
  const shown = new Map();
  let live = null;
  let typingTimer;

  function onPress(under, { command }) {
    if (!sender.pending.some(({ post }) => post.under === under)) sender.send({ text: command, under });
  }

  function add(message) {
    sender.forget(message.id);
    // A typed command settles its button just as a press does.
    const offers = (entry) => entry.message.buttons?.some(({ command }) => command === message.text);
    const asked = shown.get(message.under) ?? (message.own && [...shown.values()].findLast(offers));
    if (asked) {
      asked.chosen = message.text;
      settle(asked.element, asked.message, asked.chosen);
      if (message.under) return;
    }
    shown.set(message.id, { message, element: log.appendChild(messageElement(message, { url, onPress })) });
    if (shown.size > limits.messages) remove(shown.keys().next().value);
  }

  function remove(id) {
    shown.get(id).element.remove();
    shown.delete(id);
  }

  function drawTail() {
    const previews = live?.previews ?? [];
    // A running turn's open question stays below its text, however long that is.
    for (const { message, element, chosen } of shown.values()) {
      if (message.buttons) element.classList.toggle('open', !chosen && previews.some(({ replyTo }) => replyTo === message.replyTo));
    }
    paint(tail,
      live && !shown.size && !sender.pending.length && welcome(sender),
      previews.map((preview) => messageElement(preview, { onPress, footer: dots('Working') })),
      sender.pending.filter(({ post, error }) => !post.under || error).map((item) => pendingElement(item, sender, onEdit)),
      live?.typingMs > 0 && !previews.length && h('div.typing', { 'data-key': 'typing' }, dots('The agent is working')));
  }

  function setLive(next) {
    live = next;
    clearTimeout(typingTimer);
    if (live.typingMs) typingTimer = setTimeout(() => setLive({ previews: live.previews }), live.typingMs);
    drawTail();
  }

  follow(`${url}/events`, signal, {
    message: add,
    reset: () => [...shown.keys()].forEach(remove),
    live: (next) => {
      log.removeAttribute('aria-busy');
      onLink('connected');
      setLive(next);
    },
    lost: () => onLink('starting'),
  });
  let pending = sender.pending.length;
  sender.addEventListener('change', () => {
    drawTail();
    if (sender.pending.length > pending) toEnd();
    pending = sender.pending.length;
  }, { signal });
  drawTail();
  return element;
}

/** Keeps the end in view as the content grows, unless the reader has scrolled up. */
function scroller(content, signal) {
  let following = true;
  let lastTop = 0;
  const toEnd = () => {
    following = true;
    viewport.scrollTop = viewport.scrollHeight;
    // Scroll events come once a frame, so this jump may share one with the reader's scroll up.
    lastTop = viewport.scrollTop;
  };
  const onscroll = () => {
    const atEnd = viewport.scrollHeight - viewport.scrollTop - viewport.clientHeight < NEAR_END;
    following = atEnd || (following && viewport.scrollTop >= lastTop);
    lastTop = viewport.scrollTop;
    jump.hidden = following;
  };
  const viewport = h('div.viewport', { onscroll }, content);
  const jump = Object.assign(iconButton('down', 'Go to the newest message', toEnd), { hidden: true });
  const sizes = new ResizeObserver(() => following && toEnd());
  sizes.observe(content);
  sizes.observe(viewport);
  signal.addEventListener('abort', () => sizes.disconnect());
  return { element: h('div.transcript', null, viewport, jump), toEnd };
}

function pendingElement({ post, error, refused }, sender, onEdit) {
  const takeBack = () => {
    sender.forget(post.id);
    onEdit(post);
  };
  const footer = error
    ? h('span.fault', null, sentence(`${error}. `), refused ? '' : 'Trying again… ', h('button.link', { type: 'button', onclick: takeBack }, 'Take back'))
    : 'Sending…';
  return messageElement({ ...post, own: true }, { footer });
}

function dots(label) {
  return h('span.dots', { role: 'img', 'aria-label': label }, h('i'), h('i'), h('i'));
}

function welcome(sender) {
  const suggest = (text) => h('button.button', { type: 'button', onclick: () => sender.send({ text }) }, text);
  return empty('chat', 'Talk to your agent', 'It works in this channel’s workspace. Its replies wait here, even if you close the tab.',
    ['What can you do?', 'List the files here', '/help'].map(suggest));
}
