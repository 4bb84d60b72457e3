// The dialog that adds or edits a channel. Its fields come from the daemon's catalog.

import { path, request } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { dialog } from '../lib/ui.js';
import { addEntry, openEntry } from './entry.js';
import { control } from './fields.js';

/** The shared keys that a new channel most often needs. The rest are folded away. */
const PROMINENT = ['senderPolicy', 'allowedUsers', 'operators', 'approvals', 'approvalMode'];

/** Adds a channel to the file with the routes under fileUrl. Resolves to words for a toast if it was saved. */
export function addChannel(fileUrl, workspaceId) {
  return channelForm(workspaceId, (body, name) => addEntry(fileUrl, name, body));
}

/** The same for a channel that the file has. */
export async function editChannel(fileUrl, { name, workspaceId }) {
  const { instance, save } = await openEntry(fileUrl, name);
  return channelForm(workspaceId, save, instance);
}

/** What a new channel starts from. A web chat has one user, who needs nobody's approval. */
function newConfig(type) {
  return type === 'web' ? { type, multiSession: true } : { type, approvals: 'operators' };
}

async function channelForm(workspaceId, save, instance) {
  const types = await request('GET', path`/workspaces/${workspaceId}/channel-types`);
  if (instance && !types.some(({ type }) => type === instance.config.type)) {
    throw new Error(`There is no form for the type “${instance.config.type}”. Edit ${instance.name} in the settings file.`);
  }
  const name = h('input', { name: 'name', required: true, value: instance?.name, spellcheck: 'false', autocapitalize: 'off' });
  const platform = h('select', { name: 'type', onchange: drawFields },
    types.map(({ type, displayName }) => h('option', { value: type, selected: type === instance?.config.type }, displayName)));
  const startup = h('input', { type: 'checkbox', name: 'startup', checked: instance?.startsWithServe ?? true });
  const fields = h('div.fields');
  const opened = () => instance?.config ?? newConfig(platform.value);
  let controls;

  function drawFields() {
    const type = types[platform.selectedIndex];
    controls = type.fields.map((field) => ({ field, ...control(field, opened()[field.key], instance?.secrets) }));
    const prominent = ({ field }) => !field.shared || PROMINENT.includes(field.key);
    fields.replaceChildren(
      h('p.setup', null, type.setup, type.login && ' Save the channel, then run “channel login” with its name.'),
      ...controls.filter(prominent).map((c) => c.element),
      h('details', null, h('summary', null, 'More settings'), h('div.fields', null, controls.filter((c) => !prominent(c)).map((c) => c.element))));
  }

  /** Each try starts from what the form was opened on, so what it shows is what is saved. */
  function submit() {
    const config = structuredClone(opened());
    const secrets = {};
    for (const { apply } of controls) apply(config, secrets);
    return save({ config, secrets, startsWithServe: startup.checked, verify: true }, name.value.trim());
  }

  drawFields();
  const content = [
    !instance && h('div.pair', null,
      h('label.field', null, h('span', null, 'Name'), name),
      h('label.field', null, h('span', null, 'Platform'), platform)),
    h('label.option', null, startup, h('span', null, 'Start with the daemon')),
    fields,
  ];
  const saved = await dialog({ title: instance ? `Edit ${instance.name}` : 'Add a channel', content, verb: 'Save', submit });
  return saved && `${name.value.trim()} is saved.`;
}
