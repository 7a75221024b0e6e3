/** How long a channel that is only posted to stays open. */
const LINGER_MS = 500

/**
 * One database's BroadcastChannels. The browser copies each message to every open channel of its
 * name, listened to or not, so those that are only posted to are soon closed again.
 */
export class Channels {
  readonly #scope: string
  readonly #open = new Map<string, BroadcastChannel>()

  constructor(scope: string) {
    this.#scope = scope
  }

  listen(name: string, receive: (data: Uint8Array) => void): void {
    this.#add(name).onmessage = ({ data }) => {
      if (data instanceof Uint8Array) receive(data)
    }
  }

  readonly post = (name: string, data: Uint8Array): void => {
    const alreadyOpen = this.#open.get(name)
    if (alreadyOpen) {
      alreadyOpen.postMessage(data)
      return
    }
    const channel = this.#add(name)
    channel.postMessage(data)
    setTimeout(() => {
      this.#open.delete(name)
      channel.close()
    }, LINGER_MS)
  }

  close(): void {
    for (const channel of this.#open.values()) channel.close()
  }

  #add(name: string): BroadcastChannel {
    const channel = new BroadcastChannel(`${this.#scope}/${name}`)
    this.#open.set(name, channel)
    return channel
  }
}
