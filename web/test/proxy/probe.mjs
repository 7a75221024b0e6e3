// An entry point for tests, around the Worker's own. It watches every WebAssembly instance that is made.

import worker from './index.mjs'

/** Held for good, so that their sum bounds the peak wherever the garbage collector happens to run. */
const instances = []

WebAssembly.Instance = class extends WebAssembly.Instance {
  broken = false

  constructor(module, imports) {
    super(module, imports)
    instances.push(this)
  }

  get exports() {
    if (this.broken) throw new WebAssembly.RuntimeError('the test broke this instance')
    return super.exports
  }
}

export default {
  fetch(request, env, ctx) {
    switch (new URL(request.url).pathname) {
      case '/probe/memories':
        return Response.json(instances.map((instance) => instance.exports.mem.buffer.byteLength))
      case '/probe/break':
        for (const instance of instances.splice(0)) instance.broken = true
        return new Response()
      default:
        return worker.fetch(request, env, ctx)
    }
  },
}
