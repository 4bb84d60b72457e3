// The record of who asked for what, and who decided, across all workspaces.

import { path, request } from '../lib/api.js';
import { h, paint } from '../lib/dom.js';
import { clock, person } from '../lib/format.js';
import { action, badge, empty, facts, notice, page, row } from '../lib/ui.js';

const PAGE = 100;
const TYPING_MS = 200;

const kinds = {
  permission: 'Request', question: 'Question', plan: 'Plan', tool: 'Ran unasked', changes: 'Changes', command: 'Chat command', pairing: 'Pairing',
};
const decisions = {
  allow: ['connected', 'allowed'], 'allow-edits': ['connected', 'allowed all edits'], deny: ['failed', 'denied'],
  answer: ['connected', 'answered'], skip: ['', 'skipped'], revoke: ['failed', 'revoked'],
};
const causes = {
  policy: 'by the approval mode', timeout: 'nobody answered in time', turn_end: 'its turn ended first', withdrawn: 'the agent withdrew it',
};

export function auditView(element, { fleet, signal }) {
  const results = h('div.results');
  const options = (all, pairs) => [['', all], ...pairs].map(([value, label]) => h('option', { value }, label));
  const filters = h('form.filters.field', { onsubmit: (event) => event.preventDefault(), oninput },
    h('input', { type: 'search', name: 'search', 'aria-label': 'Search', placeholder: 'Search commands and files' }),
    h('select', { name: 'kind', 'aria-label': 'Kind' }, options('Every kind', Object.entries(kinds))),
    h('select', { name: 'channel', 'aria-label': 'Channel' }, options('Every channel', fleet.configured.map(({ name }) => [name, name]))));
  let reading = new AbortController();
  let pause;

  function oninput() {
    clearTimeout(pause);
    pause = setTimeout(() => read(), TYPING_MS);
  }

  /** Each of sources is { id, entries, more }: what has been read of one workspace. */
  async function read(sources = fleet.workspaces.filter(({ trusted }) => trusted).map(({ id }) => ({ id, entries: [], more: true }))) {
    reading.abort();
    reading = new AbortController();
    const stop = AbortSignal.any([signal, reading.signal]);
    const chosen = [...new FormData(filters)].filter(([, value]) => value);
    const next = await Promise.all(sources.map((source) => (source.more ? readOn(source, chosen, stop) : source)));
    if (stop.aborted) return;
    // Entries older than what a workspace has yet to give would leave a gap.
    const floor = Math.max(0, ...next.filter(({ more }) => more).map(({ entries }) => Date.parse(entries.at(-1).at)));
    const entries = next.flatMap((source) => source.entries).filter(({ at }) => Date.parse(at) >= floor).sort((a, b) => Date.parse(b.at) - Date.parse(a.at));
    const errors = next.filter(({ error }) => error).map(({ error }) => notice('bad', error));
    paint(results, errors,
      entries.length > 0 && h('ul.card', null, entries.map(entryRow)),
      !entries.length && !errors.length && empty('audit', chosen.length ? 'Nothing matches' : 'Nothing is recorded yet', 'Requests, decisions, commands and changed files show here.'),
      floor > 0 && h('div.actions', null, action('Show older', () => read(next))));
  }

  element.append(page('Audit', 'Who asked for what, who decided, and what changed.', action('Refresh', () => read(), { glyph: 'reload' }), filters, results));
  read();
}

async function readOn({ id, entries }, chosen, signal) {
  const query = new URLSearchParams([...chosen, ['limit', PAGE], ...(entries.length ? [['before', entries.at(-1).id]] : [])]);
  try {
    const older = (await request('GET', `${path`/workspaces/${id}/channel/audit`}?${query}`, undefined, signal)).entries;
    return { id, entries: [...entries, ...older], more: older.length === PAGE };
  } catch (error) {
    return { id, entries, error: error.message };
  }
}

/** Who gave a grant did not see the requests that it allows. */
function howDecided({ by, deciderId, deciderName, grant }) {
  const decider = deciderId && person(deciderName, deciderId);
  if (by === 'grant') return `by the grant ${grant}, from ${decider || 'allowCommands'}`;
  return decider ? `decided by ${decider}` : causes[by];
}

function entryRow(entry) {
  const { id, at, channelName, senderId, senderName, kind, what, decision } = entry;
  return row(`${channelName} ${id}`, [kinds[kind] ?? kind, decision && badge(...(decisions[decision] ?? ['', decision]))],
    [what && h('pre.what', { tabindex: 0 }, what), facts(senderId && person(senderName, senderId), channelName, howDecided(entry))],
    h('time.facts', { datetime: at }, clock(at)));
}
