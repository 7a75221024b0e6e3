// The isolate's one Go instance, started by the glue that syumai/workers generates beside this file.

import glue from './worker.mjs'

/** The instances by their `env`, since Cloudflare may give new settings to an isolate that is running. */
const instances = new WeakMap()

/** Calls a function of main.go with an object of arguments. */
export async function callGo(env, name, args = {}) {
  let instance = instances.get(env)
  if (!instance || instance.inCall) {
    // A call that never returned met a panic or the CPU limit, and left the instance in no known state.
    instance = start(env)
    instances.set(env, instance)
  }
  await instance.started

  instance.inCall = true
  const result = instance.exports[name](args)
  if (result === undefined) throw new Error(`Go exited in ${name}; the log says why`)
  instance.inCall = false
  return result
}

/** Starting waits for no I/O, so it is over before the isolate takes another request. */
function start(env) {
  const instance = { exports: {}, inCall: true }
  const firstRequest = new Request('https://start.invalid/')
  instance.started = glue.fetch(firstRequest, { ...env, GO_EXPORTS: instance.exports }).then(() => {
    instance.inCall = false
  })
  return instance
}
