// The replies that a platform has not taken yet, with Retry and Drop.

import { path, request } from '../lib/api.js';
import { h, paint } from '../lib/dom.js';
import { count, elapsed } from '../lib/format.js';
import { action, badge, confirmThen, empty, facts, fault, page, row, workspaceCard } from '../lib/ui.js';

const meanings = {
  waiting: 'It is tried again by itself.',
  held: 'It goes out when someone in the chat writes.',
  failed: 'The platform refused it.',
};

export function repliesView(element, { fleet, signal }) {
  /** By workspace ID: { replies } or { error }. */
  const outboxes = new Map();

  async function load(workspaces) {
    await Promise.all(workspaces.filter((workspace) => workspace.trusted).map(async (workspace) =>
      outboxes.set(workspace.id, await request('GET', outboxUrl(workspace)).catch((error) => ({ error: error.message })))));
    const cards = fleet.workspaces.map((workspace) => outboxCard(workspace, outboxes.get(workspace.id) ?? {}, () => load([workspace]))).filter(Boolean);
    paint(element, page('Replies', 'Answers that are stored, and that their platform has not taken yet.', null,
      cards.length ? cards : empty('replies', 'Everything is delivered', 'A reply waits here while its platform is down, limits the bot or refuses it.')));
  }

  // Reading the outbox of a workspace with no worker starts one, so that is not repeated.
  const running = () => fleet.workspaces.filter(({ id }) => fleet.state.workers.some((w) => w.workspaceId === id && w.state === 'running'));
  load(fleet.workspaces).then(() => fleet.addEventListener('change', () => load(running()), { signal }));
}

function outboxUrl(workspace) {
  return path`/workspaces/${workspace.id}/channel/outbox`;
}

function outboxCard(workspace, { replies, error }, reload) {
  if (error) return workspaceCard(workspace, null, h('div.card-note', null, fault(error)));
  if (!replies?.length) return null;
  return workspaceCard(workspace, null, h('ul', null, replies.map((reply) => replyRow(reply, `${outboxUrl(workspace)}/${reply.id}`, reload))));
}

function replyRow(reply, url, reload) {
  const about = `reply ${reply.id}`;
  const retry = () => request('POST', `${url}/retry`).finally(reload).then(() => 'The reply is being sent again.');
  const drop = async () => (await confirmThen('Drop this reply?', 'It is deleted, and the chat never gets the rest of it.', 'Drop',
    () => request('DELETE', url).finally(reload))) && 'The reply is dropped.';
  return row(reply.id, [reply.channelName, badge(reply.state)],
    [
      facts(`Chat ${reply.chatId}`, reply.threadId && `thread ${reply.threadId}`, `${reply.sent} of ${count(reply.parts, 'part')} sent`,
        `${elapsed(reply.createdAt)} old`, meanings[reply.state]),
      fault(reply.error),
    ],
    action('Retry', retry, { about }), action('Drop', drop, { kind: 'quiet', about }));
}
