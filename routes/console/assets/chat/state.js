// A web chat as its channel has it. Nothing here changes by a click.

import { follow } from '../lib/stream.js';

/** Fires "change" each time that the stream has caught up, or is lost. */
export class Chat extends EventTarget {
  /** By ID, oldest first. An edit replaces the object. */
  messages = new Map();
  /** The last "work" event: { tasks, named, commands, running }. */
  work = {};
  /** The last "live" event; null until the first. */
  live = null;
  connected = false;

  constructor({ url, limits, sender, signal }) {
    super();
    const set = (fields) => Object.assign(this, fields).dispatchEvent(new Event('change'));
    follow(`${url}/events`, signal, {
      message: (message) => {
        this.messages.set(message.id, message);
        if (this.messages.size > limits.messages) this.messages.delete(this.messages.keys().next().value);
        sender.forget(message.id);
      },
      edit: (message) => this.messages.has(message.id) && this.messages.set(message.id, message),
      reset: () => this.messages.clear(),
      work: (work) => Object.assign(this, { work }),
      live: (live) => set({ live, connected: true }),
      lost: () => set({ connected: false }),
    });
  }

  get running() {
    return this.work.running ?? [];
  }

  /** The IDs of the requests that wait for an answer. */
  get waiting() {
    return this.running.flatMap((turn) => turn.waiting ?? []);
  }

  get tasks() {
    return this.work.tasks?.length ? this.work.tasks : [{ name: '', selected: true }];
  }

  /** The task that the next message goes to. */
  get selected() {
    return this.tasks.find((task) => task.selected) ?? this.tasks[0];
  }

  /** The task of the first known one of these messages. What nobody here began shows in any. */
  taskOf(ids = []) {
    const message = ids.map((id) => this.messages.get(id)).find(Boolean);
    return message ? (message.task ?? '') : this.selected.name;
  }

  /** Splits the messages into transcripts, newest first: { task, session, current, messages }. */
  threads() {
    const threads = new Map();
    const thread = (task, session, current) => {
      const key = JSON.stringify([task, session]);
      return threads.get(key) ?? threads.set(key, { key, task, session, current, messages: [] }).get(key);
    };
    const next = new Map(this.tasks.map(({ name, session = '' }) => [name, thread(name, session, true)]));
    const runsIn = new Map(this.running.flatMap((turn) => (turn.messages ?? []).map((id) => [id, turn.session])));
    for (const message of [...this.messages.values()].reverse()) {
      const root = this.#root(message);
      const task = root.task ?? '';
      const session = runsIn.get(root.id) || root.session;
      // Until a task has a session, its messages belong to the one that comes next.
      const home = session || !next.has(task) ? thread(task, session ?? '', false) : next.get(task);
      if (message === root) next.set(task, home);
      home.messages.unshift(message);
    }
    return [...threads.values()];
  }

  /** The message that began an exchange of answers and presses. */
  #root(message) {
    let root = message;
    for (let steps = this.messages.size; steps > 0 && this.messages.has(root.replyTo ?? root.under); steps--) {
      root = this.messages.get(root.replyTo ?? root.under);
    }
    return root;
  }
}
