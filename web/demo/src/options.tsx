// The choices of each <select>, which the filters and the editors share.

import { LABELS, PRIORITIES, STATUSES, TEAMS } from './catalog.js'

const FLAT = {
  status: Object.entries(STATUSES),
  priority: PRIORITIES.map((name, value) => [`${value}`, name] as const).reverse(),
  team: Object.keys(TEAMS).map((team) => [team, team] as const),
}

const GROUPED = { assignee: TEAMS, label: LABELS }

export type Choice = keyof typeof FLAT | keyof typeof GROUPED

const isFlat = (choice: Choice): choice is keyof typeof FLAT => choice in FLAT

export function valuesOf(choice: Choice): string[] {
  return isFlat(choice) ? FLAT[choice].map(([value]) => value) : Object.values(GROUPED[choice]).flat()
}

export function Options({ of }: { of: Choice }) {
  if (isFlat(of))
    return FLAT[of].map(([value, name]) => (
      <option key={value} value={value}>
        {name}
      </option>
    ))
  return Object.entries(GROUPED[of]).map(([label, values]) => (
    <optgroup key={label} label={label}>
      {values.map((value) => (
        <option key={value}>{value}</option>
      ))}
    </optgroup>
  ))
}
