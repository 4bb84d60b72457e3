// The fleet, live: each workspace with its worker and channels, and what is wrong.

import { request } from '../lib/api.js';
import { h, paint } from '../lib/dom.js';
import { count, elapsed } from '../lib/format.js';
import { action, badge, facts, fault, notice, page, row, workspaceCard } from '../lib/ui.js';
import { chooseSelection } from './selection.js';

/** The issues that the view shows in a place of their own. Any other gets a notice. */
const PLACED = ['channel_worker_partial_connect', 'channel_worker_exited', 'channel_replies_held', 'channel_settings_waiting'];

export function fleetView(element, { fleet, signal }) {
  fleet.watch(signal, () => paint(element,
    page('Fleet', summary(fleet.state),
      [action('Select channels', () => chooseSelection(fleet)), action('Reload', reload, { kind: 'primary', glyph: 'reload' })],
      h('div.notices', null,
        fleet.issues.filter(({ code }) => !PLACED.includes(code)).map(({ code, message }) => notice(code === 'daemon_restart' ? 'warn' : 'bad', message)),
        (fleet.state.waitingEdits ?? []).map(waitingEdit)),
      figures(fleet),
      fleet.workspaces.map((workspace) => workspaceSection(workspace, fleet)))));
}

async function reload() {
  try {
    await request('POST', '/workspace/channel/reload');
    return 'Reloaded. Running turns go on.';
  } catch (error) {
    if (error.code === 'channel_worker_not_enabled') return 'The settings were read again. No channel is selected.';
    throw error;
  }
}

function summary({ transition, selection }) {
  if (transition !== 'idle') return `The fleet is ${transition.replace('_', ' ')}…`;
  if (!selection) return 'No channel is selected.';
  return selection.mode === 'all' ? 'Every channel of the primary workspace is selected.' : `${count(selection.names.length, 'channel is', 'channels are')} selected.`;
}

function waitingEdit({ workspaceCwd, files }) {
  const what = files?.join(' and ') ?? `The settings of ${workspaceCwd}`;
  return notice('warn', `${what} changed while an agent worked there, so the change may be the agent’s. Check it first.`,
    action('Reload and apply', reload));
}

function figures(fleet) {
  const connected = fleet.channels.filter((channel) => channel.state === 'connected').length;
  const figure = (label, value, href) => h(href ? 'a.figure' : 'div.figure', { href }, h('span', null, label), h('strong', null, value));
  return h('div.figures', null,
    figure('Channels connected', [connected, h('small', null, ` / ${fleet.channels.length}`)], '#/channels'),
    figure('Turns running', fleet.turns.length, '#/turns'),
    figure('Messages queued', fleet.total('queued')),
    figure('Replies undelivered', fleet.stores.replies.length, '#/replies'));
}

function workspaceSection(workspace, fleet) {
  const worker = fleet.state.workers.find((w) => w.workspaceId === workspace.id);
  const channels = fleet.channels.filter((channel) => channel.worker === worker);
  const idle = workspace.trusted ? 'No channel runs here.' : ['Its settings are not read until you run ', h('code', null, 'channel trust'), ' in this folder.'];
  return workspaceCard(workspace,
    [workspace.primary && h('span.tag', null, 'primary'), badge(workspace.trusted ? (worker?.state ?? 'idle') : 'untrusted')],
    channels.length ? h('ul', null, channels.map(channelRow)) : h('p.card-note', null, idle),
    worker && workerFooter(worker));
}

function channelRow({ name, state, error, queue, worker }) {
  const failure = state !== 'connected' && worker.startupFailures?.find((f) => f.channel === name)?.message;
  const work = Object.entries({ running: 'running', queued: 'queued', outbox: 'undelivered', held: 'held' })
    .filter(([key]) => queue?.[key]).map(([key, label]) => `${queue[key]} ${label}`);
  return row(name, name, fault(error || failure), h('span.facts', null, work.join(' · ')), badge(state));
}

function workerFooter(worker) {
  const running = worker.state === 'running';
  return h('footer.card-foot', null,
    facts(
      running ? `Worker ${worker.pid}` : `Worker ${worker.state}`,
      running && worker.startedAt && `up ${elapsed(worker.startedAt)}`,
      count(worker.restartCount, 'restart'),
      worker.lastExitAt && `last exit ${elapsed(worker.lastExitAt)} ago`,
      worker.signal,
      worker.nextRestartAt && 'a restart is due'),
    fault(worker.error));
}
