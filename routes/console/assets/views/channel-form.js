// The dialog that adds or edits a channel. Its fields come from the daemon's catalog.

import { path, request } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { dialog } from '../lib/ui.js';
import { control } from './fields.js';

/** The shared keys that a new channel most often needs. The rest are folded away. */
const PROMINENT = ['senderPolicy', 'allowedUsers', 'approvalMode'];

/** Adds a channel to the file with the routes under fileUrl. Resolves to words for a toast if it was saved. */
export function addChannel(fileUrl, workspaceId) {
  return channelForm(fileUrl, workspaceId);
}

/** The same for a channel that the file has. */
export async function editChannel(fileUrl, { name, workspaceId }) {
  const { instances } = await request('GET', fileUrl);
  if (!Object.hasOwn(instances, name)) throw new Error(`${name} was removed meanwhile. Add it again.`);
  return channelForm(fileUrl, workspaceId, instances[name]);
}

async function channelForm(fileUrl, workspaceId, instance) {
  const types = await request('GET', path`/workspaces/${workspaceId}/channel-types`);
  if (instance && !types.some(({ type }) => type === instance.config.type)) {
    throw new Error(`There is no form for the type “${instance.config.type}”. Edit ${instance.name} in the settings file.`);
  }
  const name = h('input', { name: 'name', required: true, value: instance?.name, spellcheck: 'false', autocapitalize: 'off' });
  const platform = h('select', { name: 'type', onchange: drawFields },
    types.map(({ type, displayName }) => h('option', { value: type, selected: type === instance?.config.type }, displayName)));
  const startup = h('input', { type: 'checkbox', name: 'startup', checked: instance?.startsWithServe });
  const fields = h('div.fields');
  let controls;
  let created = false;

  function drawFields() {
    const type = types[platform.selectedIndex];
    controls = type.fields.map((field) => ({ field, ...control(field, instance?.config[field.key], instance?.secrets) }));
    const prominent = ({ field }) => !field.shared || PROMINENT.includes(field.key);
    fields.replaceChildren(
      h('p.setup', null, type.setup, type.login && ' Save the channel, then run “channel login” with its name.'),
      ...controls.filter(prominent).map((c) => c.element),
      h('details', null, h('summary', null, 'More settings'), h('div.fields', null, controls.filter((c) => !prominent(c)).map((c) => c.element))));
  }

  async function submit() {
    const channel = instance?.name ?? name.value.trim();
    const url = fileUrl + path`/${channel}`;
    // Only what was changed here is written, on top of the file as it is now.
    const { revision, instances } = await request('GET', fileUrl);
    const stored = Object.hasOwn(instances, channel) && instances[channel];
    if (!instance && created !== channel && (stored || await isTaken(channel))) throw new Error(`There is a channel named ${channel} already. Choose another name.`);
    if (instance && !stored) throw new Error(`${channel} was removed meanwhile. Add it again.`);
    const config = instance ? stored.config : { type: platform.value };
    const secrets = {};
    for (const { apply } of controls) apply(config, secrets);
    const saved = await request('PUT', url, { expectedRevision: revision, config, secrets });
    created = channel;
    if (startup.checked !== saved.instance.startsWithServe) {
      await request('PUT', `${url}/startup`, { expectedRevision: saved.snapshot.revision, enabled: startup.checked });
    }
  }

  drawFields();
  const content = [
    !instance && h('div.pair', null,
      h('label.field', null, h('span', null, 'Name'), name),
      h('label.field', null, h('span', null, 'Platform'), platform)),
    fields,
    h('label.option', null, startup, h('span', null, 'Start with the daemon')),
  ];
  const saved = await dialog({ title: instance ? `Edit ${instance.name}` : 'Add a channel', content, verb: 'Save', submit });
  return saved && `${name.value.trim()} is saved.`;
}

/** A new entry would replace one of that name in an earlier file, or make its owner unclear. */
async function isTaken(name) {
  return (await request('GET', '/daemon/channels')).channels.some((channel) => channel.name === name);
}
