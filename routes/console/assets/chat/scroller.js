// Keeps the end in view as the content grows, unless the reader has scrolled up.

import { h } from '../lib/dom.js';
import { iconButton } from '../lib/ui.js';

/** How near the end, in pixels, a reader counts as following it. */
const NEAR_END = 48;

/** onFollow is called when the reader comes back to the end. */
export function scroller(content, signal, onFollow) {
  let following = true;
  let lastTop = 0;
  const viewport = h('div.viewport', { onscroll }, content);
  const jump = Object.assign(iconButton('down', 'Go to the newest message', toEnd), { hidden: true });

  function follow(next) {
    if (next === following) return;
    following = next;
    jump.hidden = next;
    if (next) onFollow();
  }

  function toEnd() {
    follow(true);
    viewport.scrollTop = viewport.scrollHeight;
    // Scroll events come once a frame, so this jump may share one with the reader's scroll up.
    lastTop = viewport.scrollTop;
  }

  function onscroll() {
    const atEnd = viewport.scrollHeight - viewport.scrollTop - viewport.clientHeight < NEAR_END;
    follow(atEnd || (following && viewport.scrollTop >= lastTop));
    lastTop = viewport.scrollTop;
  }

  /** Notes where the reader is in a preview. The returned function finds that text in the answers, and scrolls it there. */
  function bookmark(preview) {
    const frame = viewport.getBoundingClientRect();
    const blocks = blocksOf(preview);
    const read = blocks.findIndex((block) => block.getBoundingClientRect().bottom > frame.top);
    const top = blocks[read]?.getBoundingClientRect().top ?? Infinity;
    if (following || top > frame.bottom) return () => {};
    const alike = (block) => block.textContent.startsWith(blocks[read].textContent);
    return (answers) => {
      const same = answers.flatMap(blocksOf).filter(alike)[blocks.slice(0, read).filter(alike).length];
      if (!same) return;
      same.closest('.narration')?.setAttribute('open', '');
      viewport.scrollBy(0, same.getBoundingClientRect().top - top);
    };
  }

  // Who unfolds something wants to read it from its top.
  content.addEventListener('click', (event) => event.target.closest('details:not([open]) > summary') && follow(false));
  const sizes = new ResizeObserver(() => (following ? toEnd() : onscroll()));
  sizes.observe(content);
  sizes.observe(viewport);
  signal.addEventListener('abort', () => sizes.disconnect());
  return { element: h('div.transcript', null, viewport, jump), toEnd, bookmark, isFollowing: () => following };
}

function blocksOf(message) {
  return [...message.querySelectorAll('.prose > :not(.narration), .narration > :not(summary)')];
}
