// Says in the tab's title, and in a notification if that is allowed, that a web chat waits for an answer.

import { path } from './lib/api.js';

/** Returns a function that sets the rest of the title. */
export function callAttention(fleet, signal) {
  /** By request: its Notification, if one was shown. */
  const announced = new Map();
  let title = 'Chanfleet';

  function update() {
    const waiting = new Map(fleet.waitingTurns.map((turn) => [`${turn.id} ${turn.waitsFor}`, turn]));
    document.title = waiting.size ? `(${waiting.size}) Waiting for you · ${title}` : title;
    announce(waiting);
  }

  function announce(waiting) {
    for (const [key, notification] of announced) {
      if (waiting.has(key)) continue;
      notification?.close();
      announced.delete(key);
    }
    for (const [key, turn] of waiting) {
      if (!announced.has(key)) announced.set(key, document.hasFocus() ? undefined : notify(key, turn));
    }
  }

  fleet.watch(signal, update);
  return (next) => {
    title = next;
    update();
  };
}

export function canAskToNotify() {
  return window.Notification?.permission === 'default';
}

function notify(tag, { channelName, waitsFor }) {
  if (window.Notification?.permission !== 'granted') return undefined;
  try {
    const notification = new Notification(`The agent waits for you in ${channelName}`, { tag, body: waitsFor, icon: '/assets/logo.svg' });
    notification.onclick = () => {
      window.focus();
      location.hash = path`#/chat/${channelName}`;
    };
    return notification;
  } catch {
    return undefined; // Android lets only a service worker notify.
  }
}
