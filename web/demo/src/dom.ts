/** Finds an element that index.html must have. */
export function find<E extends Element = HTMLElement>(selector: string, within: ParentNode = document): E {
  const found = within.querySelector<E>(selector)
  if (!found) throw new Error(`index.html has no ${selector}`)
  return found
}

/** Makes an element that holds text. Nothing in this app is ever set as HTML. */
export function element(tag: string, text: string): HTMLElement {
  const made = document.createElement(tag)
  made.textContent = text
  return made
}

/** Leaves equal text alone, which a screen reader might otherwise announce again. */
export function setText(target: Element, text: string): void {
  if (target.textContent !== text) target.textContent = text
}

export type Control = HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement

export function field(name: string, within: ParentNode): Control {
  return find<Control>(`[name="${name}"]`, within)
}

/** Copies the element in a <template>. */
export function copy(template: string): HTMLElement {
  return document.importNode(find('*', find<HTMLTemplateElement>(template).content), true)
}
