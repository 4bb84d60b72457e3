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

  // Who unfolds something wants to read it from its top.
  content.addEventListener('click', (event) => event.target.closest('details:not([open]) > summary') && follow(false));
  const sizes = new ResizeObserver(() => (following ? toEnd() : onscroll()));
  sizes.observe(content);
  sizes.observe(viewport);
  signal.addEventListener('abort', () => sizes.disconnect());
  return { element: h('div.transcript', null, viewport, jump), toEnd, isFollowing: () => following };
}
