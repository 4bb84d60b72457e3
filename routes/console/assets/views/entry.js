// A channel's entry in a settings file, as it was when a dialog opened. A change goes
// through if the rest of the file has changed since, and not if this entry has.

import { path, request } from '../lib/api.js';

/** fileUrl has the routes of the file. */
export async function openEntry(fileUrl, name) {
  const url = fileUrl + path`/${name}`;
  let { instance } = await read(fileUrl, name);
  return {
    instance,
    async save(body) {
      const now = await read(fileUrl, name);
      const keys = changedKeys(instance, now.instance);
      if (keys) throw new Error(`Nothing was saved, since someone changed ${keys} of ${name} meanwhile. Cancel, and edit it again.`);
      await request('PUT', url, { expectedRevision: now.revision, ...body });
    },
    async remove() {
      const now = await read(fileUrl, name);
      const keys = changedKeys(instance, now.instance);
      instance = now.instance;
      if (keys) throw new Error(`Someone changed ${keys} of ${name} meanwhile. Press Remove again to remove it all the same.`);
      await request('DELETE', url, { expectedRevision: now.revision });
    },
  };
}

export async function addEntry(fileUrl, name, body) {
  // An address cannot hold these two, so the daemon would never get to refuse them.
  if (name === '.' || name === '..') throw new Error('A channel’s name must not be “.” or “..”.');
  const { revision, instances } = await request('GET', fileUrl);
  // A new entry would replace one of that name in an earlier file, or make its owner unclear.
  const { channels } = await request('GET', '/daemon/channels');
  if (Object.hasOwn(instances, name) || channels.some((channel) => channel.name === name)) {
    throw new Error(`There is a channel named ${name} already. Choose another name.`);
  }
  await request('PUT', fileUrl + path`/${name}`, { expectedRevision: revision, ...body });
}

async function read(fileUrl, name) {
  const { revision, instances } = await request('GET', fileUrl);
  if (!Object.hasOwn(instances, name)) throw new Error(`${name} was removed meanwhile.`);
  return { revision, instance: instances[name] };
}

function changedKeys(...versions) {
  const [before, after] = versions.map(({ config, secrets, startsWithServe }) => ({ ...secrets, ...config, 'the start with the daemon': startsWithServe }));
  return Object.keys({ ...before, ...after }).filter((key) => JSON.stringify(before[key]) !== JSON.stringify(after[key])).join(', ');
}
