// What is on its way to each web chat. It goes on while another view is open.

import { path } from '../lib/api.js';
import { attachments } from './attachments.js';
import { Sender } from './sender.js';

/** Returns a function that gives a chat's one { sender, files }. */
export function outgoing(fleet, signal) {
  const made = new Map();
  function of(name) {
    if (!made.has(name)) {
      const url = path`/chat/${name}`;
      // A hidden tab hears nothing of the fleet, so it just tries.
      const reachable = () => document.hidden || (fleet.online && fleet.channels.some((c) => c.name === name && c.state === 'connected'));
      made.set(name, { sender: new Sender(url, reachable, signal), files: attachments(url, signal) });
    }
    return made.get(name);
  }
  // What an earlier page left goes out without its chat being opened.
  fleet.watch(signal, () => fleet.ready && fleet.chats.map(({ name }) => of(name)));
  return of;
}
