// Completes a command as it is typed.

import { h, paint } from '../lib/dom.js';

/** commands() gives the channel's commands, and write(text) fills the field. */
export function completion(field, commands, write) {
  const element = h('ul.completions', { id: 'completions', role: 'listbox', 'aria-label': 'Commands', hidden: true });
  let offers = [];
  let active = 0;

  function draw() {
    element.hidden = !offers.length;
    field.setAttribute('aria-activedescendant', offers.length ? `completion-${active}` : '');
    paint(element, offers.map((command, i) =>
      h('li', { id: `completion-${i}`, role: 'option', 'aria-selected': String(i === active), onclick: () => pick(command) },
        h('code', null, `/${command.name}`, command.args && h('small', null, ` ${command.args}`)), h('span.facts', null, command.help))));
    element.children[active]?.scrollIntoView({ block: 'nearest' });
  }

  function pick({ name }) {
    write(`/${name} `);
    field.focus();
  }

  function update() {
    const typed = /^[/／](\S*)$/.exec(field.value)?.[1].toLowerCase();
    offers = typed === undefined ? [] : commands().filter(({ name }) => name.startsWith(typed));
    active = Math.max(0, offers.findIndex(({ name }) => name === typed));
    draw();
  }

  /** Returns whether the list took the key. */
  function onkeydown({ key, shiftKey }) {
    if (!offers.length || shiftKey) return false;
    const step = { ArrowDown: 1, ArrowUp: offers.length - 1 }[key];
    if (step !== undefined) active = (active + step) % offers.length;
    else if (key === 'Escape') offers = [];
    else if (key === 'Tab' || (key === 'Enter' && field.value.slice(1) !== offers[active].name)) pick(offers[active]);
    else return false;
    draw();
    return true;
  }

  field.setAttribute('aria-controls', element.id);
  return { element, update, onkeydown };
}
