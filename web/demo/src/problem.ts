// The banner for what has gone wrong, with the one thing that the user can do about it.

import { find, setText } from './dom.js'
import { SYNCED, type Tracker } from './schema.js'

const banner = find('#problem')

function showProblem(error: unknown, cure: string, act: () => void = hideProblem): void {
  const button = find('button', banner)
  setText(find('p', banner), error instanceof Error ? error.message : `${error}`)
  setText(button, cure)
  button.onclick = act
  banner.hidden = false
}

function hideProblem(): void {
  banner.hidden = true
}

/** Does what the user asked for, shows why if that fails, and says whether it worked. */
export async function attempt(act: () => unknown): Promise<boolean> {
  try {
    await act()
    return true
  } catch (error) {
    showProblem(error, 'Dismiss')
    return false
  }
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
    const errors = SYNCED.map((name) => db.collections[name].status.error)
    // Being offline is no fault in an app like this one, and the strip already says so.
    const error = db.status.error ?? errors.find((error) => error && error.code !== 'network')
    if (error) showProblem(error, 'Try again', () => db.retry())
    else if (showing) hideProblem()
    showing = !!error
  }
  db.onStatus(render)
  render()
}
