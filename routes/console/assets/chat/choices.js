// A message's buttons and its form. They show no press: the channel edits the message with what came of it.

import { h } from '../lib/dom.js';
import { busy, toast } from '../lib/ui.js';

const ANSWER = /^\/(?:approve|deny|answer)\S* (\S+)/;

/** The ID of the request that a message puts, if it does. */
export function requestOf({ buttons = [], form }) {
  return [form, ...buttons].map((choice) => ANSWER.exec(choice?.command)?.[1]).find(Boolean);
}

/** Whether a message puts one of the requests that wait. */
export function asks(message, waiting) {
  return waiting.includes(requestOf(message));
}

/** press(command) resolves once the channel has it. */
export function choices({ buttons = [], form }, press) {
  if (!buttons.length && !form) return null;
  const element = h('fieldset.answers');
  const run = (command) => busy(element, () => press(command)).catch((error) => toast(error.message, 'bad'));
  const button = ({ label, command }) => h(`button.button.${command.startsWith('/approve ') ? 'primary' : 'plain'}`,
    { type: 'button', 'data-steady': !command.startsWith('/cancel '), onclick: () => run(command) }, label);
  if (isQuestion({ form })) {
    // The form has the options, but for "#0", which skips the question.
    const others = buttons.filter(({ command }) => !command.startsWith(`${form.command} `) || command.endsWith(' #0'));
    element.append(question(form, run, others.map(button)));
  } else {
    element.append(h('div.choices', null, buttons.map(button)), form?.text ? comment(form, run) : '');
  }
  return element;
}

export function isQuestion({ form }) {
  return Boolean(form?.command.startsWith('/answer '));
}

function question({ command, options = [], multiple, text }, run, others) {
  const typed = text && h('input', { name: 'typed', 'aria-label': 'Your own answer', placeholder: options.length ? 'Or your own answer' : 'Your answer' });
  // An answer is either chosen or typed, and the form shows which one will be sent.
  const boxes = options.map((_, i) => h('input', {
    type: multiple ? 'checkbox' : 'radio', name: 'option', value: i + 1, oninput: () => typed && Object.assign(typed, { value: '' }),
  }));
  if (typed) typed.oninput = () => boxes.map((box) => Object.assign(box, { checked: false }));
  let complaint;

  function onsubmit(event) {
    event.preventDefault();
    complaint?.remove();
    const chosen = boxes.filter((box) => box.checked).map((box) => box.value);
    const answer = chosen.length ? `#${chosen.join(',')}` : typed?.value?.trim();
    if (answer) run(`${command} ${answer}`);
    else complaint = toast(options.length ? 'Choose an answer first.' : 'Write an answer first.', 'bad');
  }

  return h('form.question', { onsubmit, autocomplete: 'off' },
    options.map(({ label, description }, i) => h('label.option', null, boxes[i], h('span', null, label, description && h('small', null, description)))),
    typed && h('div.field', null, typed),
    h('div.choices', null, h('button.button.primary', { 'data-steady': true }, 'Send answer'), others));
}

function comment({ command }, run) {
  const typed = h('input', { name: 'comment', required: true, 'aria-label': 'Comment', placeholder: 'Or say what to do instead' });
  const onsubmit = (event) => {
    event.preventDefault();
    run(`${command} ${typed.value}`);
  };
  return h('form.send-back.field', { onsubmit, autocomplete: 'off' }, typed, h('button.button', { 'data-steady': true }, 'Send back'));
}
