// Posts messages in order, and repeats each under its ID until the channel has stored
// it. The queue is in localStorage, so any tab finishes it, and each message runs once.

import { backOff, request } from '../lib/api.js';

const ATTEMPT_MS = 30_000;
const PRESS_ATTEMPTS = 5;

/** After this long, a message is no longer what its writer expects to run. */
const STALE_MS = 3_600_000;

/** Whether the channel would refuse the same request again. */
export function isFinal(error) {
  return [400, 410, 411, 413].includes(error.status);
}

/** Fires "change" whenever pending has changed. */
export class Sender extends EventTarget {
  #url;
  #prefix;
  #reachable;
  #signal;
  #sending = false;
  /** By ID: the posts that are stored, until the transcript brings them. */
  #accepted = new Map();

  constructor(url, reachable, signal) {
    super();
    this.#url = url;
    this.#prefix = `${url}/pending/`;
    this.#reachable = reachable;
    this.#signal = signal;
    addEventListener('storage', ({ key }) => key?.startsWith(this.#prefix) && this.#changed(), { signal });
    this.#drain();
  }

  /** Each is { post, at, error, refused, tried }. One that was tried may have arrived. */
  get pending() {
    return [...this.#accepted.values(), ...this.#stored()];
  }

  /** Queues { text, files }. */
  send(content) {
    this.#store({ post: { id: newId(), ...content }, at: Math.max(Date.now(), (this.pending.at(-1)?.at ?? 0) + 1) });
  }

  /** Runs a button's command now or not at all: a late press could mean something else. */
  async press(text, under) {
    const post = { id: newId(), text, under };
    for (let failures = 1; ; failures++) {
      try {
        return await this.#post(post);
      } catch (error) {
        if (isFinal(error) || failures === PRESS_ATTEMPTS) throw error;
        await backOff(failures);
      }
    }
  }

  /** Forgets a post: it has reached the transcript, or was taken back. */
  forget(id) {
    if (!this.#accepted.delete(id) && !this.#has(id)) return;
    localStorage.removeItem(this.#prefix + id);
    this.#changed();
  }

  #post(post) {
    return request('POST', `${this.#url}/messages`, post, AbortSignal.timeout(ATTEMPT_MS));
  }

  async #drain() {
    if (this.#sending) return;
    this.#sending = true;
    const next = () => this.#stored().find((item) => !item.refused);
    for (let item = next(), failures = 0; item && !this.#signal.aborted; item = next()) {
      failures = (await this.#attempt(item)) ? 0 : failures + 1;
      if (failures) await backOff(Math.min(failures, 3));
    }
    this.#sending = false;
  }

  /** Resolves to whether the post needs no further attempt. */
  async #attempt(item) {
    const { id } = item.post;
    // The transcript, or another tab, may have settled it meanwhile.
    const update = (fields) => this.#has(id) && this.#store(Object.assign(item, fields));
    if (Date.now() - item.at > STALE_MS) {
      update({ refused: true, error: 'it waited for over an hour, so it is no longer tried' });
      return true;
    }
    if (!this.#reachable()) {
      update({ error: 'the chat is not connected' });
      return false;
    }
    update({ tried: true });
    try {
      await this.#post(item.post);
    } catch (error) {
      update({ refused: isFinal(error), error: error.message });
      return isFinal(error);
    }
    if (this.#has(id)) this.#accepted.set(id, { ...item, error: undefined });
    localStorage.removeItem(this.#prefix + id);
    this.#changed();
    return true;
  }

  #has(id) {
    return localStorage.getItem(this.#prefix + id) !== null;
  }

  #stored() {
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(this.#prefix));
    return keys.map((key) => JSON.parse(localStorage.getItem(key))).filter(Boolean).sort((a, b) => a.at - b.at);
  }

  #store(item) {
    localStorage.setItem(this.#prefix + item.post.id, JSON.stringify(item));
    this.#changed();
  }

  #changed() {
    this.dispatchEvent(new Event('change'));
    this.#drain();
  }
}

/** crypto.randomUUID is missing on a plain-HTTP address other than localhost. */
function newId() {
  return crypto.getRandomValues(new BigUint64Array(2)).join('-');
}
