// The banner for what has gone wrong, with the one thing that the user can do about it.

import { find, setText } from './dom.js'
import type { Tracker } from './schema.js'

const banner = find('#problem')

export function showProblem(error: unknown, cure: string, act: () => void = hideProblem): void {
  const button = find('button', banner)
  setText(find('p', banner), error instanceof Error ? error.message : `${error}`)
  setText(button, cure)
  button.onclick = act
  banner.hidden = false
}

export function hideProblem(): void {
  banner.hidden = true
}

/** For a database that did not open, or has closed by itself. */
export function showFatal(error: unknown): void {
  showProblem(error, 'Reload', () => location.reload())
  find('main').classList.add('fatal')
  find<HTMLFieldSetElement>('#controls').disabled = true
}

export function watchProblems(db: Tracker): void {
  let showing = false
  const render = () => {
    if (db.status.state !== 'open') return showFatal(db.status.error ?? 'The database is closed.')
    const { error: sourceError } = db.collections.issues.status
    // Being offline is no fault in an app like this one, and the strip already says so.
    const error = db.status.error ?? (sourceError?.code === 'network' ? undefined : sourceError)
    if (error) showProblem(error, 'Try again', () => db.retry())
    else if (showing) hideProblem()
    showing = !!error
  }
  db.onStatus(render)
  render()
}
