// What the workspaces' stores hold, also for channels that do not run: undelivered
// replies, and pairing.

import { path, request } from './lib/api.js';

export class Stores {
  /** By workspace ID: { outbox, contacts, pairings }. A part that could not be read has an error. */
  #read = new Map();
  /** By the ID of a workspace with no worker: which pairings were read there. */
  #resting = new Map();

  /** Returns { url, replies, error }; undefined until it is read. */
  outbox(workspaceId) {
    return this.#read.get(workspaceId)?.outbox;
  }

  get replies() {
    return [...this.#read].flatMap(([workspaceId, { outbox }]) => outbox.replies.map((reply) => ({ ...reply, workspaceId })));
  }

  /** Each is { name, workspaceId, url, requests, senderIds, groupIds, names, error }. */
  get pairings() {
    return [...this.#read.values()].flatMap(({ pairings }) => pairings).sort((a, b) => a.name.localeCompare(b.name));
  }

  /** The name under which a channel last saw a user or a group, if any. */
  nameOf(workspaceId, channel, id) {
    const { users = [], groups = [] } = this.#read.get(workspaceId)?.contacts ?? {};
    return [...users, ...groups].find((contact) => contact.channelName === channel && contact.id === id)?.label;
  }

  expire(workspaceId) {
    if (workspaceId) this.#resting.delete(workspaceId);
    else this.#resting.clear();
  }

  /** Reading a store that has no worker starts one, so that is done once and not at each survey. */
  async read({ workspaces, configured, state }) {
    await Promise.all(workspaces.map(async ({ id, trusted }) => {
      if (!trusted) return this.#read.delete(id);
      const names = configured.filter((channel) => channel.pairing && channel.workspaceId === id).map(({ name }) => name);
      if (state.workers.some((worker) => worker.workspaceId === id && worker.state === 'running')) this.#resting.delete(id);
      else if (this.#resting.get(id) === JSON.stringify(names)) return undefined;
      else this.#resting.set(id, JSON.stringify(names));
      return this.#read.set(id, await this.#ask(id, names));
    }));
  }

  async #ask(workspaceId, names) {
    const last = this.#read.get(workspaceId);
    const url = path`/workspaces/${workspaceId}/channel/outbox`;
    const outbox = await gather({ url, replies: [] }, [url], last?.outbox);
    const contacts = await gather({}, outbox.replies.length ? [path`/workspaces/${workspaceId}/channel/observed-contacts`] : [], last?.contacts);
    const pairings = [];
    for (const name of names) {
      const url = path`/workspaces/${workspaceId}/channels/${name}`;
      const blank = { name, workspaceId, url, requests: [], senderIds: [], groupIds: [], names: {} };
      pairings.push(await gather(blank, [`${url}/pairing-requests`, `${url}/pairing-approvals`], last?.pairings.find((p) => p.name === name)));
    }
    return { outbox, contacts, pairings };
  }
}

/** Lays the answers of urls over blank. While the worker or the daemon is away, the last ones stay. */
async function gather(blank, urls, last) {
  try {
    return Object.assign(blank, ...await Promise.all(urls.map((url) => request('GET', url))));
  } catch (error) {
    return last && [0, 503].includes(error.status) ? last : { ...blank, error: error.message };
  }
}
