// This tab's subscriptions, each with its plan.

import type { CollectionSpec, Command } from '../../bridge/protocol.js'
import { type Advice, advise } from './advice.js'
import { badge, type Child, code, h, muted, note, problem, show, table } from './dom.js'
import { clip, counted, queryText } from './format.js'
import { type Pane, poll } from './pane.js'
import { EXPLAIN, explain, type Step, type Subscription } from './plan.js'

/** What a subscription shows, from runtime/inspect.go. */
type Shown = [id: number, rows: number, complete: boolean, error: string]

function isTheApps(command: Command): command is Subscription {
  if (command.type === 'sql') return !command.sql.startsWith(EXPLAIN)
  return (
    command.type === 'select' || (command.type === 'subscribe' && command.collection !== 'tabstep_writes')
  )
}

function describe(subscription: Subscription): Child[][] {
  if (subscription.type === 'sql') {
    const text = subscription.sql.trim().replace(/\n\s+/g, '\n')
    return [[badge('SQL')], [code(clip(text, 2000))]]
  }
  const { search = '', count = false } = subscription.type === 'select' ? subscription : {}
  const name = h('strong', {}, subscription.collection)
  return [[name, ' ', count && badge('count')], [code(queryText(subscription.query, search))]]
}

function result(subscription: Subscription, shown: Shown | undefined): Child[] {
  if (!shown) return [badge('waiting', 'busy')]
  const [, rows, complete, error] = shown
  const size = 'count' in subscription ? 'A number' : counted(rows, 'row')
  return [`${size} `, !complete && badge('incomplete', 'warn'), problem(error)]
}

function warning({ cost, collection, index }: Advice) {
  const declaration = code(`[${index.map((column) => `'${column}'`).join(', ')}]`)
  return h('div', { class: 'advice' }, `${cost} Add `, declaration, ` to the indexes of ${collection}.`)
}

function planned(specs: CollectionSpec[], subscription: Subscription, plan: Step[] | undefined): Child[] {
  if (!plan) return [muted('…')]
  const steps = plan.map(({ depth, text }) => `${'  '.repeat(depth)}${text}`)
  return [code(steps.join('\n')), ...advise(specs, subscription, plan).map(warning)]
}

export const queriesPane: Pane = (view, { session: { runtime, members } }, signal) => {
  const specs = Array.from(members.values(), ({ declared }) => declared.spec)
  // A plan is asked for once. It is undefined until it comes, and empty if there is none.
  const plans = new WeakMap<Subscription, Step[] | undefined>()
  const planOf = (subscription: Subscription) => {
    if (!plans.has(subscription)) {
      plans.set(subscription, undefined)
      // A statement that has no plan fails for the app too, and its result says why.
      explain(runtime, specs, subscription, signal)
        .catch(() => [])
        .then((plan) => plans.set(subscription, plan))
    }
    return plans.get(subscription)
  }

  poll(signal, async () => {
    const shown = (await runtime.call((id) => ({ type: 'survey', id }), signal)).rows as Shown[]
    const rows = runtime.standing.filter(isTheApps).map((subscription) => [
      ...describe(subscription),
      result(
        subscription,
        shown.find(([id]) => id === subscription.id),
      ),
      planned(specs, subscription, planOf(subscription)),
    ])
    const headings = ['Of', 'Query', 'Result', 'Plan']
    show(view, rows.length > 0 ? table(headings, rows) : note('No query in this tab has a subscriber.'))
  })
}
