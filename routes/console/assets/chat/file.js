// A message's file. A link or an img could not send the session, so the page fetches it.

import { call, path } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { bytes } from '../lib/format.js';
import { icon } from '../lib/icons.js';
import { busy, fault, toast } from '../lib/ui.js';
import { codeBlock } from './code.js';

const PICTURES = ['image/png', 'image/jpeg', 'image/gif', 'image/webp'];

/** How long a download has to begin before its bytes are let go. */
const HANDOVER_MS = 60_000;

/** A larger diff is only a download. */
const MAX_SHOWN_DIFF = 1 << 20;

/** Without the chat's url, the file is only named. */
export function fileElement({ ref, name = 'file', mime, size }, url) {
  const label = h('span.file-name', null, icon('file'), h('span', null, name), h('small', null, bytes(size)));
  if (!url) return h('span.file', null, label);
  const source = url + path`/files/${ref}`;
  const onclick = (event) => busy(event.currentTarget, () => download(source, name)).catch((error) => toast(error.message, 'bad'));
  return [
    /\.(?:diff|patch)$/.test(name) && size <= MAX_SHOWN_DIFF && diff(source),
    h('button.file', { type: 'button', 'aria-label': `Download ${name}`, onclick }, PICTURES.includes(mime) && picture(source, mime), label),
  ];
}

function diff(source) {
  const box = h('div.attached-diff');
  return onceInView(box, async () => {
    box.append(await call(source).then(async (response) => codeBlock(await response.text(), 'diff'), (error) => fault(error.message)));
  });
}

function onceInView(element, load) {
  const view = new IntersectionObserver((entries) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    view.disconnect();
    load();
  });
  view.observe(element);
  return element;
}

/** An object URL has the console's origin, so its type must be one that runs no script. */
async function objectUrl(source, type) {
  const blob = await (await call(source)).blob();
  return URL.createObjectURL(new Blob([blob], { type }));
}

async function download(source, name) {
  const href = await objectUrl(source, 'application/octet-stream');
  h('a', { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), HANDOVER_MS);
  // No page can make a browser save a hidden file.
  if (name.startsWith('.')) toast(`Browsers save “${name}” without its first dot. Put the dot back before you use the file.`, 'warn');
}

/** One that is gone or damaged leaves only its name. */
function picture(source, mime) {
  const image = h('img', { alt: '' });
  return onceInView(image, async () => {
    try {
      image.src = await objectUrl(source, mime);
      await image.decode();
    } catch {
      image.remove();
    }
    URL.revokeObjectURL(image.src);
  });
}
