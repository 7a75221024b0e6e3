// The Worker's entry point. It moves bytes as Handler does natively, and Go decides everything.
// While a poll waits or streams, only the platform holds it.

import { callGo } from './go.mjs'

export default {
  async fetch(incoming, env, ctx) {
    const request = { method: incoming.method, url: incoming.url, headers: [...incoming.headers] }
    let verdict = await callGo(env, 'authorize', { request })
    if (verdict.needsKeys) {
      await waitForKeys(env, ctx)
      verdict = await callGo(env, 'authorize', { request, keysFetched: true })
    }
    if (verdict.answer) return respond(verdict.answer)

    const body = await readUpTo(verdict.bodyLimit, incoming)
    const { definition } = verdict
    const forwarded = await callGo(env, 'forward', { request: { ...request, body }, definition })
    if (forwarded.answer) return respond(forwarded.answer)

    let upstream
    try {
      // When the client leaves, the platform ends this fetch with the rest of its request.
      upstream = await send(forwarded.outgoing)
    } catch (error) {
      const { answer } = await callGo(env, 'unreachable', { request, cause: String(error) })
      return respond(answer)
    }
    const { bodyLimit } = await callGo(env, 'errorBodyLimit', { status: upstream.status })
    const response = await describe(upstream, bodyLimit)
    const { answer } = await callGo(env, 'relay', { request, response })
    return respond(answer, upstream)
  },
}

function send({ url, ...init }, options) {
  return fetch(url, { ...init, ...options, redirect: 'manual' })
}

function respond({ status, headers, body, streams }, upstream) {
  return new Response(streams ? upstream.body : body, { status, headers })
}

async function describe(response, bodyLimit) {
  return {
    status: response.status,
    headers: [...response.headers],
    body: await readUpTo(bodyLimit, response),
  }
}

/** Reads the start of a request's or a response's body. If that fails, it returns the error's text. */
async function readUpTo(limit, message) {
  if (limit === 0 || !message.body) return undefined
  const chunks = []
  let length = 0
  try {
    for await (const chunk of message.body) {
      chunks.push(chunk.subarray(0, limit - length))
      length += chunk.length
      if (length >= limit) break
    }
  } catch (error) {
    return String(error)
  }
  return new Blob(chunks).bytes()
}

/** The fetch of the keys that is under way for each `env`, which all its requests share. */
const keyFetches = new WeakMap()

/** How long after its timeout a fetch that has not ended counts as lost. */
const LOST_AFTER_MS = 1000

async function waitForKeys(env, ctx) {
  const plan = await callGo(env, 'planKeyFetch')
  let shared = keyFetches.get(env)
  if (!shared || Date.now() >= shared.lostAt) {
    shared = {
      ended: fetchKeys(env, plan).finally(() => keyFetches.delete(env)),
      lostAt: Date.now() + plan.delayMs + plan.timeoutMs + LOST_AFTER_MS,
    }
    keyFetches.set(env, shared)
    // The fetch belongs to this request, and must go on for the others if its client leaves.
    ctx.waitUntil(shared.ended)
  }
  // The platform may still drop that request, and its promise would then never settle.
  await Promise.race([shared.ended, scheduler.wait(shared.lostAt - Date.now())])
}

async function fetchKeys(env, plan) {
  await scheduler.wait(plan.delayMs)
  let fetched
  try {
    // Cloudflare's cache could keep a removed key for longer than Go does.
    fetched = await send(plan.outgoing, { cache: 'no-store', signal: AbortSignal.timeout(plan.timeoutMs) })
  } catch (error) {
    return callGo(env, 'failKeyFetch', { cause: String(error) })
  }
  return callGo(env, 'receiveKeys', { response: await describe(fetched, plan.bodyLimit) })
}
