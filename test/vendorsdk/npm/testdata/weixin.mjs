import assert from 'node:assert/strict';
import { writeFile } from 'node:fs/promises';
import { load, settings } from './setup.mjs';

const root = '@tencent-weixin/openclaw-weixin/dist/src';
const api = await load(`${root}/api/api.js`);
const send = await load(`${root}/messaging/send.js`);
const { uploadFileAttachmentToWeixin } = await load(`${root}/cdn/upload.js`);
const { downloadAndDecryptBuffer } = await load(`${root}/cdn/pic-decrypt.js`);
const { baseUrl, token, cdnBaseUrl } = settings;
const login = { baseUrl, token };

assert.ok(!(await api.notifyStart(login)).ret);
const { msgs: [asked, shared], get_updates_buf } = await api.getUpdates(login);
const to = asked.from_user_id;
const opts = { ...login, contextToken: shared.context_token };

const { typing_ticket } = await api.getConfig({ ...opts, ilinkUserId: to });
await api.sendTyping({ ...login, body: { ilink_user_id: to, typing_ticket, status: 1 } });
await send.sendMessageWeixin({ to, text: `heard ${asked.item_list[0].text_item.text}`, opts });
await api.sendTyping({ ...login, body: { ilink_user_id: to, typing_ticket, status: 2 } });

const { media, file_name: fileName } = shared.item_list[0].file_item;
const filePath = `${process.env.HOME}/file`;
await writeFile(filePath, await downloadAndDecryptBuffer(media.encrypt_query_param, media.aes_key, cdnBaseUrl, 'file', media.full_url));
const uploaded = await uploadFileAttachmentToWeixin({ filePath, fileName, toUserId: to, opts, cdnBaseUrl });
await send.sendFileMessageWeixin({ to, text: '', fileName, uploaded, opts });

await assert.rejects(send.sendMessageWeixin({ to: 'stranger@im.wechat', text: 'hello', opts }), /-2/);
assert.deepEqual((await api.getUpdates({ ...login, get_updates_buf })).msgs, []);
assert.ok(!(await api.notifyStop(login)).ret);
