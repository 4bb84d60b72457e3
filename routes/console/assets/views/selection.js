// The dialog that chooses which channels run.

import { request } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { folderName } from '../lib/format.js';
import { dialog } from '../lib/ui.js';

export async function chooseSelection(fleet) {
  await fleet.refresh();
  const { selection } = fleet.state;
  const running = fleet.channels.map(({ name }) => name);
  const channels = Map.groupBy(fleet.configured.filter((channel) => channel.workspaceId), (channel) => channel.name);

  const mode = (value) => h('input', { type: 'radio', name: 'mode', value, checked: value === (selection?.mode ?? 'names') });
  const [all, named, none] = ['all', 'names', 'none'].map(mode);
  const oninput = () => (named.checked = true);
  const boxes = [...channels.keys()].map((name) => h('input', { type: 'checkbox', value: name, checked: running.includes(name), oninput }));

  function submit() {
    if (none.checked) return request('DELETE', '/workspace/channel');
    // Those that run keep their order, so that an unchanged worker stays as it is.
    const ticked = boxes.filter((box) => box.checked).map((box) => box.value);
    const names = [...new Set([...running.filter((name) => ticked.includes(name)), ...ticked])];
    if (named.checked && !names.length) throw new Error('Tick a channel, or choose “None”.');
    return request('PUT', '/workspace/channel', { selection: all.checked ? { mode: 'all' } : { mode: 'names', names } });
  }

  const content = [
    h('p.facts', null, 'The choice lasts until the daemon stops. A channel that is left out stops, which cancels its turns. If a worker cannot start, the last selection comes back.'),
    option(all, 'All', 'every channel of the primary workspace'),
    option(named, 'These channels'),
    h('div.indented', null, boxes.map((box) => option(box, box.value, summary(channels.get(box.value))))),
    option(none, 'None', 'stops every worker and cancels its turns'),
  ];
  return (await dialog({ title: 'Select channels', content, verb: 'Apply', submit })) && 'The selection is applied.';
}

/** Tells of a name, which several workspaces may have. */
function summary(owners) {
  const folders = owners.map((channel) => folderName(channel.workspaceCwd)).join(', ');
  return [owners[0].type, folders, owners.every((channel) => channel.error) && 'has a fault; see Channels'].filter(Boolean).join(' · ');
}

function option(input, label, note) {
  return h('label.option', null, input, h('span', null, label), note && h('small', null, note));
}
