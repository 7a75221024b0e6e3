import { setTimeout as sleep } from 'node:timers/promises'
import { Dice } from '../fixture/dice.js'
import type { DevServer } from '../fixture/server.js'
import type { Backend } from './backend.js'
import type { House, Seat, WorkerName } from './seat.js'

/** A runtime that ends in silence is missed only after 35 seconds. */
const WATCHDOG_MS = 40_000

const TABLES = ['tasks', 'labels', 'counters', 'threads']
const UNAVAILABLE = ['status', { status: 503 }] as const
const SLOW = ['delay', { ms: 700 }] as const
type Fault = readonly [kind: string, fields?: object]

/** Returns false if it finds nothing to hit. It does not wait for its victim to recover. */
type Blow = (dice: Dice) => boolean | Promise<boolean>

/** Deals blows in rounds. A round has each kind once, so no seed can leave one out. */
export class Blows {
  readonly counts: Record<string, number>
  /** How many fell on the leader's tab. */
  onLeader = 0
  readonly #house: House
  readonly #seats: Seat[]
  readonly #server: DevServer
  readonly #kinds: Record<string, Blow>
  readonly #outages = new Map<string, Promise<void>>()
  #end = 0

  constructor(house: House, seats: Seat[], server: DevServer, backend: Backend) {
    this.#house = house
    this.#seats = seats
    this.#server = server
    // One in ten outlasts the five seconds after which a leader is called stalled, or the 15 after which roles are seized.
    const freeze = (dice: Dice, warned: boolean) => {
      const ms = dice.below(10) ? 300 + dice.below(2500) : 6000 + dice.below(12_000)
      return this.#hit(dice, (seat) => seat.freeze(Math.max(300, Math.min(ms, this.#left)), warned))
    }
    this.#kinds = {
      kill: (dice) => this.#hit(dice, (seat) => seat.kill()),
      close: (dice) => this.#hit(dice, (seat) => seat.close()),
      reload: (dice) => this.#hit(dice, (seat) => seat.reload()),
      freeze: (dice) => freeze(dice, true),
      'freeze unwarned': (dice) => freeze(dice, false),
      'runtime crash': (dice) =>
        this.#crash(dice, 'runtime', dice.below(8) === 0 && this.#left > WATCHDOG_MS),
      'store crash': (dice) => this.#crash(dice, 'store', dice.below(2) === 0),
      'expired shape': (dice) => backend.expire(dice.pick(TABLES)).then(() => true),
      'new version': (dice) =>
        this.#hit(dice, (seat) => {
          house.version++
          return seat.reload()
        }),
      'shape outage': (dice) =>
        this.#outage(dice, dice.pick(TABLES), [
          UNAVAILABLE,
          SLOW,
          ...['drop', 'drop-response', 'cut', 'html', 'hold', 'hold-response'].map((kind) => [kind] as const),
        ]),
      'upload outage': (dice) => this.#outage(dice, '', [UNAVAILABLE, SLOW, ['drop'], ['hold'], ['no-txid']]),
      'lost replies': (dice) =>
        this.#outage(dice, '', [['drop-response'], ['drop-response'], ['hold-response']]),
    }
    this.counts = Object.fromEntries(Object.keys(this.#kinds).map((kind) => [kind, 0]))
  }

  get #left(): number {
    return this.#end - Date.now()
  }

  /** Strikes about once a second, for that long and at least one round, or until `stop`. Then it ends all outages. */
  async rain(ms: number, stop: () => boolean): Promise<void> {
    const dice = new Dice(this.#house.seed)
    this.#end = Date.now() + ms
    for (let round = 0; round === 0 || (this.#left > 0 && !stop()); round++) {
      // A new version reloads every tab, and each round of that would leave none to grow old.
      const deck = Object.entries(this.#kinds).filter(([kind]) => kind !== 'new version' || round % 3 === 0)
      while (deck.length > 0 && !stop() && (round === 0 || this.#left > 0)) {
        for (const [kind, blow] of deck.splice(dice.below(deck.length), 1)) {
          // A blow has dice of its own, so that how often it misses does not change those after it.
          const [own, pause] = [dice.below(2 ** 32), sleep(500 + dice.below(1000))]
          const patience = Date.now() + 5000
          let landed = await blow(new Dice(own))
          while (!landed && !stop() && (round === 0 || Date.now() < patience)) {
            await sleep(50)
            landed = await blow(new Dice(own))
          }
          if (landed) {
            this.counts[kind] = (this.counts[kind] ?? 0) + 1
            this.#house.log(`blow: ${kind}`)
          }
          await pause
        }
      }
    }
    await Promise.all(this.#outages.values())
  }

  /** The first is the leader, and then one in three. With more, no store would live long enough to settle a write. */
  #choose(dice: Dice, fits: (seat: Seat) => unknown = () => true): Seat | undefined {
    const free = this.#seats.filter((seat) => !seat.busy && fits(seat))
    const [leader, other] = [
      (dice.below(6) === 0 || this.onLeader === 0) && free.find((seat) => seat.leads),
      dice.pick(free),
    ]
    const seat: Seat | undefined = leader || other
    if (seat) this.#house.log(`${seat.writer} is hit`)
    if (seat?.leads) this.onLeader++
    return seat
  }

  #hit(dice: Dice, task: (seat: Seat) => Promise<void>): boolean {
    const seat = this.#choose(dice)
    seat?.undergo(() => task(seat))
    return !!seat
  }

  async #crash(dice: Dice, name: WorkerName, silent: boolean): Promise<boolean> {
    const seat = this.#choose(dice, (seat) => seat.victim(name))
    let crashed = false
    await seat?.undergo(async () => {
      crashed = await seat.crashWorker(name, silent)
    })
    return crashed
  }

  /** It is of a table's shapes, or of uploads if there is no table. */
  async #outage(dice: Dice, table: string, faults: Fault[]): Promise<boolean> {
    if (this.#outages.has(table)) return false
    const [[kind, fields], ms] = [dice.pick(faults), 400 + dice.below(1600)]
    this.#house.log(`${table || 'uploads'} meet ${kind} for ${ms} ms`)
    const target = table ? { table } : { uploads: true }
    await this.#server.call('POST', 'faults', { ...target, kind, ...fields, times: 0 })
    const over = async () => {
      await sleep(ms)
      await this.#server.call('DELETE', table ? `faults?table=${table}` : 'faults?uploads=true')
      this.#outages.delete(table)
    }
    this.#outages.set(table, over())
    return true
  }
}
