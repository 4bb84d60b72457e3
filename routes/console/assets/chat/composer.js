// The box that a message is written in, with its attachments.

import { h } from '../lib/dom.js';
import { bytes } from '../lib/format.js';
import { icon } from '../lib/icons.js';
import { busy, iconButton, toast } from '../lib/ui.js';
import { completion } from './completion.js';

export function composer({ url, limits, sender, files, chat }) {
  const touch = matchMedia('(pointer: coarse)').matches;

  const text = h('textarea', { rows: 1, 'aria-label': 'Message', placeholder: 'Message your agent', oninput: () => write(text.value), onkeydown, onpaste });
  const picker = h('input', { type: 'file', multiple: true, hidden: true, onchange: pick });
  const send = h('button.send', { 'aria-label': 'Send', title: 'Send' }, icon('send'));
  const commands = completion(text, () => chat.work.commands ?? [], write);

  function write(value) {
    if (text.value !== value) text.value = value;
    text.style.height = 'auto';
    text.style.height = `${text.scrollHeight}px`;
    sessionStorage.setItem(`${url}/draft`, value.slice(0, limits.textBytes));
    commands.update();
  }

  function pick() {
    files.add(picker.files, limits);
    picker.value = '';
    text.focus();
  }

  function onkeydown(event) {
    // The Enter that ends an input method's composition is not meant for us.
    if (event.isComposing || event.keyCode === 229) return;
    if (commands.onkeydown(event)) event.preventDefault();
    else if (event.key === 'Enter' && !event.shiftKey && !touch) onsubmit(event);
  }

  function onpaste(event) {
    // Office programs copy a picture of the text along with it.
    if (event.clipboardData.types.includes('text/plain')) return;
    files.add(event.clipboardData.files, limits);
  }

  function onsubmit(event) {
    event.preventDefault();
    if (new Blob([text.value]).size > limits.textBytes) {
      toast(`The text is over ${bytes(limits.textBytes)}. Attach it as a file.`, 'bad');
      return;
    }
    busy(send, async () => {
      const attached = await files.take();
      if (!attached || (!text.value.trim() && !attached.length)) return;
      try {
        sender.send({ text: text.value, files: attached });
        write('');
      } catch {
        files.restore(attached);
        toast('The browser has no room for another waiting message. Send it once the others have gone.', 'bad');
      }
    });
  }

  return {
    element: h('form.composer', { onsubmit }, commands.element,
      h('div.composer-box', null, files.element,
        h('div.composer-line', null, iconButton('attach', 'Attach files', () => picker.click()), picker, text, send)),
      h('p.hint', null, h('kbd', null, 'Enter'), ' sends · ', h('kbd', null, 'Shift Enter'), ' adds a line · ', h('kbd', null, '/'), ' lists the commands')),
    /** To be called once the element is in the page. */
    ready() {
      write(sessionStorage.getItem(`${url}/draft`) ?? '');
      if (!touch) text.focus();
    },
    restore(post) {
      write([post.text, text.value].filter(Boolean).join('\n'));
      files.restore(post.files ?? []);
      text.focus();
    },
    ondragover: (event) => event.preventDefault(),
    ondrop(event) {
      if (!event.dataTransfer.files.length) return;
      event.preventDefault();
      files.add(event.dataTransfer.files, limits);
    },
  };
}
