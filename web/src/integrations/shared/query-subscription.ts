import type { Recipe } from '../../api/live.js'
import type { Schema } from '../../index.js'
import type { HeadStart, Wish } from './query-request.js'

interface Held<S extends Schema, T> {
  db: Wish<S, T>['db']
  recipe: Recipe<T>
  headStart: HeadStart<T> | undefined
  result: T
  /** Present while it is subscribed. */
  open?: { live: ReturnType<Recipe<T>['make']>; stop(): void } | undefined
}

/**
 * One component's subscription, as its query changes. `read` has no effect, so a render may be thrown
 * away. Nothing is subscribed before `follow`, or without a listener.
 */
export class Follower<S extends Schema, T extends object> {
  #held: Held<S, T> | undefined
  readonly #listeners = new Set<() => void>()

  readonly subscribe = (listener: () => void): (() => void) => {
    this.#listeners.add(listener)
    this.#open()
    return () => {
      this.#listeners.delete(listener)
      // StrictMode, for one, leaves only to come straight back.
      queueMicrotask(() => this.#listeners.size === 0 && this.#close())
    }
  }

  /** Whether the wish is for what is being followed, whatever its limit. */
  holds({ db, recipe }: Wish<S, T>): boolean {
    const held = this.#held
    if (!held || held.db !== db) return false
    if (recipe) return recipe.key === held.recipe.key && recipe.scope === held.recipe.scope
    // The core decides what becomes of the rows of a database that has ended, but only for subscribers.
    return db?.status.state !== 'open' && !!held.open
  }

  /** What to show for a wish, followed or not. It is the same object until something changes. */
  read(wish: Wish<S, T>): T {
    const held = this.#held
    if (held && this.holds(wish)) return held.result
    if (wish.headStart) return wish.headStart.live.current
    // One user's rows are never kept for the next.
    if (held && wish.keepPrevious && wish.recipe && held.db === wish.db) return stale(held.result)
    return wish.blank as T
  }

  follow(wish: Wish<S, T>): void {
    const { db, recipe, headStart } = wish
    const held = this.#held
    if (!held || !this.holds(wish)) {
      const result = this.read(wish)
      this.#close()
      this.#held = recipe && { db, recipe, headStart, result }
    } else if (recipe && recipe.limit !== held.recipe.limit && db?.status.state === 'open') {
      held.recipe = recipe
      held.headStart = undefined
      held.open?.live.setLimit?.(recipe.limit)
    }
    this.#open()
  }

  #open(): void {
    const held = this.#held
    if (!held || held.open || this.#listeners.size === 0 || held.db?.status.state !== 'open') return
    const live = held.headStart?.take() ?? held.recipe.make()
    const stop = live.subscribe((result) => {
      held.result = result
      for (const listener of [...this.#listeners]) listener()
    })
    held.open = { live, stop }
  }

  #close(): void {
    if (!this.#held) return
    this.#held.open?.stop()
    this.#held.open = undefined
  }
}

const stales = new WeakMap<object, object>()

/** A result, as it is shown in place of another query's. */
function stale<T extends object>(result: T): T {
  const made = stales.get(result) ?? Object.freeze({ ...result, complete: false, error: undefined })
  stales.set(result, made).set(made, made)
  return made as T
}
