// Asks TypeScript what each entry of the built package exports, and how that is declared.

import { readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import {
  isClassDeclaration,
  isIdentifier,
  isInterfaceDeclaration,
  isVariableDeclaration,
} from 'typescript/ast'
import { API, SymbolFlags } from 'typescript/sync'

/**
 * @typedef {import('typescript/ast').Node} Node
 * @typedef {import('typescript/sync').Symbol} TypeScriptSymbol
 * @typedef {import('typescript/sync').Checker} Checker
 * @typedef {{ name: string, signature: string }} Declared
 * @typedef {object} Entry
 * @property {string} name what an app imports, such as `tabstep/react`
 * @property {Declared[]} exports values and then types, each by name
 * @property {Declared[]} supporting the package's types that these name, and that no entry exports or has listed
 */

/**
 * @param {string} manifest the absolute path of package.json
 * @returns {Entry[]}
 */
export function entries(manifest) {
  const root = dirname(manifest)
  const { name: packageName, exports } = JSON.parse(readFileSync(manifest, 'utf8'))
  const files = Object.entries(exports)
    .filter(([subpath]) => subpath !== './package.json')
    .map(([subpath, { types }]) => ({ name: packageName + subpath.slice(1), file: join(root, types) }))

  const api = new API({ cwd: root })
  try {
    const program = api.createProgram(
      files.map(({ file }) => file),
      {},
    )
    const { checker } = program.getProject()
    const modules = files.map(({ name, file }) => ({ name, exported: exportsOf(checker, file) }))
    const listed = new Set(modules.flatMap(({ exported }) => exported.map(({ symbol }) => symbol)))
    return modules.map(({ name, exported }) => {
      const named = new Set(exported.flatMap(({ symbol }) => typesNamedBy(checker, symbol)))
      const supporting = [...named].filter(
        (symbol) => !listed.has(symbol) && isIn(join(root, 'dist'), symbol),
      )
      for (const symbol of supporting) listed.add(symbol)
      return {
        name,
        exports: exported.map(({ name, symbol }) => ({ name, signature: signatureOf(symbol) })),
        supporting: supporting.map((symbol) => ({ name: symbol.name, signature: signatureOf(symbol) })),
      }
    })
  } finally {
    api.close()
  }
}

/**
 * @param {Checker} checker
 * @param {string} file
 */
function exportsOf(checker, file) {
  const module = checker.getSymbolOfSourceFile(file)
  if (!module) throw new Error(`${file} is missing. Run \`make build\`.`)
  const exported = checker
    .getExportsOfModule(module)
    .map((symbol) => ({ name: symbol.name, symbol: followImports(checker, symbol) }))
    .sort((a, b) => a.name.localeCompare(b.name, 'en'))
  const values = exported.filter(({ symbol }) => symbol.flags & SymbolFlags.Value)
  const types = exported.filter(({ symbol }) => !(symbol.flags & SymbolFlags.Value))
  return [...values, ...types]
}

/**
 * @param {Checker} checker
 * @param {TypeScriptSymbol} symbol
 */
function followImports(checker, symbol) {
  return symbol.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol
}

/**
 * The statements that declare a symbol. A function has one for each overload.
 * @param {TypeScriptSymbol} symbol
 * @returns {Node[]}
 */
function statementsOf(symbol) {
  const nodes = symbol.declarations.flatMap((handle) => handle.resolve() ?? [])
  return nodes.map((node) => (isVariableDeclaration(node) ? node.parent.parent : node))
}

/**
 * @param {string} folder
 * @param {TypeScriptSymbol} symbol
 */
function isIn(folder, symbol) {
  return statementsOf(symbol).some((node) => node.getSourceFile().fileName.startsWith(folder))
}

/**
 * The members of a class or an interface that are not for apps.
 * @param {Node} statement
 * @returns {Node[]}
 */
function hiddenMembers(statement) {
  if (!isClassDeclaration(statement) && !isInterfaceDeclaration(statement)) return []
  return [...statement.members].filter((member) => /@internal\b|^\s*#private;/.test(member.getFullText()))
}

/**
 * @param {Checker} checker
 * @param {TypeScriptSymbol} symbol
 */
function typesNamedBy(checker, symbol) {
  const kinds =
    SymbolFlags.Interface | SymbolFlags.TypeAlias | SymbolFlags.Class | SymbolFlags.BlockScopedVariable
  const statements = statementsOf(symbol)
  const hidden = statements.flatMap(hiddenMembers)
  /** @type {TypeScriptSymbol[]} */
  const named = []
  /** @param {Node} node */
  function visit(node) {
    if (hidden.includes(node)) return
    const found = isIdentifier(node) && checker.getSymbolAtLocation(node)
    if (found) named.push(followImports(checker, found))
    node.forEachChild(visit)
  }
  for (const statement of statements) visit(statement)
  return named.filter(({ flags }) => flags & kinds)
}

/**
 * A symbol's declarations with their comments, as an app's developer needs to see them.
 * @param {TypeScriptSymbol} symbol
 */
function signatureOf(symbol) {
  const texts = statementsOf(symbol).map((statement) => {
    let text = statement.getFullText().trim()
    for (const member of hiddenMembers(statement)) text = text.replace(member.getFullText(), '')
    return text.replace(/^(export )?(declare )?/gm, '')
  })
  return texts.join('\n')
}
