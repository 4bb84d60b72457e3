// The dialog that chooses which channels run.

import { request } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { folderName } from '../lib/format.js';
import { dialog } from '../lib/ui.js';
import { readChannels } from './channels.js';

export async function chooseSelection(fleet) {
  const { selection } = fleet.state;
  const running = fleet.channels.map(({ name }) => name);
  const folders = new Map(fleet.channels.map(({ name, worker }) => [name, worker.workspaceCwd]));
  for (const { workspace, instances } of await readChannels(fleet)) {
    for (const name of Object.keys(instances ?? {})) folders.set(name, folders.get(name) ?? workspace.cwd);
  }

  const mode = (value) => h('input', { type: 'radio', name: 'mode', value, checked: value === (selection?.mode ?? 'names') });
  const [all, named, none] = ['all', 'names', 'none'].map(mode);
  const oninput = () => (named.checked = true);
  const boxes = [...folders.keys()].map((name) => h('input', { type: 'checkbox', value: name, checked: running.includes(name), oninput }));
  const others = h('input', { name: 'others', oninput, spellcheck: 'false', autocapitalize: 'off' });

  function submit() {
    if (none.checked) return request('DELETE', '/workspace/channel');
    const ticked = boxes.filter((box) => box.checked).map((box) => box.value);
    const names = [...ticked, ...others.value.split(',').map((name) => name.trim()).filter(Boolean)];
    if (named.checked && !names.length) throw new Error('Tick a channel, or choose “None”.');
    return request('PUT', '/workspace/channel', { selection: all.checked ? { mode: 'all' } : { mode: 'names', names } });
  }

  const content = [
    h('p.facts', null, 'The choice lasts until the daemon stops. If a worker cannot start, the last selection comes back.'),
    option(all, 'All', 'every channel of the primary workspace'),
    option(named, 'These channels'),
    h('div.indented', null,
      boxes.map((box) => option(box, box.value, folderName(folders.get(box.value)))),
      h('label.field', null, h('span', null, 'Others'), others, h('small', null, 'Names from your user-level or Qwen Code settings, with commas between.'))),
    option(none, 'None', 'stops every worker and cancels its turns'),
  ];
  return (await dialog({ title: 'Select channels', content, verb: 'Apply', submit })) && 'The selection is applied.';
}

function option(input, label, note) {
  return h('label.option', null, input, h('span', null, label), note && h('small', null, note));
}
