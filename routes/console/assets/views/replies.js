// The replies that a platform has not taken yet, with Retry and Drop.

import { request } from '../lib/api.js';
import { h, paint } from '../lib/dom.js';
import { count, elapsed, person } from '../lib/format.js';
import { action, badge, confirmThen, empty, excerpt, facts, fault, page, row, workspaceCard } from '../lib/ui.js';

const meanings = {
  waiting: 'It is tried again by itself.',
  held: 'It goes out when someone in the chat writes.',
  failed: 'The platform refused it.',
};

export function repliesView(element, { fleet, signal }) {
  fleet.watch(signal, () => {
    const trusted = fleet.workspaces.filter((workspace) => workspace.trusted);
    const cards = trusted.map((workspace) => outboxCard(workspace, fleet)).filter(Boolean);
    const delivered = !cards.length && trusted.every(({ id }) => fleet.stores.outbox(id));
    paint(element, page('Replies', 'Answers that are stored, and that their platform has not taken yet.', null,
      cards, delivered && empty('replies', 'Everything is delivered', 'A reply waits here while its platform is down, limits the bot or refuses it.')));
  });
  fleet.reread();
}

function outboxCard(workspace, fleet) {
  const { url, replies, error } = fleet.stores.outbox(workspace.id) ?? {};
  if (error) return workspaceCard(workspace, null, h('div.card-note', null, fault(error)));
  if (!replies?.length) return null;
  return workspaceCard(workspace, null, h('ul', null, replies.map((reply) => replyRow(reply, `${url}/${reply.id}`, workspace.id, fleet))));
}

function replyRow(reply, url, workspaceId, fleet) {
  const runs = fleet.runs(workspaceId, reply.channelName);
  const reload = () => fleet.reread(workspaceId);
  const to = person(fleet.stores.nameOf(workspaceId, reply.channelName, reply.chatId), reply.chatId);
  const about = `reply ${reply.id}`;
  const retry = () => request('POST', `${url}/retry`).finally(reload)
    .then(() => (runs ? 'The reply is in line again, and stays here until the platform takes it.' : `The reply goes out when ${reply.channelName} is started.`));
  const drop = async () => (await confirmThen('Drop this reply?', `It is deleted, and ${to} never gets the rest of it.`, 'Drop',
    () => request('DELETE', url).finally(reload))) && 'The reply is dropped.';
  return row(reply.id, [`To ${to}`, badge(reply.state), !runs && badge('stopped', 'channel stopped')],
    [
      excerpt(reply.text),
      facts(reply.channelName, reply.threadId && `thread ${reply.threadId}`, `${reply.sent} of ${count(reply.parts, 'part')} sent`,
        `${elapsed(reply.createdAt)} old`, !runs && reply.state === 'waiting' ? 'It goes out when its channel is started.' : meanings[reply.state]),
      fault(reply.error),
    ],
    action('Retry', retry, { about }), action('Drop', drop, { kind: 'quiet', about }));
}
