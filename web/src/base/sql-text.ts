// What the page reads from the text of a statement. SQLite does all real parsing.

/**
 * Returns a statement that selects all that `text` does, in its order, and gives each column a name of its own.
 * It returns undefined for what cannot be a subquery, such as an `explain`.
 */
export function selectAllFrom(text: string): string | undefined {
  const withoutLeadingComments = text.replace(/^(\s|--.*\n|\/\*[\s\S]*?\*\/)*/, '')
  if (!/^(select|with|values)\b/i.test(withoutLeadingComments)) return undefined
  const withoutSemicolon = withoutLeadingComments.replace(/;[\s;]*(--[^'"\n]*\s*)?$/, '')
  return `select * from (\n${withoutSemicolon}\n)`
}

/** If a statement ends with a bound limit, returns the place of its argument, counting back from -1. */
export function boundLimitPlace(text: string): number | undefined {
  const match = /\blimit\s*\?\s*(?:offset\s*(?<offset>\?|\d+))?[\s;]*$/i.exec(text)
  if (!match) return undefined
  return match.groups?.offset === '?' ? -2 : -1
}
