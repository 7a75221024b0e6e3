/** A promise, with the functions that settle it. */
export interface Deferred {
  promise: Promise<void>
  resolve(): void
  reject(reason: unknown): void
}

/** `Promise.withResolvers` would do, but the oldest Chrome that tabstep supports lacks it. */
export function newDeferred(): Deferred {
  let resolve = () => {}
  let reject: Deferred['reject'] = () => {}
  const promise = new Promise<void>((resolvePromise, rejectPromise) => {
    resolve = resolvePromise
    reject = rejectPromise
  })
  return { promise, resolve, reject }
}
