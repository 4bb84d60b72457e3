// The list of a chat's tasks and earlier sessions.

import { h } from '../lib/dom.js';
import { clock } from '../lib/format.js';
import { action, badge, dialog } from '../lib/ui.js';
import { asks } from './choices.js';

/** A press that is under no message. Its answer shows in the task that is selected after it. */
const LIST = 'list';

export function taskName(name) {
  return name || 'default';
}

export function selectTask(sender, name) {
  return sender.press(`/session use ${taskName(name)}`, LIST);
}

export async function resume(chat, sender, { task, session }) {
  if (task !== chat.selected.name) await selectTask(sender, task);
  if (session) await sender.press(`/resume ${session}`, LIST);
}

/** onOpen(thread) is called for the one that the reader picks. unread has the tasks with news. */
export function threadList({ chat, sender, threads, shown, unread, onOpen }) {
  const entry = (thread, title, note) => h('li', { 'data-key': thread.current ? thread.task : thread.key },
    h('button.thread', { type: 'button', 'aria-current': thread === shown && 'true', onclick: () => onOpen(thread) },
      h('span', { dir: 'auto' }, title), stateOf(chat, thread, unread), note && h('small', { dir: 'auto' }, note)));
  const earlier = threads.filter((thread) => !thread.current && firstWords(thread));
  const working = chat.running.some((turn) => chat.taskOf(turn.messages) === chat.selected.name);
  return [
    h('h2', null, 'Tasks'),
    h('ul', null, threads.filter((thread) => thread.current).map((thread) => entry(thread, taskName(thread.task), firstWords(thread)))),
    h('div.actions', null,
      chat.work.named && action('New task', () => newTask(sender), { kind: 'quiet', glyph: 'plus' }),
      chat.selected.session && !working && action('New session', () => sender.press('/clear', LIST), { kind: 'quiet', glyph: 'reload' })),
    chat.live && !chat.work.named && h('p.facts', null, 'For several tasks side by side, turn on this channel’s ', h('code', null, 'multiSession'), '.'),
    earlier.length > 0 && [
      h('h2', null, 'Earlier sessions'),
      h('ul.earlier', null, earlier.map((thread) =>
        entry(thread, firstWords(thread), [thread.task, clock(thread.messages.at(-1).at)].filter(Boolean).join(' · ')))),
    ],
  ];
}

export function waitsForYou(chat, thread) {
  const { waiting } = chat;
  return waiting.length > 0 && thread.messages.some((message) => asks(message, waiting));
}

function stateOf(chat, thread, unread) {
  if (waitsForYou(chat, thread)) return badge('asking', 'waits for you');
  if (!thread.current) return null;
  if (chat.running.some((turn) => chat.taskOf(turn.messages) === thread.task)) return badge('running', 'working');
  return unread.includes(thread.task) && badge('asking', 'unread');
}

function firstWords({ messages }) {
  const own = messages.filter((message) => message.own && !message.under);
  const first = own.find((message) => !message.text?.startsWith('/')) ?? own[0];
  if (!first) return messages.some((message) => !message.own && !message.replyTo) ? 'Messages from the agent' : undefined;
  return first.text?.slice(0, 100) || first.files[0].name;
}

async function newTask(sender) {
  const name = h('input', { name: 'task', required: true, pattern: '[\\w\\-]{1,32}', spellcheck: 'false', autocapitalize: 'off' });
  const worktree = h('input', { type: 'checkbox' });
  await dialog({
    title: 'New task', verb: 'Start',
    content: [
      h('label.field', null, h('span', null, 'Name'), name, h('small', null, 'Up to 32 letters, digits, “-” or “_”.')),
      h('label.option', null, worktree, h('span', null, 'Work in a Git worktree of its own')),
    ],
    submit: () => sender.press(`/session new ${name.value}${worktree.checked ? ' --worktree' : ''}`, LIST),
  });
}
