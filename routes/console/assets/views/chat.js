// The web chat: picks a channel, and opens it.

import { chatScreen } from '../chat/screen.js';
import { path, request } from '../lib/api.js';
import { h, paint } from '../lib/dom.js';
import { action, empty } from '../lib/ui.js';
import { operate } from './channels.js';

export function chatView(element, { fleet, signal, argument, outgoingOf }) {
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
    if (limits && !signal.aborted) chatScreen(element, { name: chat.name, limits, fleet, signal, ...outgoingOf(chat.name) });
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
