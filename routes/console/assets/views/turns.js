// The turns that are running, each with a Stop button.

import { path, request } from '../lib/api.js';
import { h, paint } from '../lib/dom.js';
import { elapsed, folderName, person } from '../lib/format.js';
import { action, badge, empty, excerpt, facts, page, row } from '../lib/ui.js';

export function turnsView(element, { fleet, signal }) {
  const draw = () => paint(element, page('Turns', 'What the agents are working on, in every chat.', null,
    fleet.turns.length
      ? h('ul.card', null, fleet.turns.map((turn) => turnRow(turn, fleet)))
      : empty('turns', 'No turn is running', 'A turn shows here from its message until its answer.')));
  fleet.watch(signal, draw);
  fleet.refresh();
  const clock = setInterval(draw, 1000);
  signal.addEventListener('abort', () => clearInterval(clock));
}

function turnRow(turn, fleet) {
  async function stop() {
    await request('POST', path`/daemon/turns/${turn.channelName}/${turn.id}/stop`).finally(() => fleet.refresh());
    return 'The turn was told to stop.';
  }
  return row(`${turn.channelName} ${turn.id}`,
    [person(turn.senderName, turn.senderId), turn.awaitsPermission ? badge('asking', 'waits for an answer') : badge('running')],
    [
      excerpt(turn.text), excerpt(turn.waitsFor && `Waits for: ${turn.waitsFor}`),
      facts(turn.channelName, turn.chatId !== turn.senderId && `chat ${turn.chatId}`, `in ${folderName(turn.workspaceCwd)}`, `for ${elapsed(turn.startedAt)}`),
    ],
    action('Stop', stop, { kind: 'danger', about: `the turn of ${turn.senderId}` }));
}
