// Colours code by its comments, strings, numbers and keywords. It only splits the text,
// so a wrong guess costs a colour and never a character.

import { h } from '../lib/dom.js';

// Each of these matches also when its end is missing, so that no text is scanned twice.
const SLASHES = /\/\/.*|\/\*[\s\S]*?(?:\*\/|$)/;
const HASH = /(?<!\S)#.*/;
const DASHES = /--.*|\/\*[\s\S]*?(?:\*\/|$)/;
const TAG_COMMENT = /<!--[\s\S]*?(?:-->|$)/;
const QUOTED = /"""[\s\S]*?(?:"""|$)|"(?:\\.|[^"\\\n])*"?|(?<![\w&<])'(?:\\.|[^'\\\n])*'?|`[^`]*`?/;

const CODE_WORDS = `abstract and as async await break case catch chan class const continue def default defer del do done elif else end enum
  esac except export extends fi final finally fn for from fun func function go if impl implements import in interface is lambda let loop
  match mod module mut namespace new not or package pass private protected pub public raise range return select static struct switch then
  throw throws trait try type typedef use using val var void while with yield`;
const SQL_WORDS = `alter and as by case create delete distinct drop else end from group having in index inner insert into is join key left
  limit not on or order primary select set table then union update values when where with`;
const CONSTANTS = new Set('true false null nil undefined True False None NULL'.split(' '));

const families = [
  family('c cpp c++ cs csharp dart go golang java javascript js jsx kotlin kt php proto rs rust scala swift ts tsx typescript zig', SLASHES, CODE_WORDS),
  family('bash elixir fish perl py python r rb ruby sh shell zsh', HASH, CODE_WORDS),
  family('dockerfile hcl ini make makefile toml yaml yml', HASH, ''),
  family('json jsonc', SLASHES, ''),
  family('css scss', /\/\*[\s\S]*?(?:\*\/|$)/, ''),
  family('html svg xml', TAG_COMMENT, ''),
  family('sql', DASHES, `${SQL_WORDS} ${SQL_WORDS.toUpperCase()}`),
];

function family(languages, comment, keywords) {
  return {
    languages: languages.split(' '),
    keywords: new Set(keywords.split(/\s+/)),
    token: new RegExp(`(?<comment>${comment.source})|(?<string>${QUOTED.source})|(?<number>\\d[\\w.]*)|\\w+`, 'g'),
  };
}

/** Returns text and elements. A language that is not known stays plain. */
export function coloured(text, language) {
  const syntax = families.find(({ languages }) => languages.includes(language?.toLowerCase()));
  if (!syntax) return text;
  const parts = [];
  let done = 0;
  for (const match of text.matchAll(syntax.token)) {
    const kind = kindOf(match, syntax.keywords);
    if (!kind) continue;
    parts.push(text.slice(done, match.index), h(`span.${kind}`, null, match[0]));
    done = match.index + match[0].length;
  }
  return [...parts, text.slice(done)];
}

function kindOf({ 0: word, groups }, keywords) {
  if (keywords.has(word)) return 'keyword';
  return CONSTANTS.has(word) ? 'number' : Object.keys(groups).find((kind) => groups[kind]);
}
