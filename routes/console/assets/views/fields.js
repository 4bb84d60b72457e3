// A form control for each kind of settings key.

import { parse } from '../lib/api.js';
import { h } from '../lib/dom.js';

/** How each kind of value is shown as text, and read back. */
const codecs = {
  string: { show: String, read: (text) => text },
  // Anything but digits goes to the daemon as typed, which names the fault.
  number: { show: String, read: (text) => (/^\d+$/.test(text) ? Number(text) : text) },
  boolean: { show: String, read: (text) => text === 'true' },
  'string-list': { show: (list) => [list].flat().join('\n'), read: (text) => text.split('\n').map((item) => item.trim()).filter(Boolean), hint: 'One on each line.' },
  record: { show: (value) => JSON.stringify(value, null, 2), read: parse, hint: 'A JSON object.' },
};

/** The lists of senders. An ID holds no comma, and their order means nothing. */
const SENDER_LISTS = ['allowedUsers', 'deniedUsers', 'operators'];

/** Those that stay keep their place and their type, and so their comments in the file. */
function senderList(before) {
  const read = (text) => {
    const typed = text.split(/[\n,，]/).map((id) => id.trim()).filter(Boolean);
    const kept = [before ?? []].flat().filter((id) => typed.includes(String(id)));
    return [...kept, ...new Set(typed.filter((id) => !kept.map(String).includes(id)))];
  };
  return { ...codecs['string-list'], read, hint: 'One on each line, or with commas between.' };
}

/**
 * Returns { element, apply }. apply(config, secrets) writes what was changed, and
 * leaves an untouched value as the file has it. states is undefined for a new channel.
 */
export function control(field, value, states, parents = []) {
  const key = [...parents, field.key].join('.');
  if (field.kind === 'object') return group(field, value, states, [...parents, field.key]);
  if (field.kind === 'secret' || states?.[key]?.present) return secret(field, key, states);

  const codec = SENDER_LISTS.includes(key) ? senderList(value) : (codecs[field.kind] ?? codecs.string);
  const input = inputFor(field, value === undefined || value === null ? '' : codec.show(value));
  input.name = key;
  input.required = isRequired(field, key, states);
  const before = input.value;
  return {
    element: labelled(field, input, codec.hint),
    apply(config, secrets) {
      if (input.value === before) return;
      const text = input.value.trim();
      delete config[field.key];
      if (key === 'proxy' && text.includes('@')) secrets[key] = { operation: 'replace', value: text };
      else if (text) config[field.key] = read(field, codec, text);
    },
  };
}

/** A key inside an object is needed only if that is used, which the daemon checks. */
function isRequired(field, key, states) {
  return Boolean(field.required) && key === field.key && !states;
}

function read(field, codec, text) {
  try {
    return codec.read(text);
  } catch (error) {
    throw new Error(`“${field.label}” is not valid JSON: ${error.message}`);
  }
}

function inputFor(field, text) {
  const options = field.kind === 'boolean' ? ['true', 'false'] : field.options?.map((option) => option.value);
  if (options) {
    return h('select', null, [...new Set(['', ...options, text])].map((value) =>
      h('option', { value, selected: value === text }, value || (field.default ? `Not set (${field.default})` : 'Not set'))));
  }
  const common = { placeholder: field.default, spellcheck: 'false', autocapitalize: 'off' };
  if (field.multiline || field.kind === 'record' || field.kind === 'string-list') return h('textarea', { rows: 2, ...common }, text);
  return h('input', { value: text, inputmode: field.kind === 'number' && 'numeric', ...common });
}

/** A secret is never shown: it is kept, replaced or cleared. */
function secret(field, key, states) {
  const stored = states?.[key]?.present;
  const input = h('input', {
    type: 'password', name: key, autocomplete: 'new-password', required: isRequired(field, key, states),
    placeholder: stored ? 'Stored. Leave empty to keep it.' : 'The value, or $VARIABLE',
  });
  const clear = h('input', { type: 'checkbox' });
  return {
    element: h('div', null, labelled(field, input), stored && !field.required && h('label.option', null, clear, h('span', null, `Clear “${field.label}”`))),
    apply(_, secrets) {
      if (input.value.trim()) secrets[key] = { operation: 'replace', value: input.value };
      else if (clear.checked) secrets[key] = { operation: 'clear' };
    },
  };
}

function group(field, value, states, keys) {
  // A bare string, as in "agent": "claude", stands for the object's first key.
  const expand = (given) => (typeof given === 'string' ? { [field.properties[0].key]: given } : { ...given });
  const members = field.properties.map((inner) => control(inner, expand(value)[inner.key], states, keys));
  return {
    element: h('fieldset.fields', null, h('legend', null, field.label), h('small', null, field.description), members.map((m) => m.element)),
    apply(config, secrets) {
      const object = expand(config[field.key]);
      const before = JSON.stringify(object);
      for (const { apply } of members) apply(object, secrets);
      if (JSON.stringify(object) === before) return;
      config[field.key] = Object.keys(object).length ? object : undefined;
    },
  };
}

function labelled(field, input, hint) {
  const help = [field.description, hint].filter(Boolean).join(' ');
  // A key with no label of its own, such as turnsPerHour, is spelt out.
  const label = field.label === field.key ? field.key.replace(/[A-Z]/g, (c) => ` ${c.toLowerCase()}`).replace(/^./, (c) => c.toUpperCase()) : field.label;
  return h('label.field', null, h('span', null, label), input, help ? h('small', null, help) : null);
}
