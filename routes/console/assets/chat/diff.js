// Shows a unified diff file by file, in colour.

import { h } from '../lib/dom.js';

const HUNK = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/;
const KINDS = new Map([['+', 'added'], ['-', 'removed'], [' ', 'same']]);

/** With more files than this, each starts folded. */
const OPEN_FILES = 3;

/** The browser lays out only the groups of lines that are in view. The style sheet has their height. */
const GROUP_LINES = 100;

/** If whole, nothing starts folded, as for a diff that is to be approved. */
export function diffElement(text, whole) {
  const files = parse(text.replace(/\n$/, '').split('\n'));
  return h('div.diff', null, files.map((file) => fileElement(file, whole || files.length <= OPEN_FILES)));
}

function fileElement({ name, note, lines }, open) {
  const groups = Array.from({ length: Math.ceil(lines.length / GROUP_LINES) }, (_, i) => lines.slice(i * GROUP_LINES, (i + 1) * GROUP_LINES));
  const body = h('div.lines', null, groups.map((group) => h('section', null, group.map(lineElement))));
  if (!name) return body;
  const total = (kind) => lines.filter((line) => line.kind === kind).length;
  return h('details', { open },
    h('summary', null, h('code', null, name), note && h('small', null, note), h('ins', null, `+${total('added')}`), h('del', null, `−${total('removed')}`)),
    body);
}

/** The sign has a column of its own, so that tabs line up as they do in the file. */
function lineElement({ kind, number, text }) {
  const signs = kind === 'meta' ? 0 : 1;
  return h(`div.${kind}`, { 'data-number': number }, h('span', null, text.slice(0, signs)), h('span', null, text.slice(signs)));
}

/** Returns [{ name, note, lines }]. Only a file's own header lines are left out. */
function parse(source) {
  const files = [];
  const hunk = { before: 0, after: 0, left: 0 };
  for (let i = 0; i < source.length; i++) {
    const text = source[i];
    const git = /^diff --git "?a\/.* "?b\/(.*?)"?$/.exec(text);
    // Inside a hunk, such a pair is content.
    const paths = hunk.left <= 0 && text.startsWith('--- ') && source[i + 1]?.startsWith('+++ ');
    if (git || !files.length || (paths && files.at(-1).hasPaths)) files.push({ name: git?.[1], lines: [] });
    const file = files.at(-1);
    if (git) hunk.left = 0;
    else if (paths) Object.assign(file, namesOf(text, source[++i]));
    else if (!/^index \w+\.\.\w+|^(?:new|deleted) file mode 100644$/.test(text)) file.lines.push(lineOf(text, hunk));
  }
  return files;
}

function namesOf(...headers) {
  const [before, after] = headers.map((header) => header.slice(4).replace(/\t.*/, '').replace(/^[ab]\//, ''));
  if (before === '/dev/null') return { hasPaths: true, name: after, note: 'new' };
  if (after === '/dev/null') return { hasPaths: true, name: before, note: 'deleted' };
  return { hasPaths: true, name: after, note: before !== after && `was ${before}` };
}

/** Also moves the hunk's counters on. */
function lineOf(text, hunk) {
  const head = HUNK.exec(text);
  if (head) Object.assign(hunk, { before: Number(head[1]), after: Number(head[3]), left: Number(head[2] ?? 1) + Number(head[4] ?? 1) });
  const kind = KINDS.get(text[0]) ?? 'meta';
  if (kind === 'meta' || hunk.left <= 0) return { kind, text };
  const number = kind === 'removed' ? hunk.before : hunk.after;
  if (kind !== 'added') hunk.before++;
  if (kind !== 'removed') hunk.after++;
  hunk.left -= kind === 'same' ? 2 : 1;
  return { kind, number, text };
}
