// Follows Server-Sent Events. EventSource would not do: it gives up for good on a
// 503, which a worker's reload can cause, and never notices a silent link.

import { backOff, call } from './api.js';

/** Three of the server's heartbeats. */
const SILENCE_MS = 45_000;

/**
 * Calls on[type](data) for each event until signal aborts, and on.lost(error)
 * whenever the connection fails. It resumes after the last event that had an ID.
 */
export async function follow(url, signal, on) {
  let lastId = '';
  let failures = 0;
  while (await visible(signal)) {
    const attempt = new AbortController();
    const cut = () => attempt.abort();
    // A browser has six connections to a host, so hidden tabs give theirs up.
    document.addEventListener('visibilitychange', cut, { signal: attempt.signal });
    signal.addEventListener('abort', cut, { signal: attempt.signal });
    let failure;
    try {
      for await (const event of events(url, lastId, attempt)) {
        lastId = event.id ?? lastId;
        failures = 0;
        if (event.data) on[event.event]?.(JSON.parse(event.data));
      }
    } catch (error) {
      failure = error;
    }
    cut();
    // One quick attempt comes first, so that a reload shows no warning.
    if (failures > 1 && !signal.aborted) on.lost(failure);
    await backOff(failures++);
  }
}

async function visible(signal) {
  if (document.hidden) {
    await new Promise((wake) => document.addEventListener('visibilitychange', wake, { once: true, signal }));
  }
  return !signal.aborted;
}

async function* events(url, lastId, attempt) {
  const watch = () => setTimeout(() => attempt.abort(), SILENCE_MS);
  let watchdog = watch();
  try {
    const headers = { Accept: 'text/event-stream', ...(lastId && { 'Last-Event-ID': lastId }) };
    const response = await call(url, { headers, signal: attempt.signal });
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let unfinished = '';
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      clearTimeout(watchdog);
      watchdog = watch();
      const frames = (unfinished + chunk.value).split('\n\n');
      unfinished = frames.pop();
      yield* frames.map(fields).filter((frame) => frame.event);
    }
  } finally {
    clearTimeout(watchdog);
  }
}

function fields(frame) {
  return Object.fromEntries(frame.split('\n').map((line) => /^([^:]*):? ?(.*)$/s.exec(line).slice(1)));
}
