// What the page reads from the text of a statement. SQLite does all real parsing.

const QUOTED_OR_COMMENT = /'[^']*'|"[^"]*"|`[^`]*`|\[[^\]]*\]|(?<comment>--[^\n]*|\/\*[\s\S]*?\*\/)/g

/** Returns a statement with spaces in place of its comments, and without the spaces and semicolons at its end. */
function codeOf(text: string): string {
  let code = text
    .replace(QUOTED_OR_COMMENT, (found, comment) => (comment ? ' '.repeat(found.length) : found))
    .trimEnd()
  while (code.endsWith(';')) code = code.slice(0, -1).trimEnd()
  return code
}

/**
 * Returns a statement that selects all that `text` does, in its order, and gives each column a name of its own.
 * It returns undefined for what cannot be a subquery, such as an `explain`.
 */
export function selectAllFrom(text: string): string | undefined {
  const code = codeOf(text)
  return /^\s*(select|with|values)\b/i.test(code)
    ? `select * from (${text.slice(0, code.length)})`
    : undefined
}

/** If a statement ends with a bound limit, returns the place of its argument, counting back from -1. */
export function boundLimitPlace(text: string): number | undefined {
  const match = /\blimit\s*\?\s*(?:offset\s*(?<offset>\?|\d+))?$/i.exec(codeOf(text))
  if (!match) return undefined
  return match.groups?.offset === '?' ? -2 : -1
}
