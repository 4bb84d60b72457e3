// Trades the daemon's token for a session.

import { logIn } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { busy, notice } from '../lib/ui.js';

export function loginView(reason, enter) {
  const problem = h('div', null, reason && notice('warn', reason));
  const token = h('input', { type: 'password', name: 'token', required: true, autocomplete: 'current-password' });
  const submit = h('button.button.primary', null, 'Log in');

  function onsubmit(event) {
    event.preventDefault();
    busy(submit, () => logIn({ token: token.value }).then(enter)).catch((error) => {
      problem.replaceChildren(notice('bad', error.status === 401 ? 'That is not this daemon’s token.' : error.message));
      token.select();
    });
  }

  return h('main.login', null, h('form.card', { onsubmit },
    h('img', { src: '/assets/logo.svg', alt: '' }),
    h('h1', null, 'Log in to Chanfleet'),
    h('p.facts', null, 'Open the login link that the daemon printed, or enter its token.'),
    problem,
    h('label.field', null, h('span', null, 'Token'), token,
      h('small', null, 'Unless you set one, it is in ', h('code', null, '~/.chanfleet/token'), '. Under ', h('code', null, 'make run'), ', it is in the file that was printed.')),
    submit));
}
