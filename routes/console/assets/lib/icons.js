// Line icons on a grid of 24.

import { h } from './dom.js';

const strokes = {
  alert: 'M12 4 2.5 20h19zM12 10v4M12 17v.1',
  attach: 'M19 11.5 12 18.5a4.6 4.6 0 0 1-6.5-6.5l7.5-7.5a3.1 3.1 0 0 1 4.4 4.4L10 16.3a1.55 1.55 0 0 1-2.2-2.2L14.5 7.5',
  audit: 'M7 4h10a2 2 0 0 1 2 2v13a2 2 0 0 1-2 2H7a2 2 0 0 1-2-2V6a2 2 0 0 1 2-2M9 9h6M9 13h6M9 17h3',
  bell: 'M6 16v-5a6 6 0 0 1 12 0v5l1.5 2h-15zM10.5 21h3',
  channels: 'M4 7h9M17 7h3M4 17h3M11 17h9M13 7a2 2 0 1 0 4 0 2 2 0 0 0-4 0M7 17a2 2 0 1 0 4 0 2 2 0 0 0-4 0',
  chat: 'M7 4h10a3 3 0 0 1 3 3v7a3 3 0 0 1-3 3H9l-5 3.5V7a3 3 0 0 1 3-3',
  check: 'm5 12.5 4.5 4.5L19 7.5',
  circle: 'M5 12a7 7 0 1 0 14 0 7 7 0 0 0-14 0',
  close: 'M6 6l12 12M18 6 6 18',
  down: 'M12 5v14M6 13l6 6 6-6',
  file: 'M13 3H7a2 2 0 0 0-2 2v14a2 2 0 0 0 2 2h10a2 2 0 0 0 2-2V9zM13 3v6h6',
  fleet: 'M12 3 3 8l9 5 9-5zM3 12.5l9 5 9-5M3 17l9 5 9-5',
  folder: 'M3 7a2 2 0 0 1 2-2h4l2 2.5h8a2 2 0 0 1 2 2V17a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2z',
  leave: 'M10 4H6a2 2 0 0 0-2 2v12a2 2 0 0 0 2 2h4M10 12h10M16 8l4 4-4 4',
  list: 'M4 6h16M4 12h16M4 18h10',
  next: 'M5 12h14M13 6l6 6-6 6',
  pairing: 'M6 8a4 4 0 1 0 8 0 4 4 0 0 0-8 0M3 20a7 6 0 0 1 14 0M19 8v6M16 11h6',
  plus: 'M12 5v14M5 12h14',
  reload: 'M20 12a8 8 0 1 1-2.5-5.8L20 8.5M20 3.5v5h-5',
  replies: 'M3 13 6 5h12l3 8v4a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2zM3 13h5l1.5 2.5h5L16 13h5',
  send: 'M12 19V5M6 11l6-6 6 6',
  turns: 'M2.5 12H7l3-7.5 4 15 3-7.5h4.5',
  usage: 'M5 20v-8M12 20V4M19 20V9',
};

export function icon(name) {
  return h('svg.icon', { viewBox: '0 0 24 24', 'aria-hidden': 'true' }, h('path', { d: strokes[name] }));
}
