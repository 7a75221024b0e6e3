// Playwright takes far longer to carry thousands of values out of a page than one string.

import type { JSHandle } from '@playwright/test'

function pack(value: unknown): string {
  return JSON.stringify(value, (_, v) => {
    if (typeof v === 'bigint') return { $bigint: `${v}` }
    if (v instanceof Uint8Array) return { $bytes: [...v] }
    if (v instanceof Error) return v.message
    if (Object.is(v, -0)) return { $number: '-0' }
    return typeof v === 'number' && !Number.isFinite(v) ? { $number: `${v}` } : v
  })
}

/** As `handle.jsonValue()`, with errors as their messages. It disposes of the handle. */
export async function transfer(handle: JSHandle): Promise<unknown> {
  const text = await handle.evaluate(pack)
  await handle.dispose()
  return JSON.parse(text, (_, v) => {
    if (v?.$bigint) return BigInt(v.$bigint)
    if (v?.$bytes) return new Uint8Array(v.$bytes)
    return v?.$number ? Number(v.$number) : v
  })
}
