// Checks that each relative link of the Markdown pages leads to a file and a heading, and that each page
// which the code names exists.

import { execFileSync } from 'node:child_process'
import { existsSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'

const FENCED_BLOCK = /^ *```.*\n[\s\S]*?^ *```$/gm
const INLINE_CODE = /`[^`\n]*`/g
const RELATIVE_LINK = /\]\((?![a-z]+:)([^)\s]*)[^)]*\)/g
const PAGE_IN_CODE = /(?<![\w/.-])(docs\/[\w/-]+\.md(?:#[\w-]+)?)/g

/**
 * Takes the matches out of a text, but for their line breaks, so that the other lines keep their numbers.
 * @param {string} text
 * @param {RegExp} pattern
 */
function without(text, pattern) {
  return text.replace(pattern, (match) => match.replace(/[^\n]/g, ''))
}

/** @param {string} page */
function prose(page) {
  return without(readFileSync(page, 'utf8'), FENCED_BLOCK)
}

/**
 * The anchors that GitHub gives a page's headings. A repeated one gets a number.
 * @param {string} page
 */
function anchors(page) {
  const found = new Set()
  for (const [, heading = ''] of prose(page).matchAll(/^#+ +(.*)$/gm)) {
    const words = heading.replace(/\]\([^)]*\)/g, '').replace(/[^\p{L}\p{N}_ -]/gu, '')
    const slug = words.toLowerCase().replaceAll(' ', '-')
    let anchor = slug
    for (let number = 1; found.has(anchor); number++) anchor = `${slug}-${number}`
    found.add(anchor)
  }
  return found
}

/**
 * Says what is wrong with a link, if anything is.
 * @param {string} target a path from the repository's root
 * @param {string | undefined} anchor
 */
function findFault(target, anchor) {
  if (!existsSync(target)) return `there is no ${target}`
  if (anchor === undefined || !target.endsWith('.md')) return undefined
  return anchors(target).has(anchor) ? undefined : `${target} has no heading for #${anchor}`
}

/**
 * A page's links are relative to the page. Code names a page by its path from the repository's root.
 * @param {string} file
 */
function linksIn(file) {
  const isPage = file.endsWith('.md')
  const text = isPage ? without(prose(file), INLINE_CODE) : readFileSync(file, 'utf8')
  const folder = isPage ? dirname(file) : '.'
  return Array.from(text.matchAll(isPage ? RELATIVE_LINK : PAGE_IN_CODE), (match) => {
    const [path, anchor] = `${match[1]}`.split('#')
    const line = text.slice(0, match.index).split('\n').length
    return { place: `${file}:${line}`, target: path ? join(folder, path) : file, anchor }
  })
}

const patterns = ['*.md', '*.go', '*.ts', '*.tsx', '*.mjs', 'Makefile']
const listing = ['ls-files', '-z', '--cached', '--others', '--exclude-standard', ...patterns]
const files = execFileSync('git', listing, { encoding: 'utf8' }).split('\0').filter(existsSync)
const links = files.flatMap(linksIn)

for (const { place, target, anchor } of links) {
  const fault = findFault(target, anchor)
  if (!fault) continue
  console.error(`${place}: ${fault}`)
  process.exitCode = 1
}
if (!process.exitCode) console.log(`Followed ${links.length} links.`)
