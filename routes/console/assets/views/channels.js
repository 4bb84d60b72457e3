// The channels in each workspace's settings file: add, edit, start, stop, remove.

import { path, request } from '../lib/api.js';
import { h, paint } from '../lib/dom.js';
import { action, badge, confirmThen, facts, fault, notice, page, row, workspaceCard } from '../lib/ui.js';
import { editChannel } from './channel-form.js';

/** Resolves to { workspace, url, revision, instances } or { workspace, error } for each trusted workspace. */
export function readChannels(fleet) {
  return Promise.all(fleet.workspaces.filter((workspace) => workspace.trusted).map(async (workspace) => {
    const url = path`/workspaces/${workspace.id}/channels`;
    const found = await request('GET', url).catch((error) => ({ error: error.message }));
    return { workspace, url, ...found };
  }));
}

export function channelsView(element, { fleet, signal }) {
  let latest = 0;
  let seen;

  async function load() {
    const mine = ++latest;
    const files = await readChannels(fleet);
    if (mine !== latest) return;
    paint(element, page('Channels', 'Each workspace’s .chanfleet/settings.json. Edits keep its comments, and secrets stay out of it.', null,
      files.length ? files.map((file) => fileCard(file, fleet, load)) : notice('warn', 'No workspace is trusted. Run `channel trust` in one.')));
  }

  fleet.watch(signal, () => {
    const now = JSON.stringify([fleet.online, fleet.state.settingsProblems, fleet.channels.map((c) => [c.name, c.state, c.error, c.worker.pid])]);
    if (now !== seen) load();
    seen = now;
  });
}

function fileCard(file, fleet, load) {
  if (file.error) return workspaceCard(file.workspace, null, h('div.card-note', null, fault(file.error)));
  /** Makes a button that reads the file again afterwards, whatever came of it. */
  const change = (label, run, options) => action(label, () => run().finally(load), options);
  const own = Object.values(file.instances).map((instance) => instanceRow(instance, file, change));
  const inherited = fleet.channels
    .filter(({ name, worker }) => worker.workspaceId === file.workspace.id && !Object.hasOwn(file.instances, name))
    .map(({ name, state, error }) => row(name, [name, badge(state)], [facts('From your user-level or Qwen Code settings; edit it there.'), fault(error)]));
  return workspaceCard(file.workspace,
    change('Add channel', () => editChannel(file), { kind: 'primary', glyph: 'plus' }),
    own.length || inherited.length ? h('ul', null, own, inherited) : h('p.card-note', null, 'This workspace has no channel yet.'));
}

function instanceRow(instance, file, change) {
  const { name, config, runtime, startsWithServe } = instance;
  const url = file.url + path`/${name}`;
  // Start and Restart share a key, so that the focus stays as one becomes the other.
  const operate = (label, verb, done) =>
    change(label, () => request('POST', `${url}/${verb}`).then(() => `${name} ${done}.`), { about: name, key: verb.replace(/^re/, '') });
  const remove = async () => (await confirmThen(`Remove ${name}?`, 'It is stopped, and its settings and stored secrets are deleted.', 'Remove',
    () => request('DELETE', url, { expectedRevision: file.revision }))) && `${name} is removed.`;
  return row(name, [name, badge(runtime.state)],
    [facts(config.type, startsWithServe && 'starts with the daemon'), fault(runtime.lastError)],
    runtime.state === 'stopped' ? operate('Start', 'start', 'is started') : [operate('Restart', 'restart', 'is restarted'), operate('Stop', 'stop', 'is stopped')],
    change('Edit', () => editChannel(file, instance), { about: name }),
    change('Remove', remove, { kind: 'quiet', about: name }));
}
