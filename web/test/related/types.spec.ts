// The compiler's work on nested queries must grow no faster than the schema. It is counted, and not timed.

import { execFileSync } from 'node:child_process'
import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from '@playwright/test'
import { REPOSITORY } from '../fixture/project.js'

/** Every collection has twelve columns and three relations, which form cycles, and a query that is three deep. */
function program(size: number): string {
  const names = Array.from({ length: size }, (_, i) => `c${i}`)
  const declarations = names.map((name, i) => {
    const columns = Array.from({ length: 10 }, (_, j) => `${name}_${j}: '${j % 2 ? 'text?' : 'int4'}'`)
    return `${name}: collection({
      key: 'id',
      columns: { id: 'int4', up: 'int4', ${columns} },
      relations: {
        parent: { one: '${names.at(i - 1)}', on: { up: 'id' } },
        children: { many: '${names[(i + 1) % size]}', on: { id: 'up' } },
        far: { many: '${names[(i + 3) % size]}', through: '${names[(i + 2) % size]}', on: { id: 'up' }, to: { id: 'up' } },
      },
    })`
  })
  const queries = names.map(
    (name) => `export const ${name}: number | undefined = db.collections.${name}.query({
      where: { far: { some: { children: { none: { id: 1 } } } } },
      include: { parent: true, children: { limit: 3, orderBy: { id: 'desc' }, include: { far: { include: { children: { count: true } } } } } },
    }).current.rows[0]?.children[0]?.far[0]?.children`,
  )
  return `import { collection, createDatabase } from 'tabstep'
    const db = createDatabase({ name: 'large', collections: { ${declarations} } })
    ${queries.join('\n')}`
}

function instantiations(size: number): number {
  const folder = join(REPOSITORY, `build/schema-of-${size}`)
  mkdirSync(folder, { recursive: true })
  writeFileSync(join(folder, 'app.ts'), program(size))
  const compilerOptions = { strict: true, noEmit: true, skipLibCheck: true, module: 'preserve', types: [] }
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify({ compilerOptions }))
  const tsc = [join(REPOSITORY, 'node_modules/typescript/bin/tsc'), '-p', folder, '--extendedDiagnostics']
  const report = execFileSync(process.execPath, [...tsc, '--singleThreaded'], { encoding: 'utf8' })
  return Number(/Instantiations:\s*(\d+)/.exec(report)?.[1])
}

test('a collection costs the compiler no more in a schema of 50 than in one of 10', () => {
  const [small, large] = [instantiations(10), instantiations(50)]
  expect(large / 50).toBeLessThan(small / 10)
  expect(large).toBeLessThan(200_000)
})
