// What the agent does in a turn: its todo list, and its tool calls, folded with their output.

import { h } from '../lib/dom.js';
import { count } from '../lib/format.js';
import { icon } from '../lib/icons.js';

const marks = {
  completed: { glyph: 'check', word: 'done' },
  failed: { glyph: 'close', word: 'failed' },
  in_progress: { glyph: 'next', word: 'under way' },
  pending: { glyph: 'circle', word: 'not done' },
};

export function activityElement({ turn, todos = [], steps = [], earlier = 0, notice, ended }) {
  if (!todos.length && !steps.length && !notice) return null;
  const failed = steps.filter((step) => step.status === 'failed').length;
  const summary = [count(earlier + steps.length, 'step'), failed && `${failed} failed`, !ended && steps.at(-1)?.title];
  return h('section.activity', { 'data-key': turn, 'aria-label': 'What the agent did' },
    todos.length > 0 && h('ul.todos', null, todos.map(({ text, status }) => h('li', { 'data-status': status }, mark(status), h('span', null, text)))),
    steps.length > 0 && h('details.steps', null,
      h('summary', null, summary.filter(Boolean).join(' · ')),
      earlier > 0 && h('p.facts', null, `The first ${earlier} are not kept.`),
      h('ul', null, steps.map(stepElement))),
    notice && h('p.facts', { role: 'status' }, notice));
}

function stepElement({ toolCallId, title, kind, status, output }) {
  const line = [mark(status), h('code', null, title || kind || 'a tool')];
  return h('li', { 'data-key': toolCallId, 'data-status': status },
    output ? h('details', null, h('summary.step', null, line, h('small', null, 'output')), h('pre', { tabindex: 0 }, output)) : h('div.step', null, line));
}

function mark(status) {
  const { glyph, word } = Object.hasOwn(marks, status) ? marks[status] : marks.pending;
  return h('span.mark', { role: 'img', 'aria-label': word }, icon(glyph));
}
