// Answers an upload's request, as docs/reference/uploads.md describes.

import { parseWrite, readBody } from './body.js'
import { applyOnce, type Outcome } from './ledger.js'
import { checkOptions, type UploadOptions } from './options.js'
import type { Client } from './postgres.js'
import { Refusal } from './refusal.js'

/**
 * Returns a handler for a POST route, which takes one write or a batch, and applies each write to Postgres once.
 * It sets no timeouts, so give the pool's role a `statement_timeout` and an `idle_in_transaction_session_timeout`.
 */
export function createUploadHandler<Tx extends Client, Context extends unknown[] = []>(
  options: UploadOptions<Tx, Context>,
): (request: Request, ...context: Context) => Promise<Response> {
  checkOptions(options)
  const { pool, onError = logError } = options

  async function applyOne(user: string, body: unknown): Promise<Outcome> {
    try {
      return await applyOnce(pool, options, user, parseWrite(body))
    } catch (error) {
      if (error instanceof Refusal) return { rejected: error.message }
      throw error
    }
  }

  async function applyBatch(user: string, bodies: unknown[]): Promise<Outcome[]> {
    const outcomes: Outcome[] = []
    try {
      for (const body of bodies) outcomes.push(await applyOne(user, body))
    } catch (error) {
      if (outcomes.length === 0) throw error
      // The shorter list tells the client to send the rest again.
      onError(error)
    }
    return outcomes
  }

  async function answer(request: Request, context: Context): Promise<Response> {
    const user = await options.authenticate(request, ...context)
    if (!user) return textResponse(401, 'sign in first')
    if (typeof user !== 'string') throw new TypeError("authenticate must return the user's id as a string")

    const body = await readBody(request)
    if ('refusal' in body) {
      return body.isBatch ? Response.json([{ rejected: body.refusal }]) : textResponse(422, body.refusal)
    }
    if (Array.isArray(body.json)) return Response.json(await applyBatch(user, body.json))
    const outcome = await applyOne(user, body.json)
    return 'rejected' in outcome ? textResponse(422, outcome.rejected) : Response.json(outcome)
  }

  return async (request, ...context) => {
    try {
      return await answer(request, context)
    } catch (error) {
      onError(error)
      return textResponse(503, 'try again later')
    }
  }
}

function logError(error: unknown): void {
  console.error('tabstep upload:', error)
}

function textResponse(status: number, text: string): Response {
  // A refusal can quote the client, so no browser may take it for HTML.
  const headers = { 'content-type': 'text/plain; charset=utf-8', 'x-content-type-options': 'nosniff' }
  return new Response(text, { status, headers })
}
