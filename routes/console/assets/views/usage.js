// Turns, tokens and reported cost, by day, person and channel.

import { path, request } from '../lib/api.js';
import { h, paint } from '../lib/dom.js';
import { compact, count, person } from '../lib/format.js';
import { empty, notice, page } from '../lib/ui.js';

const DAY_MS = 86_400_000;

export function usageView(element, { fleet, signal }) {
  const results = h('div.results');
  const period = h('select', { name: 'days', 'aria-label': 'Period', onchange: read },
    [7, 30, 90].map((days) => h('option', { value: days, selected: days === 30 }, `Last ${days} days`)));

  async function read() {
    const days = period.value;
    const answers = await Promise.allSettled(fleet.workspaces.filter(({ trusted }) => trusted).map(({ id }) =>
      request('GET', path`/workspaces/${id}/channel/usage?days=${days}`, undefined, signal)));
    if (days !== period.value) return;
    const rows = answers.flatMap(({ value }) => value?.rows ?? []);
    const errors = answers.filter(({ reason }) => reason).map(({ reason }) => notice('bad', reason.message));
    paint(results, errors,
      rows.length > 0 ? report(rows, Number(days)) : !errors.length && empty('usage', 'No turn in this period', 'Each turn counts here, with the tokens and cost that its agent reports.'));
  }

  element.append(page('Usage', 'Tokens and cost are what the agents report, and some report none.', h('div.field', null, period), results));
  read();
}

function report(rows, days) {
  const all = total(rows);
  const figure = (label, value) => h('div.figure', null, h('span', null, label), h('strong', null, value));
  return [
    h('div.figures', null, figure('Turns', compact(all.turns)), figure('Tokens in', compact(all.input)), figure('Tokens out', compact(all.output)), figure('Cost', all.cost)),
    chart(rows, days, all.tokens ? 'tokens' : 'turns'),
    table('Person', Map.groupBy(rows, (r) => JSON.stringify([r.channelName, r.senderId])), ([r]) => `${person(r.senderName, r.senderId)} · ${r.channelName}`),
    table('Channel', Map.groupBy(rows, (r) => r.channelName), ([r]) => r.channelName),
  ];
}

function total(rows) {
  const sum = (some, key) => some.reduce((n, row) => n + (row[key] ?? 0), 0);
  const [turns, input, output] = ['turns', 'inputTokens', 'outputTokens'].map((key) => sum(rows, key));
  // Different currencies are never added up.
  const costs = [...Map.groupBy(rows.filter(({ cost }) => cost), ({ currency }) => currency)].map(([currency, some]) => `${sum(some, 'cost').toFixed(2)} ${currency}`);
  return { turns, input, output, tokens: input + output, cost: costs.join(' + ') || '–' };
}

/** A bar for each day, as high as its measure: "tokens" or "turns". */
function chart(rows, days, measure) {
  const byDay = Map.groupBy(rows, ({ day }) => day);
  // The daemon's days may be ahead of the browser's, or behind.
  const known = [...byDay.keys()].map(Date.parse);
  const today = Date.now() - (Date.now() % DAY_MS);
  const last = Math.min(Math.max(today, ...known), Math.min(...known) + (days - 1) * DAY_MS);
  const bars = Array.from({ length: days }, (_, i) => new Date(last - (days - 1 - i) * DAY_MS).toISOString().slice(0, 10))
    .map((day) => ({ day, ...total(byDay.get(day) ?? []) }));
  const top = Math.max(1, ...bars.map((bar) => bar[measure]));
  return h('section.card.chart', null,
    h('header', null, h('h2', null, `${measure === 'tokens' ? 'Tokens' : 'Turns'} by day`), h('span.facts', null, `at most ${compact(top)}`)),
    h('svg', { viewBox: `0 0 ${days} 100`, preserveAspectRatio: 'none', role: 'group' }, bars.map((bar, i) => {
      const height = Math.max(1, (100 * bar[measure]) / top);
      return h(bar.turns ? 'rect.used' : 'rect', { x: i + 0.15, y: 100 - height, width: 0.7, height, role: 'img' },
        h('title', null, `${bar.day}: ${count(bar.turns, 'turn')}, ${compact(bar.tokens)} tokens`));
    })),
    h('footer.facts', null, h('span', null, bars[0].day), h('span', null, bars.at(-1).day)));
}

function table(heading, groups, nameOf) {
  const lines = [...groups.values()].map((rows) => ({ name: nameOf(rows), ...total(rows) })).sort((a, b) => b.tokens - a.tokens || b.turns - a.turns);
  return h('div.card.table.totals', { tabindex: 0 }, h('table', null,
    h('tr', null, [heading, 'Turns', 'Tokens', 'Cost'].map((label) => h('th', null, label))),
    lines.map(({ name, turns, tokens, cost }) => h('tr', null, [name, turns, compact(tokens), cost].map((cell) => h('td', null, cell))))));
}
