// What the browser reports about a site's storage. Where it denies storage, the figures are undefined.

export interface StorageUsage {
  /** In bytes, as the browser estimates them. */
  readonly usage: number | undefined
  readonly quota: number | undefined
  /** Whether the browser has promised not to evict the site's data. */
  readonly persisted: boolean
}

export async function usage(): Promise<StorageUsage> {
  const [estimate, persisted] = await Promise.all([
    globalThis.navigator?.storage?.estimate?.().catch(() => undefined),
    globalThis.navigator?.storage?.persisted?.().catch(() => false),
  ])
  return { usage: estimate?.usage, quota: estimate?.quota, persisted: !!persisted }
}

export async function persist(): Promise<boolean> {
  const granted = await globalThis.navigator?.storage?.persist?.().catch(() => false)
  return !!granted
}
