// The pieces that the views are made of.

import { h } from './dom.js';
import { folderName } from './format.js';
import { icon } from './icons.js';

const tones = {
  connected: 'good', running: 'good',
  starting: 'warn', exited: 'warn', waiting: 'warn', held: 'warn', asking: 'warn', untrusted: 'warn',
  error: 'bad', failed: 'bad',
};

/** Sets one of the daemon's messages as a sentence, with its `commands` as code. */
export function sentence(text) {
  // A message may as well begin with a channel's name, or a key.
  const capitalized = text.replace(/^(?=(?:an?|channel|invalid|it|no|nothing|only|saved|that|the|there|this) )./, (letter) => letter.toUpperCase());
  return capitalized.split(/`([^`]+)`/).map((part, i) => (i % 2 ? h('code', null, part) : part));
}

export function badge(state, label = state) {
  return h('span.badge', { 'data-tone': tones[state] }, label);
}

export function page(title, lead, actions, ...content) {
  return h('div.page', null,
    h('header.page-head', null, h('div', null, h('h1', null, title), h('p', null, lead)), h('div.actions', null, actions)),
    content);
}

export function empty(iconName, title, text, ...actions) {
  return h('div.empty', null, icon(iconName), h('h2', null, title), h('p', null, text), h('div.actions', null, actions));
}

export function notice(tone, text, ...actions) {
  return h('div.notice', { 'data-tone': tone, role: 'alert' }, icon('alert'), h('p', null, sentence(text)), actions);
}

/** A line of a card: what it is, details below, and then its state and buttons. */
export function row(key, title, details, ...ends) {
  return h('li.row', { 'data-key': key },
    h('div.row-main', null, h('strong', null, title), details),
    h('div.actions', null, ends));
}

export function facts(...parts) {
  return h('p.facts', null, parts.filter(Boolean).join(' · '));
}

/** The beginning of something that a person or an agent wrote. */
export function excerpt(text) {
  return text ? h('p.excerpt', { dir: 'auto' }, text) : null;
}

export function fault(text) {
  return text ? h('p.fault', null, sentence(text)) : null;
}

export function workspaceCard(workspace, ends, ...content) {
  return h('section.card', { 'data-key': workspace.id },
    h('header.card-head', null,
      icon('folder'),
      h('div.row-main', null, h('h2', null, folderName(workspace.cwd)), h('p.facts', null, workspace.cwd)),
      h('div.actions', null, ends)),
    content);
}

/**
 * A button that is busy while run works, and shows its error or its returned words.
 * One that is about a row must be steady, since rows come and go.
 */
export function action(label, run, { kind = 'plain', glyph, about, key = label, steady = Boolean(about) } = {}) {
  const onclick = (event) => busy(event.currentTarget, run).then((done) => done && toast(done), (error) => toast(error.message, 'bad'));
  return h(`button.button.${kind}`, { type: 'button', onclick, 'data-key': key, 'data-steady': steady, 'aria-label': about && `${label} ${about}` },
    glyph && icon(glyph), h('span', null, label));
}

/** Marks a control rather than disabling it, which would drop the keyboard's focus. */
export async function busy(control, run) {
  if (control.hasAttribute('aria-busy')) return undefined;
  control.setAttribute('aria-busy', 'true');
  try {
    return await run();
  } finally {
    control.removeAttribute('aria-busy');
  }
}

/** Shows a few words, and returns their element. An error stays until it is dismissed or replaced. */
export function toast(text, tone = 'good') {
  const note = h('div.toast', { 'data-tone': tone }, icon(tone === 'good' ? 'check' : 'alert'), h('p', null, tone === 'good' ? text : sentence(text)),
    iconButton('close', 'Dismiss', () => note.remove()));
  document.getElementById('toasts').replaceChildren(note);
  if (tone === 'good') setTimeout(() => note.remove(), 4000);
  return note;
}

export function iconButton(name, label, onclick) {
  return h('button.icon-button', { type: 'button', 'aria-label': label, title: label, onclick }, icon(name));
}

/**
 * Opens a form in a modal dialog, and resolves to whether submit went through. If that
 * throws, the dialog shows why and keeps what was typed. Closing the dialog cannot call
 * back a submit that is under way, so its outcome is still told.
 */
export function dialog({ title, content, verb, kind = 'primary', submit }) {
  const problem = h('div.dialog-problem');
  const confirm = h(`button.button.${kind}`, null, verb);
  let submitted = false;
  async function attempt() {
    try {
      await submit();
    } catch (error) {
      if (box.open) problem.replaceChildren(notice('bad', error.message));
      else toast(error.message, 'bad');
      return false;
    }
    box.close();
    return true;
  }
  const onsubmit = (event) => {
    event.preventDefault();
    busy(confirm, () => (submitted = attempt()));
  };
  const box = h('dialog', { 'aria-label': title }, h('form', { onsubmit, autocomplete: 'off' },
    h('h2', null, title),
    h('div.dialog-body', null, content),
    problem,
    h('footer.actions', null, h('button.button', { type: 'button', onclick: () => box.close() }, 'Cancel'), confirm)));
  document.getElementById('app').append(box);
  box.showModal();
  // With an entry of its own in the history, Back closes the dialog and leaves the view.
  history.pushState('dialog', '');
  return new Promise((resolve) => {
    box.onclose = () => history.state === 'dialog' && history.back();
    addEventListener('popstate', () => {
      box.onclose = null;
      box.close();
      box.remove();
      resolve(submitted);
    }, { once: true });
  });
}

/** Asks before something that cannot be undone. */
export function confirmThen(title, text, verb, submit) {
  return dialog({ title, content: h('p', null, text), verb, kind: 'danger', submit });
}
