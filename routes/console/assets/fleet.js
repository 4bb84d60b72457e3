// What the console knows of the daemon, kept current for all views.

import { path, request } from './lib/api.js';
import { follow } from './lib/stream.js';

/** How often to ask for what the state stream does not carry. */
const SURVEY_MS = 3000;

/** Fires "change" whenever a field has changed. */
export class Fleet extends EventTarget {
  /** The last event of the state stream. */
  state = null;
  online = true;
  /** False until every field has been read once. */
  ready = false;
  issues = [];
  turns = [];
  /** The running web channels: { name, limits }. */
  chats = [];
  /** The running channels that use pairing: { name, url, requests }. */
  pairings = [];

  #answers = new Map();
  #survey = Promise.resolve();
  #surveyDue = false;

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
        const selected = ({ name }) => state.workers.some((worker) => worker.requestedChannels?.includes(name));
        this.#set({ state, online: true, chats: this.chats.filter(selected) });
        this.refresh();
      },
      lost: () => this.#set({ online: false }),
    });
    const timer = setInterval(() => this.state && this.online && !document.hidden && this.refresh(), SURVEY_MS);
    signal.addEventListener('abort', () => clearInterval(timer));
  }

  /** Resolves after a survey that began after the call. Surveys never overlap. */
  refresh() {
    if (!this.#surveyDue) {
      this.#surveyDue = true;
      // On a failure the last values stay, and the state stream reports the outage.
      this.#survey = this.#survey.then(() => this.#ask()).catch(() => {});
    }
    return this.#survey;
  }

  async #ask() {
    this.#surveyDue = false;
    const channels = this.channels;
    const [{ issues }, { turns }, { workspaces }, chats, pairings] = await Promise.all([
      request('GET', '/daemon/status'),
      request('GET', '/daemon/turns'),
      request('GET', '/capabilities'),
      Promise.all(channels.map((channel) => this.#chat(channel))),
      Promise.all(channels.map((channel) => this.#pairing(channel))),
    ]);
    this.#set({ issues, turns, workspaces, chats: chats.filter(Boolean), pairings: pairings.filter(Boolean), ready: true });
  }

  async #chat(channel) {
    const limits = await this.#optional(channel, path`/chat/${channel.name}/limits`, (error) => error.status === 404);
    return limits && { name: channel.name, limits };
  }

  async #pairing(channel) {
    const url = path`/workspaces/${channel.worker.workspaceId}/channels/${channel.name}`;
    const answer = await this.#optional(channel, `${url}/pairing-requests`, (error) => error.code === 'channel_pairing_not_enabled');
    return answer && { name: channel.name, url, requests: answer.requests };
  }

  /**
   * Reads something that only some channels have. A worker that lacks it is not
   * asked again, and one that is being replaced keeps its last answer.
   */
  async #optional({ worker }, url, lacks) {
    const last = this.#answers.get(url);
    if (worker.state === 'running' && last?.lackedBy !== worker.pid) {
      await request('GET', url).then(
        (value) => this.#answers.set(url, { value }),
        (error) => lacks(error) && this.#answers.set(url, { lackedBy: worker.pid }));
    }
    return this.#answers.get(url)?.value;
  }

  #set(fields) {
    Object.assign(this, fields);
    this.dispatchEvent(new Event('change'));
  }
}
