import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { test } from 'node:test'

const read = (path) => readFileSync(new URL(path, import.meta.url), 'utf8')

test('the receiving end in docs/guide/writes.md shows the tested files, and no other code', () => {
  const sections = read('../../docs/guide/writes.md').split(/^## /m)
  const section = sections.find((text) => text.startsWith('The receiving end\n'))
  assert.deepEqual(
    Array.from(section.matchAll(/^```\w*\n(.*?)^```$/gms), ([, code]) => code),
    ['ledger.sql', 'rules.ts', 'upload.ts', 'upload.go'].map((name) => read(`../examples/upload/${name}`)),
  )
})
