// Elements are made only here, and a string only ever becomes a text node.

export type Child = Node | string | false | undefined

/** Makes an element. A child that is false or undefined is left out, so that `condition && child` works. */
export function h<T extends keyof HTMLElementTagNameMap>(
  tag: T,
  attributes: Record<string, string> = {},
  ...children: Child[]
): HTMLElementTagNameMap[T] {
  const element = document.createElement(tag)
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value)
  element.append(...children.filter((child) => child !== false && child !== undefined))
  return element
}

export type Tone = 'plain' | 'good' | 'busy' | 'warn' | 'bad'

export const badge = (text: string, tone: Tone = 'plain') => h('span', { class: `badge ${tone}` }, text)
export const code = (text: string) => h('code', {}, text)
export const muted = (text: string) => h('span', { class: 'muted' }, text)
export const note = (...children: Child[]) => h('p', { class: 'note' }, ...children)
export const errorBox = (text: string | undefined) => !!text && h('div', { class: 'problem' }, text)

export function table(headings: string[], rows: (Child | Child[])[][]): HTMLElement {
  const row = (cells: (Child | Child[])[]) =>
    h('tr', {}, ...cells.map((cell) => h('td', {}, ...[cell].flat())))
  const head = h('tr', {}, ...headings.map((text) => h('th', { scope: 'col' }, text)))
  return h('table', {}, h('thead', {}, head), h('tbody', {}, ...rows.map(row)))
}

/**
 * Makes `children` the content of `parent`. It replaces only what differs, so that text which is being
 * selected stays.
 */
export function render(parent: Node, ...children: (Node | false)[]): void {
  const wanted = children.filter((child) => child !== false)
  const withoutChildren = (node: Node) => node.cloneNode()
  for (const [i, next] of wanted.entries()) {
    const old = parent.childNodes[i]
    if (!old) parent.appendChild(next)
    else if (old.isEqualNode(next)) continue
    else if (withoutChildren(old).isEqualNode(withoutChildren(next)))
      render(old, ...Array.from(next.childNodes))
    else old.replaceWith(next)
  }
  while (parent.childNodes.length > wanted.length) parent.lastChild?.remove()
}
