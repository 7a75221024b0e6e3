// Checks that docs/reference/signatures.md has the present signature of each export of the built package.
// With --write, it writes that page.

import { readFileSync, writeFileSync } from 'node:fs'
import { resolve } from 'node:path'
import { entries } from './exports.mjs'

const PAGE = 'docs/reference/signatures.md'

const INTRODUCTION = `# Signatures

<!-- \`make generate\` writes this page from the package's type declarations. To change a comment, edit it in web/src. -->

This page has every export of the package, as your editor sees it. [API](api.md) explains the options and links to their rules.`

/** @param {import('./exports.mjs').Declared[]} declared */
function codeBlock(declared) {
  return `\`\`\`ts\n${declared.map(({ signature }) => signature).join('\n\n')}\n\`\`\``
}

/**
 * The page's parts in order. Each has a name by which to report it.
 * @param {import('./exports.mjs').Entry[]} all
 */
function partsOfPage(all) {
  const contents = all.map(({ name }) => `[\`${name}\`](#${name.replace('/', '')})`).join(' · ')
  const parts = [{ name: 'the introduction', text: `${INTRODUCTION}\n\n${contents}` }]
  for (const { name, exports, supporting } of all) {
    parts.push({ name, text: `## ${name}` })
    for (const declared of exports) {
      const text = `### \`${declared.name}\`\n\n${codeBlock([declared])}`
      parts.push({ name: `${declared.name} of ${name}`, text })
    }
    if (supporting.length === 0) continue
    const summary = `<summary>Types that these signatures name, and that ${name} does not export</summary>`
    const text = `<details>\n${summary}\n\n${codeBlock(supporting)}\n\n</details>`
    parts.push({ name: `a type that ${name} does not export`, text })
  }
  return parts
}

const parts = partsOfPage(entries(resolve('package.json')))
const wanted = `${parts.map(({ text }) => text).join('\n\n')}\n`

if (process.argv.includes('--write')) writeFileSync(PAGE, wanted)

const page = readFileSync(PAGE, 'utf8')
if (page !== wanted) {
  for (const { name, text } of parts) {
    if (!page.includes(text)) console.error(`${PAGE}: ${name} is missing or has changed`)
  }
  console.error(`${PAGE} differs from the built package. Run \`make generate\`.`)
  process.exit(1)
}
console.log('The reference has the signature of every export.')
