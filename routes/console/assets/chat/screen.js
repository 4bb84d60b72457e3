// One web chat: joins its state, its list of threads, its transcript and its composer.

import { canAskToNotify } from '../attention.js';
import { path } from '../lib/api.js';
import { h, paint } from '../lib/dom.js';
import { folderName } from '../lib/format.js';
import { icon } from '../lib/icons.js';
import { action, badge, iconButton, toast } from '../lib/ui.js';
import { composer } from './composer.js';
import { Chat } from './state.js';
import { resume, selectTask, taskName, threadList, waitsForYou } from './threads.js';
import { transcript } from './transcript.js';
import { unreadTasks } from './unread.js';

export function chatScreen(element, { name, limits, fleet, sender, files, signal }) {
  const url = path`/chat/${name}`;
  const chat = new Chat({ url, limits, sender, signal });
  const input = composer({ url, limits, sender, files, chat });
  const log = transcript({ url, chat, sender, signal, onEdit: input.restore });
  const head = h('header.chat-head');
  const list = h('aside.threads', { 'aria-label': 'Tasks and sessions' });
  const earlierBar = h('div.earlier-bar');
  const screen = h('div.chat', { ondragover: input.ondragover, ondrop: input.ondrop }, list, head, log.element, h('div', null, earlierBar, input.element));
  const noteRead = unreadTasks(url);
  /** The key of the earlier session that is being read, if any. */
  let reading;
  let waited = '';

  function onOpen(thread) {
    reading = thread.current ? undefined : thread.key;
    screen.classList.remove('listing');
    if (thread.current && thread.task !== chat.selected.name) selectTask(sender, thread.task).catch((error) => toast(error.message, 'bad'));
    draw();
  }

  function draw() {
    const threads = chat.threads();
    const shown = threads.find((thread) => thread.key === reading && !thread.current) ?? threads.find((thread) => thread.current && thread.task === chat.selected.name);
    if (shown.current) reading = undefined;
    const unread = chat.live ? noteRead(threads, shown) : [];
    drawHead(shown, unread.length > 0 || threads.some((thread) => thread !== shown && waitsForYou(chat, thread)));
    paint(list, threadList({ chat, sender, threads, shown, unread, onOpen }));
    input.element.hidden = !shown.current;
    paint(earlierBar, !shown.current && [
      h('span.facts', null, 'This session is not the present one.'),
      action('Continue it', () => resume(chat, sender, shown).then(() => onOpen({ ...shown, task: chat.selected.name, current: true })), { kind: 'primary' }),
    ]);
    log.show(shown);
  }

  function drawHead(shown, othersWait) {
    const worker = fleet.channels.find((channel) => channel.name === name)?.worker;
    const link = chat.connected ? 'connected' : 'starting';
    const state = worker || fleet.state.transition !== 'idle' ? link : 'stopped';
    paint(head,
      h('button.icon-button.list-toggle', { type: 'button', 'aria-label': 'Tasks and sessions', onclick: () => screen.classList.toggle('listing') },
        icon('list'), othersWait && h('span.count', { 'data-tone': 'warn', role: 'img', 'aria-label': 'Another task waits for you' }, '!')),
      h('div.chat-title', null,
        h('h1', null, shown.task || name),
        h('span.facts', null, [shown.task ? name : chat.tasks.length > 1 && taskName(''), worker && `in ${folderName(worker.workspaceCwd)}`].filter(Boolean).join(' · '))),
      h('div.actions', null,
        fleet.chats.filter((other) => other.name !== name).map((other) => h('a.button.quiet', { href: path`#/chat/${other.name}` }, other.name)),
        canAskToNotify() && iconButton('bell', 'Notify me when the agent waits', () => Notification.requestPermission().then(draw)),
        h('span', { role: 'status' }, badge(state, state === 'starting' ? 'connecting' : state))));
  }

  chat.addEventListener('change', () => {
    draw();
    if (waited === String(chat.waiting)) return;
    waited = String(chat.waiting);
    fleet.refresh(); // For the tab's title.
  }, { signal });
  element.replaceChildren(screen);
  fleet.watch(signal, draw);
  input.ready();
}
