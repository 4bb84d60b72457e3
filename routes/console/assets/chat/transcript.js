// Shows one thread's messages, and below them what is under way.

import { h, paint } from '../lib/dom.js';
import { empty, sentence } from '../lib/ui.js';
import { activityElement } from './activity.js';
import { asks, isQuestion, requestOf } from './choices.js';
import { messageElement } from './message.js';
import { scroller } from './scroller.js';

/** A preview whose first characters differ from the last one's has lost its beginning. */
const BEGINNING = 200;

/** Returns { element, show }. show(thread) draws what has changed. */
export function transcript({ url, chat, sender, signal, onEdit }) {
  const log = h('div.log', { role: 'log', 'aria-label': 'Messages' });
  const tail = h('div.tail');
  const { element, toEnd, bookmark, isFollowing } = scroller(h('div.column', null, log, tail), signal, drawTail);
  /** By message: its elements. They last, with what the reader has unfolded or typed. */
  const drawn = new WeakMap();
  let thread;
  let previews = [];
  let typingTimer;
  let typing = false;
  let pending = sender.pending.length;

  function elementsOf(message) {
    if (!drawn.has(message)) {
      // A press shows by what came of it.
      const parts = [!message.under && messageElement(message, { url, sender, task: thread.task }), message.activity && activityElement(message.activity)];
      drawn.set(message, (message.own ? parts : parts.reverse()).filter(Boolean));
    }
    return drawn.get(message);
  }

  function drawLog() {
    const wanted = new Set(thread.messages.flatMap(elementsOf));
    for (const old of [...log.children]) if (!wanted.has(old)) old.remove();
    let place = log.firstElementChild;
    for (const next of wanted) {
      if (next === place) place = place.nextElementSibling;
      else log.insertBefore(next, place);
    }
    const { waiting } = chat;
    for (const message of thread.messages.filter(requestOf)) {
      // An open request stays below the turn's text, however long that is.
      const card = elementsOf(message).find((part) => part.matches('.request'));
      const open = card.classList.toggle('open', asks(message, waiting));
      // A question can outlast its turn. Its answer then starts another.
      card.querySelector('.answers').disabled = !open && !isQuestion(message);
    }
  }

  /** Text does not slide away under a reader who has scrolled up. */
  function steady(preview) {
    const last = previews.find(({ id }) => id === preview.id);
    return last?.html?.length > 2 * BEGINNING && !isFollowing() && !preview.html?.startsWith(last.html.slice(0, BEGINNING)) ? last : preview;
  }

  /** Nor does it when a preview gives way to its answer. Call the returned function once that is drawn. */
  function holdPlace() {
    const ended = previews.find(({ id }) => !chat.live.previews?.some((preview) => preview.id === id));
    if (!ended) return () => {};
    const restore = bookmark([...tail.children].find((child) => child.dataset.key === ended.id));
    return () => restore(thread.messages.filter(({ replyTo }) => replyTo === ended.replyTo).flatMap(elementsOf));
  }

  function drawTail() {
    if (!thread) return;
    const here = (ids) => thread.current && chat.taskOf(ids) === thread.task;
    const running = chat.running.filter((turn) => here(turn.messages));
    const unsent = thread.current ? sender.pending : [];
    previews = (chat.live?.previews ?? []).filter(({ replyTo }) => here([replyTo])).map(steady);
    const waiting = running.some((turn) => turn.waiting?.length);
    paint(tail,
      chat.live && !log.children.length && !unsent.length && !running.length && welcome(sender),
      running.map(activityElement),
      previews.map((preview) => messageElement(preview, { sender, task: thread.task, footer: waiting ? 'Waits for you' : dots('Working') })),
      unsent.map((item) => pendingElement(item, sender, onEdit)),
      typing && running.length > 0 && !previews.length && h('div.typing', { 'data-key': 'typing' }, dots('The agent is working')));
  }

  function setTyping(ms) {
    typing = ms > 0;
    clearTimeout(typingTimer);
    if (typing) typingTimer = setTimeout(setTyping, ms);
    drawTail();
  }

  sender.addEventListener('change', () => {
    drawTail();
    if (sender.pending.length > pending) toEnd();
    pending = sender.pending.length;
  }, { signal });

  function show(next) {
    const switched = next.key !== thread?.key;
    const restorePlace = holdPlace();
    thread = next;
    log.ariaBusy = chat.live ? null : 'true';
    drawLog();
    setTyping(chat.live?.typingMs);
    if (switched) toEnd();
    else restorePlace();
  }

  return { element, show };
}

function pendingElement({ post, error, refused, tried }, sender, onEdit) {
  const takeBack = () => {
    sender.forget(post.id);
    onEdit(post);
  };
  const footer = error
    ? h('span.fault', null, sentence(`${error}. `), !refused && 'Trying again… ',
      (refused || !tried) && h('button.link', { type: 'button', onclick: takeBack }, 'Take back'))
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
