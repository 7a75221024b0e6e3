import { readFileSync } from 'node:fs'

/**
 * The fenced blocks of a Markdown file. `line` is that of the fence, and `path` is set if the block's first line names one.
 * @param {string} file
 */
export function blocks(file) {
  const text = readFileSync(file, 'utf8')
  return Array.from(text.matchAll(/^ *```(\w*).*\n([\s\S]*?)^ *```$/gm), (match) => {
    const [, language = '', code = ''] = match
    const line = text.slice(0, match.index).split('\n').length
    return { language, code, line, path: /^\/\/ ([\w/.-]+\.tsx?)\n/.exec(code)?.[1] }
  })
}
