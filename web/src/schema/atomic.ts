// Checks the `atomic` option, which names the collections whose server transactions stay whole.

import { suggestName } from '../base/check.js'
import { showValue, TabstepError } from '../base/errors.js'
import type { DeclaredCollection } from './declaration.js'

function invalidGroup(message: string): TabstepError {
  return new TabstepError('invalid-declaration', message)
}

/** Gives each collection that `atomic` names its group. */
export function joinAtomicGroups(atomic: unknown, all: readonly DeclaredCollection[]): void {
  const rule = "atomic is a list of groups of two or more collections, such as [['tasks', 'task_labels']]"
  if (!Array.isArray(atomic)) throw invalidGroup(`${rule}, not ${showValue(atomic)}`)
  for (const group of atomic) {
    if (!Array.isArray(group)) throw invalidGroup(`${rule}, and ${showValue(group)} is not in a group`)
    if (group.length < 2) throw invalidGroup(`${rule}, and one group has ${group.length}`)
  }
  for (const names of atomic as unknown[][]) {
    const members = Array.from(names, (name) => findMember(name, all))
    const group = members.map(({ table }) => table.name).sort()
    for (const { spec } of members) {
      if (spec.group)
        throw invalidGroup(`atomic names ${spec.name} twice; a collection can be in one group only`)
      spec.group = group
    }
  }
}

function findMember(name: unknown, all: readonly DeclaredCollection[]): DeclaredCollection {
  const member = all.find(({ table }) => table.name === name)
  if (!member) {
    const names = all.map(({ table }) => table.name)
    const advice = typeof name === 'string' ? suggestName(name, names) : ''
    throw invalidGroup(`atomic names the unknown collection ${showValue(name)}${advice}`)
  }
  const mode = member.spec.source?.settings.mode
  if (!mode) throw invalidGroup(`${name} cannot be in an atomic group, since its source is not Electric`)
  if (member.spec.partitionBy) {
    throw invalidGroup(
      `${name} cannot be in an atomic group, since it has partitions, which each stand at a position of their own`,
    )
  }
  if (mode !== 'eager') {
    throw invalidGroup(`${name} cannot be in an atomic group, since its mode is '${mode}' and not 'eager'`)
  }
  return member
}
