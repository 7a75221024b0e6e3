/** A promise, with the function that resolves it. */
export interface Deferred {
  promise: Promise<void>
  resolve(): void
}

/** `Promise.withResolvers` would do, but the oldest Chrome that tabstep supports lacks it. */
export function newDeferred(): Deferred {
  let resolve = () => {}
  const promise = new Promise<void>((resolvePromise) => {
    resolve = resolvePromise
  })
  return { promise, resolve }
}
