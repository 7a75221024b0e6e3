// The Worker's entry point, around the glue that syumai/workers generates beside it.

import glue from './worker.mjs'

export default {
  fetch(request, env, ctx) {
    // The glue shows Go a stand-in for globalThis, and workerd refuses a fetch that is called on it.
    const OUTBOUND = { fetch: (outgoing, init) => fetch(outgoing, init) }
    return glue.fetch(request, { ...env, OUTBOUND }, ctx)
  },
}
