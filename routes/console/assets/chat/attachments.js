// The files of the message being written. Each is uploaded as soon as it is added.

import { backOff, call } from '../lib/api.js';
import { h, paint } from '../lib/dom.js';
import { bytes } from '../lib/format.js';
import { icon } from '../lib/icons.js';
import { iconButton, toast } from '../lib/ui.js';
import { isFinal } from './sender.js';

export function attachments(url, signal) {
  const element = h('ul.attachments');
  /** Each is { name, mime, size }, and has a ref once it is uploaded. */
  let list = [];
  let uploads = Promise.resolve();

  function set(next) {
    list = next;
    sessionStorage.setItem(`${url}/files`, JSON.stringify(list));
    paint(element, list.map((file) => h('li.file-name', null,
      icon('file'), h('span', null, file.name), h('small', null, file.ref ? bytes(file.size) : 'uploading…'),
      iconButton('close', `Remove ${file.name}`, () => drop(file)))));
  }

  const drop = (file) => set(list.filter((other) => other !== file));
  const refuse = (name, why) => toast(`“${name}” is not attached: ${why}.`, 'bad');

  async function upload(file, blob) {
    // Reading first tells an unreadable file, such as a folder, from an outage.
    const body = new Blob([await blob.arrayBuffer()]);
    for (let failures = 0; !file.ref && list.includes(file) && !signal.aborted; failures++) {
      try {
        file.ref = (await (await call(`${url}/files`, { method: 'POST', body, signal })).json()).ref;
      } catch (error) {
        if (isFinal(error)) throw error;
        await backOff(failures);
      }
    }
  }

  function add(blob, limits) {
    const file = { name: blob.name, mime: blob.type, size: blob.size };
    if (file.size > limits.fileBytes) {
      refuse(file.name, `it is over ${bytes(limits.fileBytes)}. Put it in the workspace and name it instead`);
    } else if (list.length >= limits.files) {
      refuse(file.name, `a message takes at most ${limits.files} files. Send the rest in another`);
    } else {
      set([...list, file]);
      uploads = uploads.then(() => upload(file, blob)).then(() => set(list), (error) => {
        refuse(file.name, error.status ? error.message : 'it cannot be read. Attach files, not folders');
        drop(file);
      });
    }
  }

  const earlier = JSON.parse(sessionStorage.getItem(`${url}/files`) ?? '[]');
  set(earlier.filter((file) => file.ref));
  for (const file of earlier.filter((file) => !file.ref)) refuse(file.name, 'the page was left during its upload. Attach it again');

  return {
    element,
    add(blobs, limits) {
      for (const blob of blobs) add(blob, limits);
    },
    restore: (files) => set([...files, ...list]),
    /** Waits for the uploads and hands the files over; null if one was lost meanwhile. */
    async take() {
      const taken = list;
      if (taken.some((file) => !file.ref)) await uploads;
      if (taken.some((file) => !file.ref)) return null;
      set(list.filter((file) => !taken.includes(file)));
      return taken;
    },
  };
}
