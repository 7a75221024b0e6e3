import type { Command } from './protocol.js'

/**
 * The commands that are still in force, in the order that they were first sent: subscriptions, calls that
 * have no answer yet, and the latest of each setting. A runtime that replaces a crashed one is sent them again.
 */
export class ReplayLog {
  /** A subscription or a call is kept under its id, and a setting under its name. */
  readonly #commands = new Map<string | number, Command>()

  record(command: Command): void {
    switch (command.type) {
      case 'visible':
      case 'uploader':
        this.#commands.set(command.type, command)
        break
      case 'role':
        this.#commands.set(`role ${command.collection}`, command)
        break
      case 'limit': {
        // The subscription is replayed with its new limit.
        const subscribe = this.#commands.get(command.id)
        if (subscribe && 'query' in subscribe) {
          const query = { ...subscribe.query, ...command.query }
          this.#commands.set(command.id, { ...subscribe, query })
        }
        break
      }
      case 'cancel':
      case 'unsubscribe':
        this.remove(command.id)
        break
      case 'answer':
      case 'open':
        // An answer is for the runtime that asked, and each runtime gets an `open` of its own.
        break
      default: {
        // A source's run ends with the runtime, and so do its calls.
        const isFromSourceRun = 'run' in command
        if ('id' in command && !isFromSourceRun) this.#commands.set(command.id, command)
      }
    }
  }

  has(id: number): boolean {
    return this.#commands.has(id)
  }

  remove(id: number): void {
    this.#commands.delete(id)
  }

  /** A write is marked `repeated`, because the store may have it already and must check. */
  commands(): Command[] {
    return Array.from(this.#commands.values(), (command) =>
      command.type === 'write' ? { ...command, repeated: true } : command,
    )
  }
}
