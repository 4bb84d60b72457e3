// The box that a message is written in, with its attachments.

import { backOff, call } from '../lib/api.js';
import { h, paint } from '../lib/dom.js';
import { bytes } from '../lib/format.js';
import { icon } from '../lib/icons.js';
import { busy, iconButton, toast } from '../lib/ui.js';
import { isFinal } from './sender.js';

export function composer({ url, limits, sender, signal }) {
  const touch = matchMedia('(pointer: coarse)').matches;
  const files = attachments(url, limits, signal);
  const text = h('textarea', { rows: 1, 'aria-label': 'Message', placeholder: 'Message your agent', oninput: () => write(text.value), onkeydown, onpaste });
  const picker = h('input', { type: 'file', multiple: true, hidden: true, onchange: pick });
  const send = h('button.send', { 'aria-label': 'Send', title: 'Send' }, icon('send'));

  function write(value) {
    if (text.value !== value) text.value = value;
    text.style.height = 'auto';
    text.style.height = `${text.scrollHeight}px`;
    sessionStorage.setItem(`${url}/draft`, value.slice(0, limits.textBytes));
  }

  function pick() {
    files.add(picker.files);
    picker.value = '';
    text.focus();
  }

  function onkeydown(event) {
    // The Enter that ends an input method's composition is not meant for us.
    if (event.key !== 'Enter' || event.shiftKey || touch || event.isComposing || event.keyCode === 229) return;
    onsubmit(event);
  }

  function onpaste(event) {
    // Office programs copy a picture of the text along with it.
    if (event.clipboardData.types.includes('text/plain')) return;
    files.add(event.clipboardData.files);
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
      sender.send({ text: text.value, files: attached });
      write('');
    });
  }

  return {
    element: h('form.composer', { onsubmit },
      h('div.composer-box', null, files.element,
        h('div.composer-line', null, iconButton('attach', 'Attach files', () => picker.click()), picker, text, send)),
      h('p.hint', null, h('kbd', null, 'Enter'), ' sends · ', h('kbd', null, 'Shift Enter'), ' adds a line · ', h('kbd', null, '/help'), ' lists the commands')),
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
      files.add(event.dataTransfer.files);
    },
  };
}

/** The files of the message being written. Each is uploaded as soon as it is added. */
function attachments(url, limits, signal) {
  const element = h('ul.attachments');
  /** Each is { name, mime, size }, and has a ref once it is uploaded. */
  let list = [];
  let uploads = Promise.resolve(true);

  function set(next) {
    list = next;
    paint(element, list.map((file) => h('li.file-name', null,
      icon('file'), h('span', null, file.name), h('small', null, file.ref ? bytes(file.size) : 'uploading…'),
      iconButton('close', `Remove ${file.name}`, () => drop(file)))));
  }

  const drop = (file) => set(list.filter((other) => other !== file));

  /** Resolves to false if the file was refused. */
  async function upload(file, body) {
    for (let failures = 0; list.includes(file) && !signal.aborted; failures++) {
      try {
        file.ref = (await (await call(`${url}/files`, { method: 'POST', body, signal })).json()).ref;
        set(list);
        break;
      } catch (error) {
        if (isFinal(error)) {
          toast(`${file.name}: ${error.message}`, 'bad');
          drop(file);
          return false;
        }
        await backOff(failures);
      }
    }
    return true;
  }

  function add(blob) {
    if (blob.size > limits.fileBytes) return toast(`${blob.name} is over ${bytes(limits.fileBytes)}. Put it in the workspace and name it instead.`, 'bad');
    if (list.length >= limits.files) return toast(`A message takes at most ${limits.files} files. Send the rest in another.`, 'bad');
    const file = { name: blob.name, mime: blob.type, size: blob.size };
    set([...list, file]);
    // Reading first tells an unreadable file, such as a folder, from an outage.
    uploads = uploads.then(async (allWell) => (await upload(file, await blob.arrayBuffer())) && allWell).catch(() => {
      toast(`${file.name} cannot be read. Attach files, not folders.`, 'bad');
      drop(file);
      return false;
    });
  }

  return {
    element,
    add: (blobs) => [...blobs].forEach(add),
    restore: (files) => set([...files, ...list]),
    /** Waits for the uploads and hands the files over; null if one failed meanwhile. */
    async take() {
      let allWell = true;
      while (allWell && !signal.aborted && list.some((file) => !file.ref)) allWell = await uploads;
      uploads = uploads.then(() => true);
      if (!allWell || signal.aborted) return null;
      const taken = list;
      set([]);
      return taken;
    },
  };
}
