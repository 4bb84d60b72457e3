import assert from 'node:assert/strict';
import { once } from 'node:events';
import { load, settings } from './setup.mjs';

const { WSClient } = await load('@wecom/aibot-node-sdk/dist/index.cjs.js');
const client = new WSClient(settings);
const [asked, shared] = [once(client, 'message.text'), once(client, 'message.file')];
client.connect();

const [frame] = await asked;
await client.replyStream(frame, 'stream1', 'working', false);
await client.replyStream(frame, 'stream1', `heard ${frame.body.text.content}`, true);
await assert.rejects(client.replyStream(frame, 'stream1', 'after the end', true), { errcode: 846608 });

const [{ body }] = await shared;
const { buffer, filename } = await client.downloadFile(body.file.url, body.file.aeskey);
const uploaded = await client.uploadMedia(buffer, { type: 'file', filename });
await client.replyMedia(frame, 'file', uploaded.media_id);

const pressed = once(client, 'event.template_card_event');
await client.replyTemplateCard(frame, {
  card_type: 'button_interaction', task_id: 'task1', main_title: { title: 'May I' }, button_list: [{ text: 'Allow', key: '/approve' }],
});
const [press] = await pressed;
await client.sendMessage(press.body.from.userid, { msgtype: 'markdown', markdown: { content: 'pressed' } });
client.disconnect();
