// Posts messages in order, and repeats each under its ID until the channel has
// stored it. The queue survives a reload of the page.

import { backOff, request } from '../lib/api.js';

const ATTEMPT_MS = 30_000;

/** Whether the channel would refuse the same request again. */
export function isFinal(error) {
  return [400, 410, 411, 413].includes(error.status);
}

/** Returns a function that gives each chat's one Sender. They go on while another view is open. */
export function senders(signal) {
  const made = new Map();
  return (url) => made.get(url) ?? made.set(url, new Sender(url, signal)).get(url);
}

/** Fires "change" whenever pending has changed. */
class Sender extends EventTarget {
  /** Each is { post, error, refused }. */
  pending;

  #url;
  #signal;
  #sending = false;

  constructor(url, signal) {
    super();
    this.#url = url;
    this.#signal = signal;
    this.pending = JSON.parse(sessionStorage.getItem(`${url}/pending`) ?? '[]');
    this.#drain();
  }

  /** Queues { text, files, under }. */
  send(content) {
    // crypto.randomUUID is missing on a plain-HTTP address other than localhost.
    const id = crypto.getRandomValues(new BigUint64Array(2)).join('-');
    this.pending.push({ post: { id, ...content } });
    this.#changed();
    this.#drain();
  }

  /** Forgets a post: it has reached the transcript, or was taken back. */
  forget(id) {
    if (!this.pending.some(({ post }) => post.id === id)) return;
    this.pending = this.pending.filter(({ post }) => post.id !== id);
    this.#changed();
  }

  async #drain() {
    if (this.#sending) return;
    this.#sending = true;
    // An accepted post stays in view until the transcript brings it.
    const next = () => this.pending.find((item) => !item.refused && !item.accepted);
    for (let item = next(), failures = 0; item && !this.#signal.aborted; item = next()) {
      try {
        await request('POST', `${this.#url}/messages`, item.post, AbortSignal.timeout(ATTEMPT_MS));
        Object.assign(item, { accepted: true, error: undefined });
        failures = 0;
      } catch (error) {
        Object.assign(item, { refused: isFinal(error), error: error.message });
        failures++;
      }
      this.#changed();
      if (failures) await backOff(failures);
    }
    this.#sending = false;
  }

  #changed() {
    if (this.#signal.aborted) return; // The stored queue may have a new owner.
    sessionStorage.setItem(`${this.#url}/pending`, JSON.stringify(this.pending.filter((item) => !item.accepted)));
    this.dispatchEvent(new Event('change'));
  }
}
