// Who asks to be let in, and who was.

import { request } from '../lib/api.js';
import { h, paint } from '../lib/dom.js';
import { elapsed, person } from '../lib/format.js';
import { action, badge, empty, facts, fault, page, row } from '../lib/ui.js';

export function pairingView(element, { fleet, signal }) {
  fleet.watch(signal, () => paint(element, page('Pairing', 'Approve only a code that its sender has told you. Anyone can choose any name.', null,
    fleet.configured.some((channel) => channel.pairing)
      ? fleet.stores.pairings.map((channel) => channelCard(channel, fleet))
      : empty('pairing', 'No channel uses pairing', 'Set a channel’s “Who may write” to pairing. A stranger who writes then gets a code, which shows here.'))));
  fleet.reread();
}

function channelCard({ name, workspaceId, url, requests, senderIds, groupIds, names, error }, fleet) {
  const settings = fleet.configured.find((channel) => channel.name === name && channel.workspaceId === workspaceId);
  const change = (method, route, body, done) => () => request(method, url + route, body).finally(() => fleet.reread(workspaceId)).then(() => done);

  const waiting = requests.map(({ subject, senderName, senderId, code, createdAt }) =>
    row(code, h('bdi', null, subject.name || subject.id),
      facts(`${subject.type === 'group' ? 'Group' : 'User'} ${subject.id}`, `${elapsed(createdAt)} ago`, subject.type === 'group' && `asked by ${senderName || senderId}`),
      h('code.pairing-code', null, code),
      action('Approve', change('POST', '/pairing-requests/approve', { code }, `${person(subject.name, subject.id)} is let in.`), { kind: 'primary', about: code }),
      action('Deny', change('POST', '/pairing-requests/deny', { code }, `${person(subject.name, subject.id)} is turned away.`), { about: code })));

  const admitted = (kind, field) => (id) => {
    const who = person(Object.hasOwn(names, id) && names[id], id);
    const list = kind === 'user' && ['allowedUsers', 'operators'].filter((key) => settings?.[key]?.includes(id)).join(' and ');
    const done = list ? `${who} is no longer paired, but is still let in by ${list}. Edit the channel to change that.` : `${who} is no longer paired.`;
    return row(`${field} ${id}`, who, facts(`Paired ${kind}`, list && `also in ${list}`),
      action('Revoke', change('DELETE', '/pairing-approvals', { [field]: id }, done), { about: id }));
  };

  return h('section.card', { 'data-key': url },
    h('header.card-head', null, h('h2', null, name), !fleet.runs(workspaceId, name) && badge('stopped')),
    !requests.length && !error && h('p.card-note', null, 'Nobody is waiting.'),
    h('ul', null, waiting, senderIds.map(admitted('user', 'senderId')), groupIds.map(admitted('group', 'groupId'))),
    error && h('div.card-note', null, fault(error)));
}
