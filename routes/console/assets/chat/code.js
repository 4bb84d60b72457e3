// A block of code, in colour, with a Copy button.

import { h } from '../lib/dom.js';
import { toast } from '../lib/ui.js';
import { diffElement } from './diff.js';
import { coloured } from './syntax.js';

/** A draft is drawn many times a second, and so has no syntax colours. */
export function codeBlock(text, language, { draft, whole } = {}) {
  // A diff needs its last newline. A lone command must not get one, which would run it when pasted.
  const copied = text.includes('\n') && !text.endsWith('\n') ? `${text}\n` : text;
  const onclick = () => navigator.clipboard.writeText(copied).then(() => toast('Copied.'), (error) => toast(error.message, 'bad'));
  return h('div.code', null,
    h('header', null, h('small', null, language), navigator.clipboard && h('button.copy', { type: 'button', onclick }, 'Copy')),
    ['diff', 'patch'].includes(language) ? diffElement(text, whole) : h('pre', { tabindex: 0 }, h('code', null, draft ? text : coloured(text, language))));
}
