// Keeps a press from landing on something that it was not meant for. A control with
// data-steady takes the pointer only once it has stood still long enough to be read.
// Scrolling by hand is no such move, and the keyboard always hits what it has focused.

const SETTLE_MS = 700;

/** By control: { place, timer }. */
const seen = new WeakMap();
let due = false;

export function guardPresses() {
  new MutationObserver(layoutChanged).observe(document.body, { subtree: true, childList: true, characterData: true, attributeFilter: ['class', 'hidden'] });
  document.addEventListener('load', layoutChanged, true);
  document.addEventListener('scroll', () => due || measure(false), true);
  addEventListener('resize', () => measure(false));
  document.addEventListener('click', onclick, true);
}

/** Measures after the next frame, by when the page has done its own scrolling. */
function layoutChanged() {
  if (due) return;
  due = true;
  requestAnimationFrame(() => setTimeout(() => {
    due = false;
    measure(true);
  }));
}

function measure(byThePage) {
  for (const control of document.querySelectorAll('[data-steady]')) {
    const { x, y } = control.getBoundingClientRect();
    const last = seen.get(control) ?? seen.set(control, {}).get(control);
    if (!last.place || (byThePage && Math.hypot(x - last.place.x, y - last.place.y) > 8)) {
      control.setAttribute('data-settling', '');
      clearTimeout(last.timer);
      last.timer = setTimeout(() => control.removeAttribute('data-settling'), SETTLE_MS);
    }
    last.place = { x, y };
  }
}

function onclick(event) {
  const control = event.target.closest('.button');
  if (!control || event.detail === 0) return;
  if (due) measure(true);
  // The second half of a double click is never a decision of its own.
  if (event.detail > 1 || control.hasAttribute('data-settling')) {
    event.preventDefault();
    event.stopPropagation();
  }
}
