// Every configured channel, under its workspace: add, edit, start, stop, remove.

import { path, request } from '../lib/api.js';
import { h, paint } from '../lib/dom.js';
import { count } from '../lib/format.js';
import { action, badge, confirmThen, facts, fault, notice, page, row, workspaceCard } from '../lib/ui.js';
import { addChannel, editChannel } from './channel-form.js';
import { openEntry } from './entry.js';

export function channelsView(element, { fleet, signal }) {
  /** Makes a button that asks the daemon again afterwards, whatever came of it. */
  const change = (label, run, options) => action(label, () => run().finally(() => fleet.refresh()), options);
  fleet.watch(signal, () => paint(element,
    page('Channels', 'From all your settings files. Edits keep a file’s comments, and secrets stay out of it.', null,
      h('div.notices', null,
        fleet.issues.filter((issue) => issue.code === 'channel_settings_problem').map((issue) => notice('bad', issue.message)),
        fleet.warnings.map((warning) => notice('warn', warning))),
      fleet.workspaces.map((workspace) => ownerCard(workspace, fleet, change)),
      ownerlessCard(fleet.configured.filter((channel) => !channel.workspaceId)))));
  fleet.refresh();
}

/** Resolves to words for a toast. verb is start, stop or restart. */
export async function operate({ workspaceId, name }, verb) {
  await request('POST', path`/daemon/channels/${workspaceId}/${name}/${verb}`);
  return `${name} is ${verb === 'stop' ? 'stopped' : `${verb}ed`}.`;
}

/** The routes of the file that holds a channel; undefined if the daemon does not write it. */
function fileUrl({ source, workspaceId }) {
  return { user: '/user/channels', workspace: path`/workspaces/${workspaceId}/channels` }[source];
}

function ownerCard(workspace, fleet, change) {
  const rows = fleet.configured.filter((channel) => channel.workspaceId === workspace.id).map((channel) => channelRow(channel, fleet, change));
  const add = () => addChannel(fileUrl({ source: 'workspace', workspaceId: workspace.id }), workspace.id);
  const none = workspace.trusted ? 'This workspace has no channel yet.' : ['Its settings are not read until you run ', h('code', null, 'channel trust'), ' in this folder.'];
  return workspaceCard(workspace,
    workspace.trusted ? change('Add channel', add, { kind: 'primary', glyph: 'plus' }) : badge('untrusted'),
    rows.length ? h('ul', null, rows) : h('p.card-note', null, none));
}

function ownerlessCard(channels) {
  return channels.length > 0 && h('section.card', { 'data-key': 'ownerless' },
    h('header.card-head', null, h('h2', null, 'In no workspace of this daemon')),
    h('ul', null, channels.map(({ name, error }) => row(name, name, fault(error)))));
}

function channelRow(channel, fleet, change) {
  const { name, type, file, source, runtime, startsWithServe, error } = channel;
  const url = fileUrl(channel);
  // Start and Restart share a key, so that the focus stays as one becomes the other.
  const button = (label, verb) => change(label, () => operate(channel, verb), { about: name, key: verb.replace(/^re/, '') });
  return row(name, [name, badge(runtime.state)],
    [
      facts(type, startsWithServe && 'starts with the daemon', source === 'user' && 'from your user-level settings'),
      source === 'qwen' && facts(`Read-only: Chanfleet never writes Qwen Code’s files. Edit it in ${file}`),
      fault(runtime.lastError), fault(error),
    ],
    runtime.state === 'stopped' ? button('Start', 'start') : [button('Restart', 'restart'), change('Stop', () => stop(channel, fleet), { about: name })],
    url && [
      change('Edit', () => editChannel(url, channel), { about: name }),
      change('Remove', () => remove(url, channel, fleet), { kind: 'quiet', about: name }),
    ]);
}

/** Resolves to a sentence on the turns that stopping a channel would end, or "". */
async function turnsAtStake(name, fleet) {
  await fleet.refresh();
  const running = fleet.turns.filter((turn) => turn.channelName === name).length;
  return running ? `This cancels ${count(running, 'running turn')}.` : '';
}

async function stop(channel, fleet) {
  const warning = await turnsAtStake(channel.name, fleet);
  if (!warning) return operate(channel, 'stop');
  return (await confirmThen(`Stop ${channel.name}?`, warning, 'Stop', () => operate(channel, 'stop'))) && `${channel.name} is stopped.`;
}

async function remove(url, { name, file }, fleet) {
  const entry = await openEntry(url, name);
  const text = `It is stopped, and deleted from ${file} along with its stored secrets. ${await turnsAtStake(name, fleet)}`;
  const removed = await confirmThen(`Remove ${name}?`, text, 'Remove', entry.remove);
  return removed && `${name} is removed.`;
}
