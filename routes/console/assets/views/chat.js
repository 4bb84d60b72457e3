// The web chat: picks a channel, and joins its transcript, composer and sender.

import { composer } from '../chat/composer.js';
import { transcript } from '../chat/transcript.js';
import { path, request } from '../lib/api.js';
import { h, paint } from '../lib/dom.js';
import { folderName } from '../lib/format.js';
import { action, badge, empty } from '../lib/ui.js';
import { operate } from './channels.js';

export function chatView(element, { fleet, signal, argument, senderOf }) {
  const wanted = ({ name, type }) => type === 'web' && (!argument || encodeURIComponent(name) === argument);
  let open = false;
  fleet.watch(signal, async () => {
    // Once open, a chat stays through a stop, with its transcript and its draft.
    if (open) return;
    const chat = fleet.chats.find(wanted);
    if (!chat) {
      paint(element, noChat(argument, fleet.configured.filter((channel) => wanted(channel) && !channel.error)));
      return;
    }
    open = true;
    const limits = await request('GET', path`/chat/${chat.name}/limits`, undefined, signal).catch((error) => {
      open = false; // The next survey tries again.
      paint(element, empty('chat', `${chat.name} does not answer`, error.message));
    });
    if (limits && !signal.aborted) mount(element, { name: chat.name, limits }, { fleet, signal, senderOf });
  });
}

function noChat(named, stopped) {
  const title = named ? 'That web chat is not running' : 'No web chat is running';
  if (stopped.length) {
    return empty('chat', title, 'Start it to talk to your agent from here.',
      stopped.map((channel) => action(`Start ${channel.name}`, () => operate(channel, 'start'), { kind: 'primary' })));
  }
  return empty('chat', title, 'Add a channel of the type “Web chat” and start it, to talk to your agent from here.',
    h('a.button.primary', { href: '#/channels' }, 'Go to channels'));
}

function mount(element, { name, limits }, { fleet, signal, senderOf }) {
  const url = path`/chat/${name}`;
  const sender = senderOf(url);
  const head = h('header.chat-head');
  let link = 'starting';

  function drawHead() {
    const worker = fleet.channels.find((channel) => channel.name === name)?.worker;
    const state = worker || fleet.state.transition !== 'idle' ? link : 'stopped';
    paint(head,
      h('h1', null, name),
      worker && h('span.facts', null, `in ${folderName(worker.workspaceCwd)}`),
      h('div.actions', null,
        fleet.chats.filter((other) => other.name !== name).map((other) => h('a.button.quiet', { href: path`#/chat/${other.name}` }, other.name)),
        h('span', { role: 'status' }, badge(state, state === 'starting' ? 'connecting' : state))));
  }

  function onLink(state) {
    if (state === link) return;
    link = state;
    drawHead();
  }

  const input = composer({ url, limits, sender, signal });
  const log = transcript({ url, limits, sender, signal, onLink, onEdit: input.restore });
  element.replaceChildren(h('div.chat', { ondragover: input.ondragover, ondrop: input.ondrop }, head, log, input.element));
  fleet.watch(signal, drawHead);
  input.ready();
}
