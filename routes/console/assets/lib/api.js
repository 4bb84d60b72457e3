// Calls the daemon's HTTP API. The session is kept in localStorage, which belongs to
// this origin alone: a cookie would go to every other server on the host.

const SESSION_KEY = 'session';
const session = new EventTarget();

/** A refusal. Its status is 0 if the daemon could not be reached. */
class ApiError extends Error {
  constructor(status, body = {}) {
    const summary = [body.error ?? `the daemon answered ${status}`, body.hint].filter(Boolean).join(': ');
    const failures = (body.startupFailures ?? []).filter((failure) => !summary.includes(failure.message)).map((failure) => `${failure.channel}: ${failure.message}`);
    super([summary, ...failures, body.rollbackError].filter(Boolean).join('\n'));
    this.status = status;
    this.code = body.code;
  }
}

/** Trades { code } or { token } for a session. */
export async function logIn(proof) {
  localStorage.setItem(SESSION_KEY, (await request('POST', '/auth/login', proof)).session);
}

export async function logOut() {
  await request('POST', '/auth/logout').catch((error) => {
    throw new Error(`You are still logged in: ${error.message}.`);
  });
  localStorage.removeItem(SESSION_KEY);
  sessionStorage.clear();
}

export function onLoggedOut(signal, listener) {
  session.addEventListener('ended', listener, { signal });
}

/** A template tag that escapes each value as one segment of a path. */
export function path(fixed, ...values) {
  return String.raw({ raw: fixed }, ...values.map(encodeURIComponent));
}

/** Like fetch, but throws an ApiError for anything except success. */
export async function call(url, options) {
  const sent = localStorage.getItem(SESSION_KEY);
  const headers = { ...options?.headers, ...(sent && { Authorization: `Bearer ${sent}` }) };
  const response = await fetch(url, { cache: 'no-store', ...options, headers }).catch(() => {
    throw new ApiError(0, { error: 'the daemon cannot be reached; check that it is running' });
  });
  if (response.ok) return response;
  // The refusal of a session that a new login has replaced is no news.
  if (response.status === 401 && sent === localStorage.getItem(SESSION_KEY)) session.dispatchEvent(new Event('ended'));
  throw new ApiError(response.status, await response.json().catch(() => ({})));
}

export async function request(method, url, body, signal) {
  const content = body && { body: JSON.stringify(body), headers: { 'Content-Type': 'application/json' } };
  const text = await (await call(url, { method, signal, ...content })).text();
  return text ? parse(text) : undefined;
}

/** Parses JSON, and keeps as strings the long IDs that a number would round. */
export function parse(json) {
  const tokens = /"(?:[^"\\]|\\.)*"|[-\d][-+.\deE]*/g;
  return JSON.parse(json.replace(tokens, (token) => (/^-?\d{16,}$/.test(token) ? `"${token}"` : token)));
}

/** Waits before another attempt: briefly at first, because a reload is brief. */
export function backOff(failures) {
  return new Promise((wake) => setTimeout(wake, Math.min(100 * 2 ** failures, 3000)));
}
