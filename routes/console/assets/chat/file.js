// A message's file. A link or an img could not send the session, so the page fetches it.

import { call, path } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { bytes } from '../lib/format.js';
import { icon } from '../lib/icons.js';
import { busy, toast } from '../lib/ui.js';

const PICTURES = ['image/png', 'image/jpeg', 'image/gif', 'image/webp'];

/** How long a download has to begin before its bytes are let go. */
const HANDOVER_MS = 60_000;

/** Without the chat's url, the file is only named. */
export function fileElement({ ref, name, mime, size }, url) {
  const label = h('span.file-name', null, icon('file'), h('span', null, name), h('small', null, bytes(size)));
  if (!url) return h('span.file', null, label);
  const source = url + path`/files/${ref}`;
  const onclick = (event) => busy(event.currentTarget, () => download(source, name)).catch((error) => toast(error.message, 'bad'));
  return h('button.file', { type: 'button', 'aria-label': `Download ${name}`, onclick }, PICTURES.includes(mime) && picture(source, mime), label);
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
}

/** Is fetched once it comes into view. One that is gone or damaged leaves only its name. */
function picture(source, mime) {
  const image = h('img', { alt: '' });
  const view = new IntersectionObserver(async (entries) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    view.disconnect();
    try {
      image.src = await objectUrl(source, mime);
      await image.decode();
    } catch {
      image.remove();
    }
    URL.revokeObjectURL(image.src);
  });
  view.observe(image);
  return image;
}
