// The frame around the views: navigation, the connection's state, and routing.

import { callAttention } from './attention.js';
import { outgoing } from './chat/outgoing.js';
import { h, paint } from './lib/dom.js';
import { icon } from './lib/icons.js';
import { action } from './lib/ui.js';
import { auditView } from './views/audit.js';
import { channelsView } from './views/channels.js';
import { chatView } from './views/chat.js';
import { fleetView } from './views/fleet.js';
import { pairingView } from './views/pairing.js';
import { repliesView } from './views/replies.js';
import { turnsView } from './views/turns.js';
import { usageView } from './views/usage.js';

/** A view is mount(element, { fleet, signal, argument, outgoingOf }), and ends when signal aborts. */
const views = [
  { id: 'chat', title: 'Chat', mount: chatView, tone: 'warn', count: (fleet) => fleet.waitingTurns.length },
  { id: 'fleet', title: 'Fleet', mount: fleetView, tone: 'bad', count: (fleet) => fleet.issues.length },
  { id: 'channels', title: 'Channels', mount: channelsView },
  { id: 'turns', title: 'Turns', mount: turnsView, tone: 'good', count: (fleet) => fleet.turns.length },
  { id: 'pairing', title: 'Pairing', mount: pairingView, tone: 'warn', count: (fleet) => fleet.stores.pairings.flatMap((p) => p.requests).length },
  { id: 'replies', title: 'Replies', mount: repliesView, tone: 'warn', count: (fleet) => fleet.heldReplies.length },
  { id: 'audit', title: 'Audit', mount: auditView },
  { id: 'usage', title: 'Usage', mount: usageView },
];

export function shell(fleet, signal, logOut) {
  const nav = h('nav', { 'aria-label': 'Views' });
  const running = h('div.running');
  const offline = h('div.offline', { role: 'alert' });
  const main = h('main', { tabindex: -1 }, h('p.loading', null, 'Connecting…'));
  const outgoingOf = outgoing(fleet, signal);
  const setTitle = callAttention(fleet, signal);
  let current;

  function route() {
    if (!fleet.ready) return;
    const [, id, argument] = location.hash.split('/');
    const view = views.find((v) => v.id === id) ?? views[fleet.chats.length ? 0 : 1];
    if (view.id !== id) history.replaceState(null, '', `#/${view.id}`);
    current?.stop.abort();
    current = { view, stop: new AbortController() };
    setTitle(`${view.title} · Chanfleet`);
    const element = h('div.view');
    main.replaceChildren(element);
    main.focus();
    view.mount(element, { fleet, argument, outgoingOf, signal: AbortSignal.any([signal, current.stop.signal]) });
    draw();
  }

  function draw() {
    paint(nav, views.map((view) => link(view, view === current?.view, view.count?.(fleet))));
    paint(running, runningList(fleet));
    paint(offline, !fleet.online && 'The daemon cannot be reached. Reconnecting…');
  }

  addEventListener('hashchange', route, { signal });
  fleet.watch(signal, () => (current || !fleet.ready ? draw() : route()));
  return h('div.shell', null,
    h('button.skip.button', { onclick: () => main.focus() }, 'Skip to content'),
    h('header.brand', null, h('img', { src: '/assets/logo.svg', alt: '' }), h('span', { title: fleet.version }, 'Chanfleet')),
    nav, running,
    h('footer.account', null, action('Log out', logOut, { kind: 'quiet', glyph: 'leave' })),
    h('div.stage', null, offline, main));
}

function link(view, isCurrent, count) {
  return h('a', { href: `#/${view.id}`, 'aria-current': isCurrent && 'page' },
    icon(view.id), h('span', null, view.title), count > 0 && h('span.count', { 'data-tone': view.tone }, count));
}

function runningList(fleet) {
  return fleet.channels.length > 0 && [
    h('h2', null, 'Selected'),
    h('ul', null, fleet.channels.map(({ name, state }) =>
      h('li', { 'data-key': name, 'data-state': state }, h('span', null, name), state !== 'connected' && h('small', null, state)))),
  ];
}
