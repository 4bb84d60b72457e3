import assert from 'node:assert/strict';
import { on } from 'node:events';
import { load, settings } from './setup.mjs';

process.env.QQBOT_BASE_URL = process.env.QQBOT_TOKEN_BASE_URL = settings.baseUrl;
const api = await load('@tencent-connect/openclaw-qqbot/dist/src/api.js');
api.initApiConfig({ markdownSupport: true });
const token = await api.getAccessToken(settings.appID, settings.appSecret);

// The package's own gateway loop cannot run without its host, so this socket is a bare one.
const socket = new WebSocket(await api.getGatewayUrl(token));
const frames = on(socket, 'message');
async function next(wanted) {
  for (;;) {
    const frame = JSON.parse((await frames.next()).value[0].data);
    if (wanted(frame)) return frame.d;
  }
}
await next(({ op }) => op === 10);
socket.send(JSON.stringify({ op: 2, d: { token: `QQBot ${token}`, intents: (1 << 25) | (1 << 26), shard: [0, 1] } }));

const asked = await next(({ t }) => t === 'C2C_MESSAGE_CREATE');
const to = asked.author.user_openid;
await api.sendC2CInputNotify(token, to, asked.id);
await api.sendC2CMessage(token, to, `heard ${asked.content}`, asked.id);
await assert.rejects(api.sendC2CMessage(token, to, 'hello', 'unknown'), { bizCode: 40034024 });

const shared = await next(({ t }) => t === 'C2C_MESSAGE_CREATE');
const [{ url, filename }] = shared.attachments;
const data = Buffer.from(await (await fetch(url)).arrayBuffer());
await api.sendC2CFileMessage(token, to, data.toString('base64'), undefined, shared.id, filename);

const button = { id: '1', render_data: { label: 'Allow' }, action: { type: 1, data: '/approve', permission: { type: 2 } } };
await api.sendC2CMessageWithInlineKeyboard(token, to, 'May I', { content: { rows: [{ buttons: [button] }] } }, asked.id);
const press = await next(({ t }) => t === 'INTERACTION_CREATE');
await api.acknowledgeInteraction(token, press.id);
await api.sendProactiveC2CMessage(token, to, 'pressed');
socket.close();
