/** The reason that a write can never succeed. The browser is given its message, and rolls the write back. */
export class Refusal extends Error {
  override name = 'Refusal'
}

/** Spells a name from a client for a refusal's message. */
export function quoted(name: unknown): string {
  return JSON.stringify(name ?? '')
}
