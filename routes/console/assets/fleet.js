// What the console knows of the daemon, kept current for all views.

import { request } from './lib/api.js';
import { follow } from './lib/stream.js';
import { Stores } from './stores.js';

/** How often to ask for what the state stream does not carry. */
const SURVEY_MS = 3000;

/** Fires "change" whenever a field has changed. */
export class Fleet extends EventTarget {
  /** The last event of the state stream. */
  state = null;
  online = true;
  /** False until the first survey. The stores may come later. */
  ready = false;
  issues = [];
  turns = [];
  /** The channels of all settings files, selected or not. */
  configured = [];
  warnings = [];
  stores = new Stores();

  #survey = serial(() => this.#ask());
  // All that a hidden tab needs, to call its reader back.
  #askForTurns = serial(async () => this.#set(await request('GET', '/daemon/turns')));
  // Apart from the survey, since a store may have to wait for a change of the fleet.
  #readStores = serial(() => this.stores.read(this).then(() => this.#set({})));

  constructor({ workspaces, version }) {
    super();
    this.workspaces = workspaces;
    this.version = version;
  }

  /** Every selected channel, with its worker. */
  get channels() {
    return (this.state?.workers ?? []).flatMap((worker) =>
      (worker.requestedChannels ?? []).map((name) => {
        const adapter = worker.state === 'running' && worker.adapters?.find((a) => a.name === name);
        return { name, state: worker.state === 'running' ? 'starting' : worker.state, ...adapter, worker };
      }));
  }

  /** The selected web channels. */
  get chats() {
    return this.configured.filter((channel) => channel.type === 'web' && this.runs(channel.workspaceId, channel.name));
  }

  /** The turns that wait for an answer which this page can give. */
  get waitingTurns() {
    return this.turns.filter((turn) => turn.awaitsPermission && this.chats.some(({ name }) => name === turn.channelName));
  }

  /** Whether a workspace's channel is selected. */
  runs(workspaceId, name) {
    return this.state.workers.some((worker) => worker.workspaceId === workspaceId && worker.requestedChannels?.includes(name));
  }

  /** The replies that will not go out by themselves. */
  get heldReplies() {
    return this.stores.replies.filter((reply) => reply.state !== 'waiting' || !this.runs(reply.workspaceId, reply.channelName));
  }

  total(queue) {
    return this.channels.reduce((sum, channel) => sum + (channel.queue?.[queue] ?? 0), 0);
  }

  /** Calls listener now, and after each change until signal aborts. */
  watch(signal, listener) {
    this.addEventListener('change', listener, { signal });
    listener();
  }

  follow(signal) {
    follow('/daemon/events/state', signal, {
      state: (state) => {
        this.#set({ state, online: true });
        this.refresh();
      },
      lost: () => this.#set({ online: false }),
    });
    const timer = setInterval(() => this.state && this.online && (document.hidden ? this.#askForTurns() : this.refresh()), SURVEY_MS);
    signal.addEventListener('abort', () => clearInterval(timer));
  }

  /** Resolves after a survey that began after the call. */
  async refresh() {
    await this.#survey();
    this.#readStores();
  }

  /** Also reads the stores that have no worker: that of one workspace, or all. */
  reread(workspaceId) {
    this.stores.expire(workspaceId);
    return this.#readStores();
  }

  async #ask() {
    const [{ issues }, { turns }, { workspaces }, { channels, warnings }] = await Promise.all(
      ['/daemon/status', '/daemon/turns', '/capabilities', '/daemon/channels'].map((url) => request('GET', url)));
    this.#set({ issues, turns, workspaces, configured: channels, warnings, ready: true });
  }

  #set(fields) {
    Object.assign(this, fields);
    this.dispatchEvent(new Event('change'));
  }
}

/** Returns a function that resolves after a run of task that began after the call. Runs never overlap. */
function serial(task) {
  let last = Promise.resolve();
  let due = false;
  return () => {
    if (!due) {
      due = true;
      // On a failure the last values stay, and the state stream reports the outage.
      last = last.then(() => {
        due = false;
        return task();
      }).catch(() => {});
    }
    return last;
  };
}
