// Starts the console: the login form until there is a session, and then the shell.

import { logIn, logOut, onLoggedOut, request } from './lib/api.js';
import { guardPresses } from './lib/steady.js';
import { Fleet } from './fleet.js';
import { shell } from './shell.js';
import { loginView } from './views/login.js';

const app = document.getElementById('app');
let screen = new AbortController();

/** Replaces the whole page, and ends whatever the last one had running. */
function show(build) {
  screen.abort();
  screen = new AbortController();
  app.replaceChildren(build(screen.signal));

}

function askToLogIn(reason) {
  // What someone is typing must not go on into the token's field.
  const typing = document.activeElement.matches('textarea, input');
  document.title = 'Log in · Chanfleet';
  show((signal) => {
    // A login in another tab counts here too.
    addEventListener('storage', ({ key, newValue }) => key === 'session' && newValue && start(), { signal });
    return loginView(reason, enter);
  });
  if (!typing) app.querySelector('input').focus();
}

async function enter() {
  const capabilities = await request('GET', '/capabilities');
  show((signal) => {
    const fleet = new Fleet(capabilities);
    onLoggedOut(signal, () => askToLogIn('Your session has ended. It does so at a logout, after 7 days, and when the daemon’s token changes.'));
    fleet.follow(signal);
    return shell(fleet, signal, leave);
  });
}

async function leave() {
  await logOut();

  askToLogIn();
}

/** Takes a login code out of the address, so that it stays in no history. */
function takeCode() {
  const code = new URLSearchParams(location.hash.slice(1)).get('code');
  if (code) history.replaceState(null, '', '/');
  return code;
}

async function start(code) {
  let reason;
  if (code) {
    // A used link is no obstacle to a browser that is still logged in.
    await logIn({ code }).catch((error) => {
      reason = error.status === 401 ? 'This link is used or expired.' : error.message;
    });
  }
  try {
    await enter();
  } catch (error) {
    askToLogIn(error.status === 401 ? reason : error.message);
  }
}

addEventListener('hashchange', () => {
  const code = takeCode();
  if (code) start(code);
});
guardPresses();
start(takeCode());
