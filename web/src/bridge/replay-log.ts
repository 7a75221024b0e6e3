import type { Command } from './protocol.js'

/** The commands that are still in force, in their order. A runtime that replaces one that crashed is given them again. */
export class Standing {
  readonly #commands = new Map<string | number, Command>()

  note(command: Command): void {
    switch (command.type) {
      case 'visible':
      case 'uploader':
        this.#commands.set(command.type, command)
        break
      case 'role':
        this.#commands.set(`role ${command.collection}`, command)
        break
      case 'limit': {
        const query = this.#commands.get(command.id)
        if (query && 'query' in query) {
          this.#commands.set(command.id, { ...query, query: { ...query.query, ...command.query } })
        }
        break
      }
      case 'cancel':
      case 'unsubscribe':
        this.end(command.id)
        break
      case 'answer':
      case 'open':
        break
      default:
        // A source's calls end with its run.
        if ('id' in command && !('run' in command)) this.#commands.set(command.id, command)
    }
  }

  has(id: number): boolean {
    return this.#commands.has(id)
  }

  end(id: number): void {
    this.#commands.delete(id)
  }

  /** A write may have been made already, and the store must look. */
  again(): Command[] {
    return Array.from(this.#commands.values(), (c) => (c.type === 'write' ? { ...c, again: true } : c))
  }
}
